// Each thread's weight over time. Dragging selects a range, and a click on a name selects a thread.
'use strict';

const LANE_LABELS = 170;
const MOST_LANES = 16;
const AXIS_HEIGHT = 17;
/** From the bottom of a bar upwards. Each has a colour in the page's style. */
const STATES = ['running', 'runnable', 'blocked'];

/** @typedef {{id: string, label: string, threads: Set<number>}} Lane */

/**
 * A lane for each of the threads with the most samples, and one for all the rest.
 * @param {Profile} profile
 * @returns {Lane[]}
 */
function chooseLanes({threads, pieces, measures}) {
  const samples = new Float64Array(threads.length);
  for (const measure of measures) {
    pieces.thread.forEach((thread, piece) => {
      if (thread >= 0) samples[thread] += measure.samples[piece];
    });
  }
  const busiest = threads.map((_, i) => i).filter(i => samples[i] > 0)
      .sort((a, b) => samples[b] - samples[a]);
  // A thread that changed its name is listed under each; the busiest one labels its lane.
  /** @type {Map<number, Lane>} */
  const byTid = new Map();
  for (const thread of busiest) {
    const {name, tid} = threads[thread];
    const lane = byTid.get(tid) || {id: String(tid), label: `${name} ${tid}`, threads: new Set()};
    lane.threads.add(thread);
    byTid.set(tid, lane);
  }
  const lanes = Array.from(byTid.values());
  if (lanes.length <= MOST_LANES) return lanes;
  const rest = lanes.splice(MOST_LANES - 1);
  const others = new Set(rest.flatMap(lane => Array.from(lane.threads)));
  return [...lanes, {id: 'rest', label: `${countText(rest.length)} more threads`, threads: others}];
}

class Timeline {
  /**
   * @param {Profile} profile
   * @param {(scope: Scope | null) => void} onSelect
   */
  constructor(profile, onSelect) {
    this.profile = profile;
    this.onSelect = onSelect;
    this.canvas = typedElement('timeline', HTMLCanvasElement);
    this.lanes = chooseLanes(profile);
    this.laneHeight = this.lanes.length > 4 ? 16 : 26;
    /** @type {Float64Array[][]} By measure and lane, with an entry for each slice and state. */
    this.bars = [];
    this.weight = 0;
    /** @type {{anchor: number, end: number} | null} Slices, in either order. */
    this.range = null;
    /** The selected lane, or -1 for all. */
    this.lane = -1;
    this.dragging = false;
    /** Whether an arrow key made the latest change. */
    this.isNudged = false;

    byId('timeline-section').hidden = profile.sliceCount < 2 || this.lanes.length === 0;
    byId('whole').addEventListener('click', () => {
      this.clear();
      this.canvas.focus({preventScroll: true});
    });
    this.canvas.addEventListener('pointerdown', event => this.grab(event));
    this.canvas.addEventListener('pointermove', event => this.drag(event));
    this.canvas.addEventListener('lostpointercapture', () => this.release());
    this.canvas.addEventListener('keydown', event => this.press(event));
  }

  /** @returns {Scope} */
  scope() {
    const {anchor, end} = this.range || {anchor: 0, end: this.profile.sliceCount - 1};
    const threads = this.lane < 0 ? null : this.lanes[this.lane].threads;
    return {first: Math.min(anchor, end), last: Math.max(anchor, end), threads};
  }

  /** Null if everything is selected. */
  selection() {
    return this.range || this.lane >= 0 ? this.scope() : null;
  }

  announce(isNudged = false) {
    this.isNudged = isNudged;
    this.onSelect(this.selection());
  }

  /** The selection, as the page's address holds it. */
  save() {
    const {first, last} = this.scope();
    const thread = this.lane < 0 ? '' : this.lanes[this.lane].id;
    return {range: this.range ? `${first}-${last}` : '', thread};
  }

