// The controls, and the one state that the timeline, the flame graph and the table all show.
'use strict';

/**
 * Which frames a search finds: by a /regular expression/, which throws if it is malformed, or by part
 * of the name in any case. That skips template arguments unless it has a "<", or else "alloc" would
 * find every container.
 * @param {Profile['frames']} frames
 * @param {string} query
 */
function matchFrames({name}, query) {
  const pattern = /^\/.+\/$/.test(query) ? new RegExp(query.slice(1, -1)) : null;
  const part = query.toLowerCase();
  const hasPart = (/** @type {string} */ text) =>
    text.includes(part) && (part.includes('<') || withoutTemplateArguments(text).includes(part));
  return name.map((text, frame) => frame > 0 && (pattern ? pattern.test(text) : hasPart(text.toLowerCase())));
}

/** @param {Profile} profile */
function showHeading({title, facts, notes}) {
  document.title = title ? `${title} - pmuprof` : 'pmuprof';
  byId('title').textContent = title;
  byId('facts').append(...facts.map(({label, text}) =>
    make('div', '', make('dt', '', label), make('dd', '', text))));
  byId('notes').append(...notes.map(note => make('li', '', note)));
}

class App {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.index = new PathIndex(profile);
    this.binaries = mainBinaries(profile, this.index);
    this.search = typedElement('search', HTMLInputElement);
    this.colour = typedElement('colour', HTMLSelectElement);
    /** @type {FlameScene} */
    this.scene = {
      tree: new BoxTree(profile, this.index, false),
      sums: new Sums(profile, this.index, null),
      weight: profile.weight,
      colouring: colouringByBinary(profile, this.binaries),
      isMatch: null,
    };
    this.flame = new FlameGraph(profile, this.scene);
    this.timeline = new Timeline(profile, scope => this.change({sums: new Sums(profile, this.index, scope)}));
    this.table = new FunctionTable(profile, name => {
      this.find(`/^${name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}$/`);
      byId('flame-scroller').scrollIntoView({block: 'center'});
    });
    this.addControls();
    this.change({});
  }

  addControls() {
    const {measures} = this.profile;
    this.colour.add(new Option('Colour by binary', '0'));
    measures.forEach((measure, i) => {
      const button = makeButton('', measure.name, () => this.change({weight: i}));
      button.toggleAttribute('disabled', measure.total <= 0);
      if (measure.total <= 0) button.title = measure.neverRan ? 'It never ran' : 'None were counted';
      byId('weights').append(button);
      if (i === 0 || measure.total <= 0 || measures[0].total <= 0) return;
      this.colour.add(new Option(`Colour by ${measure.name} ÷ ${measures[0].name}`, String(i)));
    });
    this.colour.hidden = this.colour.length < 2;
    this.colour.addEventListener('change', () => this.recolour());
    this.search.addEventListener('input', () => this.find(this.search.value));
    byId('invert').addEventListener('click', () => this.invert());
    document.addEventListener('keydown', event => this.press(event));
    addEventListener('resize', () => this.change({}));
  }

  /** @param {Partial<FlameScene>} changes */
  change(changes) {
    const scene = this.scene = Object.assign({}, this.scene, changes);
    const measure = this.profile.measures[scene.weight];
    byId('weights').querySelectorAll('button').forEach((button, i) =>
      button.setAttribute('aria-pressed', String(i === scene.weight)));
    byId('invert').setAttribute('aria-pressed', String(scene.tree.inverted));
    byId('flame-title').textContent = scene.tree.inverted ? 'Callers' : 'Calls';
    byId('method').textContent = measure.summary;
    byId('legend').replaceChildren(...scene.colouring.legend.flatMap(({colour, label}) => {
      const swatch = make('i', '');
      swatch.style.background = colour;
      return [swatch, label];
    }));
    this.showMatches();
    hideTip();
    // The table goes first, since its length decides whether a scroll bar takes some of the width.
    if (!changes.tree && !changes.colouring) this.table.show(scene);
    this.timeline.show(scene.weight);
    this.flame.show(scene);
  }

  showMatches() {
    const {isMatch, sums, weight} = this.scene;
    const output = byId('matches');
    output.textContent = '';
    if (!isMatch) return;
    const count = isMatch.filter(Boolean).length;
    const measure = this.profile.measures[weight];
    const share = percentOf(measure, sums.weightUnder(weight, isMatch));
    output.textContent = count === 0 ? 'No match' :
      `${countText(count)} ${count === 1 ? 'match' : 'matches'}, ${pointsText(share)}% of ${measure.name}`;
  }

  /** @param {string} query */
  find(query) {
    this.search.value = query;
    try {
      this.change({isMatch: query ? matchFrames(this.profile.frames, query) : null});
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.change({isMatch: null});
      byId('matches').textContent = 'Not a valid pattern';
    }
  }

  invert() {
    this.change({tree: new BoxTree(this.profile, this.index, !this.scene.tree.inverted)});
  }

  recolour() {
    const measure = Number(this.colour.value);
    this.change({
      colouring: measure > 0 ? colouringByRatio(this.profile, measure) :
        colouringByBinary(this.profile, this.binaries),
    });
  }

  /** Undoes one thing at a time, starting with what has the focus. */
  reset() {
    const hasScope = this.scene.sums.scope !== null;
    const focus = document.activeElement;
    if (hasScope && focus === this.timeline.canvas) {
      this.timeline.clear();
    } else if (this.flame.zoomed.parent && focus !== this.search) {
      this.flame.zoom(this.scene.tree.root);
    } else if (this.search.value || focus === this.search) {
      this.find('');
      this.search.blur();
    } else if (hasScope) {
      this.timeline.clear();
    }
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const {key, target} = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (key === 'Escape') {
      this.reset();
    } else if (target === this.search) {
      if (key !== 'Enter') return;
      this.flame.scroller.focus();
    } else if (key === '/') {
      this.search.focus();
      this.search.select();
    } else if (key === 'i') {
      this.invert();
    } else if (key === 'c') {
      this.colour.selectedIndex = (this.colour.selectedIndex + 1) % this.colour.length;
      this.recolour();
    } else if (/^[1-9]$/.test(key)) {
      const button = byId('weights').querySelectorAll('button')[Number(key) - 1];
      if (button) button.click();
    } else if (target !== this.flame.scroller || !this.flame.press(key)) {
      return;
    }
    event.preventDefault();
  }
}

function start() {
  const theme = document.documentElement.dataset;
  const system = matchMedia('(prefers-color-scheme: dark)');
  theme.theme = system.matches ? 'dark' : 'light';
  const profile = parseProfile(byId('profile').textContent || '');
  showHeading(profile);
  const app = profile.measures.length > 0 ? new App(profile) : null;
  /** @param {boolean} dark */
  const setTheme = dark => {
    theme.theme = dark ? 'dark' : 'light';
    if (app) app.recolour();
  };
  system.addEventListener('change', () => setTheme(system.matches));
  byId('theme').addEventListener('click', () => setTheme(theme.theme !== 'dark'));
  if (app) app.flame.scroller.focus({preventScroll: true});
}

start();
