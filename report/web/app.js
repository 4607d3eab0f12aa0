// The controls, and the one state that the timeline, the flame graph and the table all show.
'use strict';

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
    this.colour = typedElement('colour', HTMLSelectElement);
    /** @type {FlameScene} */
    this.scene = {
      tree: new BoxTree(profile, this.index, false),
      sums: new Sums(profile, this.index, null),
      weight: profile.weight,
      colouring: colouringByBinary(profile, this.binaries),
      isMatch: null,
    };
    /** The frame whose source and whole name are shown, or 0. */
    this.selected = 0;
    /** @type {{from: Box, tree: BoxTree, to: Box} | null} So that inverting twice changes nothing. */
    this.lastInversion = null;
    this.flame = new FlameGraph(profile, this.scene, (box, how) => {
      this.select(box.frame);
      this.remember(how === 'move' ? how : '');
    });
    this.timeline = new Timeline(profile, scope => {
      this.change({sums: new Sums(profile, this.index, scope)});
      this.remember(this.timeline.isNudged ? 'nudge' : '');
    });
    this.table = new FunctionTable(profile, frame => this.find(`"${profile.frames.name[frame]}"`, frame));
    this.source = new SourceView(profile);
    this.search = new Search(profile);
    this.address = new Address(view => this.restore(view));
    this.addControls();
    this.restore(readAddress());
  }

  addControls() {
    const {measures} = this.profile;
    this.colour.add(new Option('Colour by binary', '0'));
    measures.forEach((measure, i) => {
      const button = makeButton('', measure.name, () => {
        this.change({weight: i});
        this.remember();
      });
      button.toggleAttribute('disabled', measure.total <= 0);
      if (measure.total <= 0) button.title = measure.neverRan ? 'It never ran' : 'None were counted';
      byId('weights').append(button);
      if (i === 0 || measure.total <= 0 || measures[0].total <= 0) return;
      this.colour.add(new Option(`Colour by ${measure.name} ÷ ${measures[0].name}`, String(i)));
    });
    this.colour.hidden = this.colour.length < 2;
    this.colour.addEventListener('change', () => this.recolour());
    this.search.input.addEventListener('input', () => this.find(this.search.input.value));
    byId('next').addEventListener('click', () => this.step(1));
    byId('previous').addEventListener('click', () => this.step(-1));
    byId('copy').addEventListener('click', copyWholeName);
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
    byId('legend').replaceChildren(...scene.colouring.legend.map(({colour, label}) => {
      const swatch = make('i', '');
      swatch.style.background = colour;
      return make('span', '', swatch, label);
    }));
    this.search.show(scene);
    // The controls stay at the top of the window, and must not cover what is scrolled to.
    document.documentElement.style.scrollPaddingTop = `${byId('controls').offsetHeight}px`;
    hideTip();
    this.table.show(scene, this.search.isExact ? null : scene.isMatch);
    this.timeline.show(scene.weight);
    this.flame.show(scene);
    this.source.show(scene, this.selected);
  }

  /** @param {number} frame */
  select(frame) {
    this.selected = frame;
    showWholeName(this.profile.frames, frame);
    this.table.select(frame);
    this.source.show(this.scene, frame);
  }

  /**
   * Puts the view in the page's address.
   * @param {string} [gesture] As Address.write takes it.
   */
  remember(gesture) {
    const {measures} = this.profile;
    const {weight, tree} = this.scene;
    const colour = Number(this.colour.value);
    this.address.write({
      weight: weight === this.profile.weight ? '' : measures[weight].name,
      colour: colour > 0 ? measures[colour].name : '',
      invert: tree.inverted ? '1' : '',
      ...this.timeline.save(),
      search: this.search.input.value,
      zoom: zoomText(this.flame.zoomed),
      select: this.selected ? String(this.selected) : '',
    }, gesture);
  }

  /** @param {SavedView} view Whatever does not fit this profile is left at its default. */
  restore(view) {
    const {profile, index} = this;
    const measureNamed = (/** @type {string} */ wanted) =>
      profile.measures.findIndex(({name, total}) => name === wanted && total > 0);
    const weight = measureNamed(view.weight);
    this.colour.value = String(measureNamed(view.colour));
    if (this.colour.selectedIndex < 0) this.colour.selectedIndex = 0;
    this.timeline.restore(view);
    const tree = new BoxTree(profile, index, view.invert === '1');
    this.change({
      tree,
      sums: new Sums(profile, index, this.timeline.selection()),
      weight: weight < 0 ? profile.weight : weight,
      colouring: this.colouring(),
      isMatch: this.search.set(view.search),
    });
    this.flame.setZoom(zoomedBox(tree, view.zoom));
    this.select(frameNumbered(profile, view.select));
  }

  /**
   * Searches, and jumps to the heaviest match.
   * @param {string} query
   * @param {number} [frame] The match to prefer, if several have one name.
   */
  find(query, frame) {
    this.change({isMatch: this.search.set(query)});
    const box = this.search.first(this.flame.home, frame);
    if (box) this.flame.reveal(box);
    else this.flame.setZoom(this.flame.home);
    this.select(frame || (box || this.flame.zoomed).frame);
    this.remember(frame ? '' : 'search');
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const box = this.search.step(direction);
    if (!box) return;
    this.flame.reveal(box);
    this.select(box.frame);
    this.remember('search');
  }

  /** Turns the graph over, and stays with the function that is zoomed. */
  invert() {
    const {tree: old, sums, weight} = this.scene;
    const from = this.flame.zoomed;
    const undone = this.lastInversion && this.lastInversion.to === from ? this.lastInversion : null;
    const tree = undone ? undone.tree : new BoxTree(this.profile, this.index, !old.inverted);
    const to = undone ? undone.from : tree.boxFor(from.frame, sums, weight);
    this.lastInversion = {from, tree: old, to};
    this.change({tree});
    this.flame.setZoom(to);
    this.remember();
  }

  colouring() {
    const measure = Number(this.colour.value);
    return measure > 0 ? colouringByRatio(this.profile, measure) :
      colouringByBinary(this.profile, this.binaries);
  }

  recolour() {
    this.change({colouring: this.colouring()});
    this.remember();
  }

  /** Undoes one thing at a time, starting with what has the focus. */
  reset() {
    const hasScope = this.scene.sums.scope !== null;
    const focus = document.activeElement;
    if (hasScope && focus === this.timeline.canvas) {
      this.timeline.clear();
    } else if (this.flame.zoomed.parent && focus !== this.search.input) {
      this.flame.zoom(this.scene.tree.root);
    } else if (this.search.input.value || focus === this.search.input) {
      this.find('');
      if (focus === this.search.input) this.flame.scroller.focus({preventScroll: true});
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
    } else if (target === this.search.input) {
      if (key === 'Enter') this.step(event.shiftKey ? -1 : 1);
      else if (key === 'ArrowDown') this.flame.scroller.focus({preventScroll: true});
      else return;
    } else if (key === 'n' || key === 'N') {
      this.step(key === 'n' ? 1 : -1);
    } else if (key === '/') {
      this.search.input.focus();
      this.search.input.select();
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
    if (app) app.change({colouring: app.colouring()});
  };
  system.addEventListener('change', () => setTheme(system.matches));
  byId('theme').addEventListener('click', () => setTheme(theme.theme !== 'dark'));
  if (app) app.flame.scroller.focus({preventScroll: true});
}

start();