  /**
   * Takes what save() gave. Anything else selects everything.
   * @param {{range: string, thread: string}} saved
   */
  restore({range, thread}) {
    const [anchor, end] = (/^(\d+)-(\d+)$/.exec(range) || []).slice(1).map(Number);
    const isShown = !byId('timeline-section').hidden;
    this.range = isShown && Math.max(anchor, end) < this.profile.sliceCount ? {anchor, end} : null;
    this.lane = isShown ? this.lanes.findIndex(({id}) => id === thread) : -1;
  }

  clear() {
    this.range = null;
    this.lane = -1;
    this.announce();
  }

  sliceWidth() {
    return (this.canvas.clientWidth - LANE_LABELS) / this.profile.sliceCount;
  }

  /** @param {number} slice */
  clamp(slice) {
    return Math.max(0, Math.min(this.profile.sliceCount - 1, Math.floor(slice)));
  }

  /** @param {PointerEvent} event */
  grab(event) {
    if (event.button !== 0) return;
    if (event.offsetX < LANE_LABELS) {
      const lane = Math.floor(event.offsetY / this.laneHeight);
      this.lane = lane === this.lane || lane >= this.lanes.length ? -1 : lane;
      this.announce();
      return;
    }
    const slice = this.clamp((event.offsetX - LANE_LABELS) / this.sliceWidth());
    this.range = {anchor: slice, end: slice};
    this.dragging = true;
    this.canvas.setPointerCapture(event.pointerId);
    this.show(this.weight);
  }

  /** @param {PointerEvent} event */
  drag(event) {
    this.canvas.style.cursor = event.offsetX < LANE_LABELS && !this.dragging ? 'pointer' : '';
    if (!this.dragging || !this.range) return;
    this.range.end = this.clamp((event.offsetX - LANE_LABELS) / this.sliceWidth());
    this.show(this.weight);
  }

