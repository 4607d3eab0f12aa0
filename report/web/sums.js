// The selected pieces summed by path and by function.
'use strict';

/**
 * Slices from `first` to `last`, of the threads in `threads` or else of all.
 * @typedef {{first: number, last: number, threads: Set<number> | null}} Scope
 */

/** @type {(count: number) => Tallies} */
const emptyTallies = count => ({
  samples: new Float64Array(count),
  weight: new Float64Array(count),
  squares: new Float64Array(count),
  standardError: new Float64Array(count),
});

/** @type {(to: Tallies, at: number, from: Tallies, index: number) => void} */
function addTally(to, at, from, index) {
  to.samples[at] += from.samples[index];
  to.weight[at] += from.weight[index];
  to.squares[at] += from.squares[index];
  to.standardError[at] += from.standardError[index];
}

/** @type {(tallies: Tallies, indices: number[]) => Tally} */
function sumTallies(tallies, indices) {
  const sum = {samples: 0, weight: 0, squares: 0, standardError: 0};
  for (const index of indices) {
    sum.samples += tallies.samples[index];
    sum.weight += tallies.weight[index];
    sum.squares += tallies.squares[index];
    sum.standardError += tallies.standardError[index];
  }
  return sum;
}

/**
 * Works each measure's result out when it is first asked for.
 * @template Result
 * @param {(measure: number) => Result} compute
 * @returns {(measure: number) => Result}
 */
function onDemand(compute) {
  /** @type {Result[]} */
  const known = [];
  return measure => known[measure] || (known[measure] = compute(measure));
}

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
    this.pieces = profile.pieces.path.map((_, piece) => piece).filter(piece => this.holds(piece));
    /** By frame: the samples taken in a function, or in code inlined into it. */
    this.functionSelf = onDemand(measure => this.sumFunctionSelf(measure));
    /** By frame: the weight of the samples that have it on their stack. */
    this.functionTotal = onDemand(measure => this.sumFunctionTotal(measure));
    /** By path: the samples that end there. */
    this.self = onDemand(measure => this.sumSelf(measure));
    /** By path: those that pass through, too. */
    this.total = onDemand(measure => this.sumTotal(measure));
    /** By step: the weight of the samples that end there. */
    this.stepSelf = onDemand(measure => this.sumStepSelf(measure));
  }

  /** @param {number} piece */
  holds(piece) {
    if (!this.scope) return true;
    const {first, last, threads} = this.scope;
    const {slice, thread} = this.profile.pieces;
    const isWhole = first === 0 && last === this.profile.sliceCount - 1;
    const isInRange = slice[piece] >= first && slice[piece] <= last;
    return (isWhole ? thread[piece] >= 0 : isInRange) && (!threads || threads.has(thread[piece]));
  }

  /** @param {number} measure */
  sumFunctionSelf(measure) {
    const {pieces, frames, measures} = this.profile;
    const sums = emptyTallies(frames.name.length);
    this.pieces.forEach(piece =>
      addTally(sums, this.index.host[pieces.path[piece]], measures[measure], piece));
    sums.standardError = sums.standardError.map(error => error * error);
    return sums;
  }

  /** @param {number} measure */
  sumSelf(measure) {
    const {pieces, measures} = this.profile;
    const {host, ends} = this.index;
    const sums = emptyTallies(host.length);
    this.pieces.forEach(piece => addTally(sums, pieces.path[piece], measures[measure], piece));
    // Standard errors add up within a function, and in squares across functions. So each path takes
    // its part of its function's variance, which any sum of paths can then simply add.
    const variances = this.functionSelf(measure).standardError;
    for (const path of ends) sums.standardError[path] *= Math.sqrt(variances[host[path]]);
    return sums;
  }

  /** @param {number} measure */
  sumStepSelf(measure) {
    const {pieces, steps, measures} = this.profile;
    const sums = new Float64Array(steps.parent.length);
    this.pieces.forEach(piece => (sums[pieces.step[piece]] += measures[measure].weight[piece]));
    return sums;
  }

  /** @param {number} measure */
  sumTotal(measure) {
    const {parent} = this.profile.paths;
    const sums = this.sumSelf(measure);
    for (let path = parent.length - 1; path > 0; --path) addTally(sums, parent[path], sums, path);
    return sums;
  }

  /** @param {number} measure */
  sumFunctionTotal(measure) {
    const {paths, frames} = this.profile;
    const sums = new Float64Array(frames.name.length);
    this.total(measure).weight.forEach((weight, path) => {
      if (this.index.isOutermost[path]) sums[paths.frame[path]] += weight;
    });
    return sums;
  }

  /**
   * The weight of the samples that have any of these frames on their stack.
   * @param {number} measure
   * @param {boolean[]} isMatch By frame.
   */
  weightUnder(measure, isMatch) {
    const {parent, frame} = this.profile.paths;
    const weights = this.self(measure).weight;
    const isUnder = new Uint8Array(parent.length);
    let sum = 0;
    for (let path = 1; path < parent.length; ++path) {
      isUnder[path] = isUnder[parent[path]] | Number(isMatch[frame[path]]);
      if (isUnder[path]) sum += weights[path];
    }
    return sum;
  }
}
