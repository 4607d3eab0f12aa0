// The tree of boxes that a flame graph shows, from the callers down or inverted.
'use strict';

/**
 * @typedef {object} Box
 * @property {number} frame
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number[]} paths Those whose sums it shows.
 * @property {number[]} next When inverted, how far up each of them the walk has come.
 * @property {Box[] | null} children Null until they are needed.
 * @property {boolean} [isPivot] See BoxTree.pivot.
 */

/**
 * Where a box is, without making it: it stands for `top`, in the stack that ends in `path`.
 * @typedef {{path: number, top: number, weight: number}} Spot
 */

/**
 * The boxes from just under the root down to this one.
 * @param {Box} box
 */
function lineageOf(box) {
  const boxes = [];
  for (let each = box; each.parent; each = each.parent) boxes.push(each);
  return boxes.reverse();
}

/**
 * Makes boxes only as they come into view, since the whole of an inverted tree can be huge. Boxes
 * hold no weights, so a zoom outlasts a change of weight or of range.
 */
class BoxTree {
  /**
   * @param {Profile} profile
   * @param {PathIndex} index
   * @param {boolean} inverted Children are callers, not callees.
   */
  constructor(profile, index, inverted) {
    this.profile = profile;
    this.index = index;
    this.inverted = inverted;
    const paths = inverted ? index.ends : [0];
    /** @type {Box} */
    this.root = {frame: 0, parent: null, depth: 0, paths, next: paths, children: null};
  }

  /**
   * @param {Box} box
   * @param {Sums} sums
   * @param {number} measure
   */
  tally(box, sums, measure) {
    return sumTallies(this.inverted ? sums.self(measure) : sums.total(measure), box.paths);
  }

  /**
   * In the order of their names.
   * @param {Box} box
   */
  children(box) {
    if (!box.children) {
      const {name} = this.profile.frames;
      box.children = this.inverted ? this.callers(box) : this.callees(box);
      box.children.sort((a, b) => compareValues(name[a.frame], name[b.frame]));
    }
    return box.children;
  }

  /**
   * @param {Box} parent
   * @param {number} path
   * @returns {Box}
   */
  emptyBox(parent, path) {
    const frame = this.profile.paths.frame[path];
    return {frame, parent, depth: parent.depth + 1, paths: [], next: [], children: null};
  }

  /** @param {Box} box */
  callees(box) {
    const {firstChild, nextSibling} = this.index;
    const boxes = [];
    for (let path = firstChild[box.paths[0]]; path; path = nextSibling[path]) {
      const callee = this.emptyBox(box, path);
      callee.paths.push(path);
      boxes.push(callee);
    }
    return boxes;
  }

  /** @param {Box} box */
  callers(box) {
    const {parent, frame} = this.profile.paths;
    /** @type {Map<number, Box>} */
    const boxes = new Map();
    box.next.forEach((path, i) => {
      if (path === 0) return;
      const caller = boxes.get(frame[path]) || this.emptyBox(box, path);
      if (caller.paths.length === 0) boxes.set(frame[path], caller);
      caller.paths.push(box.paths[i]);
      caller.next.push(parent[path]);
    });
    return Array.from(boxes.values());
  }

  /**
   * For an inverted tree, a box of all the samples under a function, with its callers below. The
   * root's own child has only the samples in which the function was running. A command has no
   * callers, so its box holds its part of the whole tree.
   * @param {number} pivot A frame.
   */
  pivot(pivot) {
    const {parent, frame} = this.profile.paths;
    const innermost = new Int32Array(parent.length);
    for (let path = 1; path < parent.length; ++path) {
      innermost[path] = frame[path] === pivot ? path : innermost[parent[path]];
    }
    const paths = this.index.ends.filter(path => innermost[path]);
    const isCommand = this.profile.frames.kind[pivot] === 'command';
    const next = isCommand ? paths : paths.map(path => parent[innermost[path]]);
    return {frame: pivot, parent: this.root, depth: 1, paths, next, children: null, isPivot: true};
  }

  /**
   * The box that best stands for a function.
   * @param {number} frame
   * @param {Sums} sums
   * @param {number} measure
   * @returns {Box}
   */
  boxFor(frame, sums, measure) {
    if (frame === 0) return this.root;
    if (this.inverted) return this.pivot(frame);
    const [spot] = this.spotsOf(this.profile.frames.name.map((_, each) => each === frame), sums, measure);
    return spot ? this.descend(this.root, this.framesTo(spot)) : this.root;
  }

  /**
   * Follows `frames` down from a box, as far as they lead.
   * @param {Box} box
   * @param {number[]} frames
   */
  descend(box, frames) {
    for (const frame of frames) {
      const child = this.children(box).find(each => each.frame === frame);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /**
   * The frames from just under the root down to a spot.
   * @param {Spot} spot
   */
  framesTo({path, top}) {
    const {parent, frame} = this.profile.paths;
    const frames = [];
    for (let at = path; at !== (this.inverted ? parent[top] : 0); at = parent[at]) frames.push(frame[at]);
    return this.inverted ? frames : frames.reverse();
  }

  /**
   * Where these frames have boxes with some weight, the heaviest first. Recursion counts once.
   * @param {boolean[]} isMatch By frame.
   * @param {Sums} sums
   * @param {number} measure
   */
  spotsOf(isMatch, sums, measure) {
    const spots = this.inverted ? this.callerSpots(isMatch, sums.self(measure).weight) :
      this.calleeSpots(isMatch, sums.total(measure).weight);
    return spots.filter(({weight}) => weight > 0).sort((a, b) => b.weight - a.weight);
  }

  /**
   * @param {boolean[]} isMatch
   * @param {Float64Array} totals By path.
   */
  calleeSpots(isMatch, totals) {
    /** @type {Spot[]} */
    const spots = [];
    this.profile.paths.frame.forEach((frame, path) => {
      if (isMatch[frame] && this.index.isOutermost[path]) spots.push({path, top: path, weight: totals[path]});
    });
    return spots;
  }

  /**
   * Stacks share a box if they are alike from their innermost match down.
   * @param {boolean[]} isMatch
   * @param {Float64Array} weights By path, of the samples that end there.
   */
  callerSpots(isMatch, weights) {
    const {parent, frame} = this.profile.paths;
    /** @type {Map<number, Spot>} By the spot of the path's parent, and its frame. */
    const spots = new Map();
    /** @type {Spot[]} */
    const ofPath = new Array(parent.length);
    for (let path = 1; path < parent.length; ++path) {
      const above = isMatch[frame[path]] ? null : ofPath[parent[path]];
      if (above === undefined) continue;
      const key = (above ? above.path : 0) * isMatch.length + frame[path];
      const spot = ofPath[path] = spots.get(key) || {path, top: above ? above.top : path, weight: 0};
      spots.set(key, spot);
      spot.weight += weights[path];
    }
    return Array.from(spots.values());
  }
}

/** @type {(a: number | string, b: number | string) => number} */
const compareValues = (a, b) => Number(a > b) - Number(a < b);