  release() {
    this.dragging = false;
    this.announce();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!event.key.startsWith('Arrow') || event.altKey) return;
    event.preventDefault();
    const step = event.key === 'ArrowLeft' || event.key === 'ArrowUp' ? -1 : 1;
    if (event.key === 'ArrowUp' || event.key === 'ArrowDown') {
      this.lane = Math.max(-1, Math.min(this.lanes.length - 1, this.lane + step));
    } else if (this.range) {
      if (!event.shiftKey) this.range.anchor = this.clamp(this.range.anchor + step);
      this.range.end = this.clamp(this.range.end + step);
    } else {
      this.range = {anchor: 0, end: this.clamp(this.profile.sliceCount / 10)};
    }
    this.announce(true);
  }

  /** @param {number} measure */
  barsOf(measure) {
    if (!this.bars[measure]) {
      const {pieces, measures, sliceCount, threads} = this.profile;
      const bars = this.lanes.map(() => new Float64Array(sliceCount * STATES.length));
      /** @type {Float64Array[]} */
      const byThread = [];
      this.lanes.forEach((lane, i) => lane.threads.forEach(thread => (byThread[thread] = bars[i])));
      pieces.thread.forEach((thread, piece) => {
        if (!byThread[thread] || pieces.slice[piece] < 0) return;
        const state = STATES.indexOf(threads[thread].state);
        byThread[thread][pieces.slice[piece] * STATES.length + state] += measures[measure].weight[piece];
      });
      this.bars[measure] = bars;
    }
    return this.bars[measure];
  }

  /** @param {number} weight */
  show(weight) {
    this.weight = weight;
    if (byId('timeline-section').hidden) return;
    const context = freshContext(this.canvas, this.lanes.length * this.laneHeight + AXIS_HEIGHT);
    this.drawLanes(context);
    this.drawAxis(context);

    const {first, last} = this.scope();
    const time = (/** @type {number} */ slice) => durationText(slice * this.profile.sliceLength);
    const parts = [];
    if (this.lane >= 0) parts.push(this.lanes[this.lane].label);
    if (this.range) parts.push(`${time(first)} to ${time(last + 1)}`);
    if (this.range) parts.push(`--time ${this.timeOption(first, last)}`);
    byId('whole').hidden = parts.length === 0;
    byId('range').textContent = parts.length > 0 ?
      `${parts.join('; ')} (shares are still of the whole)` : 'Drag over a range, or click a name';
  }

  /**
   * The same slices, as the command line takes them.
   * @param {number} first
   * @param {number} last
   */
  timeOption(first, last) {
    const {startSeconds, startNanos, sliceLength} = this.profile;
    const stamp = (/** @type {number} */ nanos) =>
      `${startSeconds + Math.floor(nanos / 1e9)}.${String(nanos % 1e9).padStart(9, '0')}`;
    return `${stamp(startNanos + first * sliceLength)},${stamp(startNanos + (last + 1) * sliceLength - 1)}`;
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLanes(context) {
    const bars = this.barsOf(this.weight);
    const {sliceCount, sliceLength, measures} = this.profile;
    const hasStates = bars.some(lane => lane.some((weight, i) => weight > 0 && i % STATES.length > 0));
    byId('states').hidden = !hasStates;
    const heights = (/** @type {Float64Array} */ lane) =>
      Array.from({length: sliceCount}, (_, slice) =>
        lane.subarray(slice * STATES.length, (slice + 1) * STATES.length).reduce((a, b) => a + b));
    const tallest = Math.max(...bars.map(lane => Math.max(...heights(lane))));
    // A thread's states fill its lane, and those of several threads are shown as shares.
    const isWall = hasStates && measures[this.weight].isClock;
    const {first, last} = this.scope();
    const width = this.sliceWidth();
    const height = this.laneHeight - 2;
    const edge = (/** @type {number} */ slice) => Math.round(LANE_LABELS + slice * width);
    bars.forEach((lane, i) => {
      const top = i * this.laneHeight;
      const isSelected = this.lane < 0 || this.lane === i;
      context.fillStyle = themeValue(isSelected ? '--text' : '--faint');
      drawClipped(context, this.lanes[i].label, 0, top + height / 2, LANE_LABELS - 8);
      context.fillStyle = themeValue('--wash');
      context.fillRect(LANE_LABELS, top, width * sliceCount, height);
      heights(lane).forEach((sum, slice) => {
        const full = isWall ? Math.max(sum, sliceLength) : tallest;
        let bottom = top + height;
        context.globalAlpha = isSelected && slice >= first && slice <= last ? 1 : 0.25;
        STATES.forEach((state, place) => {
          const weight = lane[slice * STATES.length + place];
          if (weight <= 0) return;
          const bar = Math.max(isWall ? 0 : 1, height * weight / full);
          context.fillStyle = themeValue(hasStates ? `--${state}` : '--fill');
          context.fillRect(edge(slice), bottom -= bar, Math.max(1, edge(slice + 1) - edge(slice) - 1), bar);
        });
      });
      context.globalAlpha = 1;
    });
    if (!this.range) return;
    context.strokeStyle = themeValue('--text');
    const bottom = bars.length * this.laneHeight - 2;
    context.strokeRect(edge(first) - 0.5, 0.5, edge(last + 1) - edge(first), bottom);
  }

  /** @param {CanvasRenderingContext2D} context */
  drawAxis(context) {
    const pixelsPerNano = this.sliceWidth() / this.profile.sliceLength;
    if (pixelsPerNano <= 0) return;
    const least = 90 / pixelsPerNano;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
    const top = this.lanes.length * this.laneHeight;
    context.fillStyle = themeValue('--faint');
    for (let time = 0; LANE_LABELS + time * pixelsPerNano < this.canvas.clientWidth - 50; time += step) {
      const x = Math.round(LANE_LABELS + time * pixelsPerNano);
      context.fillRect(x, top, 1, 5);
      context.fillText(durationText(time), x + 4, top + AXIS_HEIGHT / 2 + 1);
    }
  }
}
