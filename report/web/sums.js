// The selected pieces summed by path and by function, and the boxes that a flame graph makes of them.
'use strict';

/**
 * Slices from `first` to `last`, of the threads in `threads` or else of all.
 * @typedef {{first: number, last: number, threads: Set<number> | null}} Scope
 */

/**
 * @typedef {object} MeasureSums
 * @property {Tallies} self By path: the samples that end there.
 * @property {Tallies} total By path: those that pass through, too.
 * @property {Tallies} functionSelf By frame. Inlined code counts for the function that holds it.
 * @property {Float64Array} functionTotal By frame.
 */

/** @type {(count: number) => Tallies} */
const emptyTallies = count => ({
  samples: new Float64Array(count),
  weight: new Float64Array(count),
  squares: new Float64Array(count),
  doubt: new Float64Array(count),
});

/** @type {(to: Tallies, at: number, from: Tallies, index: number) => void} */
function addTally(to, at, from, index) {
  to.samples[at] += from.samples[index];
  to.weight[at] += from.weight[index];
  to.squares[at] += from.squares[index];
  to.doubt[at] += from.doubt[index];
}

/** @type {(tallies: Tallies, indices: number[]) => Tally} */
function sumTallies(tallies, indices) {
  const sum = {samples: 0, weight: 0, squares: 0, doubt: 0};
  for (const index of indices) {
    sum.samples += tallies.samples[index];
    sum.weight += tallies.weight[index];
    sum.squares += tallies.squares[index];
    sum.doubt += tallies.doubt[index];
  }
  return sum;
}

/** Sums a measure when it is first asked for. */
class Sums {
  /**
   * @param {Profile} profile
   * @param {PathIndex} index
   * @param {Scope | null} scope Null for everything.
   */
  constructor(profile, index, scope) {
    this.profile = profile;
    this.index = index;
    this.scope = scope;
    /** @type {MeasureSums[]} */
    this.known = [];
  }

  /** @param {number} measure */
  of(measure) {
    if (!this.known[measure]) this.known[measure] = this.sum(this.profile.measures[measure]);
    return this.known[measure];
  }

  /** @param {number} piece */
  holds(piece) {
    if (!this.scope) return true;
    const {first, last, threads} = this.scope;
    const {slice, thread} = this.profile.pieces;
    return slice[piece] >= first && slice[piece] <= last && (!threads || threads.has(thread[piece]));
  }

  /** @param {Measure} measure */
  sum(measure) {
    const {paths, pieces, frames} = this.profile;
    const {host, ends, isOutermost} = this.index;
    const self = emptyTallies(host.length);
    for (let piece = 0; piece < pieces.path.length; ++piece) {
      if (this.holds(piece)) addTally(self, pieces.path[piece], measure, piece);
    }
    const functionSelf = emptyTallies(frames.name.length);
    for (const path of ends) addTally(functionSelf, host[path], self, path);
    // Doubt adds up within a function, and in squares across functions. So each path takes its
    // part of its function's variance, which any sum of paths can then simply add.
    for (const path of ends) self.doubt[path] *= functionSelf.doubt[host[path]];
    functionSelf.doubt = functionSelf.doubt.map(doubt => doubt * doubt);

    const total = emptyTallies(host.length);
    const functionTotal = new Float64Array(frames.name.length);
    for (let path = host.length - 1; path >= 0; --path) {
      addTally(total, path, self, path);
      if (path > 0) addTally(total, paths.parent[path], total, path);
      if (isOutermost[path]) functionTotal[paths.frame[path]] += total.weight[path];
    }
    return {self, total, functionSelf, functionTotal};
  }

  /**
   * The weight of the samples that have any of these frames on their stack.
   * @param {number} measure
   * @param {boolean[]} isMatch By frame.
   */
  weightUnder(measure, isMatch) {
    const {parent, frame} = this.profile.paths;
    const weights = this.of(measure).self.weight;
    const isUnder = new Uint8Array(parent.length);
    let sum = 0;
    for (let path = 1; path < parent.length; ++path) {
      isUnder[path] = isUnder[parent[path]] | Number(isMatch[frame[path]]);
      if (isUnder[path]) sum += weights[path];
    }
    return sum;
  }
}

/**
 * @typedef {object} Box
 * @property {number} frame
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number[]} paths Those whose sums it shows.
 * @property {number[]} next When inverted, how far up each of them the walk has come.
 * @property {Box[] | null} children Null until they are needed.
 */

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
   * @param {MeasureSums} sums
   */
  tally(box, sums) {
    return sumTallies(this.inverted ? sums.self : sums.total, box.paths);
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
}

/** @type {(a: number | string, b: number | string) => number} */
const compareValues = (a, b) => Number(a > b) - Number(a < b);
