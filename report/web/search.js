// Which functions a search finds, and stepping through their boxes.
'use strict';

/**
 * Whether `text` has the parts in this order.
 * @type {(text: string, parts: string[]) => boolean}
 */
function hasParts(text, parts) {
  let from = 0;
  return parts.every(part => {
    const at = text.indexOf(part, from);
    from = at + part.length;
    return at >= 0;
  });
}

/**
 * The names that have this text, in any case. A "…" stands for what was cut from a name. Template
 * arguments count only if nothing else matches, or else "alloc" would find every container.
 * @param {string[]} names
 * @param {string} text
 */
function matchText(names, text) {
  // The text report puts these around a name.
  const parts = text.replace(/^\[k\] | \(inlined\)$/g, '').toLowerCase().split('…');
  const anywhere = names.map((name, frame) => frame > 0 && hasParts(name.toLowerCase(), parts));
  if (text.includes('<')) return anywhere;
  const outside = anywhere.map((isMatch, frame) =>
    isMatch && hasParts(withoutTemplateArguments(names[frame]).toLowerCase(), parts));
  return outside.includes(true) ? outside : anywhere;
}

/**
 * The names that a /regular expression/ finds; null if it is malformed. Names are full of brackets,
 * so one that is pasted between the slashes is taken as text.
 * @param {string[]} names
 * @param {string} source
 */
function matchPattern(names, source) {
  if (/[([…]/.test(source)) {
    const asText = matchText(names, source);
    if (asText.includes(true)) return asText;
  }
  try {
    const pattern = new RegExp(source);
    return names.map((name, frame) => frame > 0 && pattern.test(name));
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}

class Search {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.input = typedElement('search', HTMLInputElement);
    /** Whether the query is a "whole name". */
    this.isExact = false;
    /** @type {FlameScene | null} */
    this.scene = null;
    /** @type {Spot[]} */
    this.spots = [];
    /** The spot that was last jumped to, or -1. */
    this.place = -1;
  }

  /**
   * Returns which frames match; null if there is no query, or a malformed one.
   * @param {string} typed
   */
  set(typed) {
    if (this.input.value !== typed) this.input.value = typed;
    const names = this.profile.frames.name;
    const query = typed.trim();
    const inner = query.slice(1, -1);
    this.isExact = query === `"${inner}"` && names.includes(inner, 1);
    if (this.isExact) return names.map((name, frame) => frame > 0 && name === inner);
    if (!query) return null;
    return /^\/.+\/$/.test(query) ? matchPattern(names, inner) : matchText(names, query);
  }

  /** @param {FlameScene} scene */
  show(scene) {
    const {tree, isMatch, sums, weight} = scene;
    const old = this.scene;
    this.scene = scene;
    if (old && old.tree === tree && old.isMatch === isMatch && old.sums === sums && old.weight === weight) {
      return;
    }
    this.spots = isMatch ? tree.spotsOf(isMatch, sums, weight) : [];
    this.moveTo(-1);
    const output = byId('matches');
    if (!isMatch) {
      output.textContent = this.input.value.trim() ? 'Not a valid pattern' : '';
      return;
    }
    const count = isMatch.filter(Boolean).length;
    const measure = this.profile.measures[weight];
    const share = percentOf(measure, sums.weightUnder(weight, isMatch));
    output.textContent = count === 0 ? 'No match' :
      `${countText(count)} ${count === 1 ? 'match' : 'matches'}, ${pointsText(share)}% of ${measure.name}`;
  }

  /**
   * Returns the spot's box, if there is such a spot.
   * @param {number} place
   */
  moveTo(place) {
    const {scene, spots} = this;
    this.place = place;
    byId('stepper').hidden = spots.length === 0;
    byId('place').textContent = `${place < 0 ? '–' : countText(place + 1)} of ${countText(spots.length)}`;
    if (!scene || !spots[place]) return null;
    return scene.tree.descend(scene.tree.root, scene.tree.framesTo(spots[place]));
  }

  /**
   * Moves to the heaviest match, inside the zoom if there is one there.
   * @param {Box} zoomed
   * @param {number} [frame] Only this frame's matches count.
   */
  first(zoomed, frame) {
    if (!this.scene) return null;
    const {tree} = this.scene;
    const above = lineageOf(zoomed).map(box => box.frame);
    const isWanted = (/** @type {Spot} */ {top}) => !frame || this.profile.paths.frame[top] === frame;
    const isInside = (/** @type {Spot} */ spot) => {
      const frames = tree.framesTo(spot);
      return above.every((each, depth) => each === frames[depth]);
    };
    const inside = this.spots.findIndex(spot => isWanted(spot) && isInside(spot));
    return this.moveTo(inside >= 0 ? inside : this.spots.findIndex(isWanted));
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const count = this.spots.length;
    const from = direction < 0 ? Math.max(0, this.place) : this.place;
    return count > 0 ? this.moveTo((from + direction + count) % count) : null;
  }
}
