// What each line of one function costs, by the same rule as `pmuprof annotate`.
'use strict';

/**
 * A function's lines are its own, and those of the program's code that is inlined into it. Inlined
 * library code is charged to the line that uses it.
 * @typedef {object} LineCost
 * @property {number} line
 * @property {number} self The samples taken on it.
 * @property {number} withCalls Those, and the ones in the real functions that it calls.
 * @property {number} total Those, and the ones on lines that are inlined into it.
 */

/** @type {(profile: Profile, step: number) => boolean} */
const isInlinedStep = ({steps, frames}, step) =>
  steps.frame[step] === 0 || frames.kind[steps.frame[step]] === 'inlined';

/** @type {(profile: Profile, step: number) => boolean} */
const isOwnStep = ({steps, lines}, step) => steps.line[step] >= 0 && !lines.isLibrary[steps.line[step]];

/**
 * The real function that is most often the innermost with a line of the program's own; failing that,
 * with any line. 0 if there is none.
 * @param {Profile} profile
 * @param {Float64Array} weights By step.
 */
function heaviestOwnFunction(profile, weights) {
  const {parent, frame, line} = profile.steps;
  /** @param {(step: number) => boolean} counts */
  const heaviest = counts => {
    const host = new Int32Array(parent.length);
    const owner = new Int32Array(parent.length);
    const sums = new Float64Array(profile.frames.name.length);
    for (let step = 1; step < parent.length; ++step) {
      host[step] = isInlinedStep(profile, step) ? host[parent[step]] : frame[step];
      owner[step] = counts(step) ? host[step] : owner[parent[step]];
      if (owner[step]) sums[owner[step]] += weights[step];
    }
    return sums.reduce((best, sum, each) => (sum > sums[best] ? each : best), 0);
  };
  return heaviest(step => isOwnStep(profile, step)) || heaviest(step => line[step] >= 0);
}

/**
 * The lines that have some weight, the hottest first.
 * @param {Profile} profile
 * @param {Float64Array} weights By step.
 * @param {number} wanted The function's frame.
 */
function lineCosts(profile, weights, wanted) {
  const {parent, frame, line} = profile.steps;
  /** By step: whether it is in the function, or in code that is inlined into it. */
  const isInside = new Uint8Array(parent.length);
  /** By step: the innermost one, up to and with itself, that is at one of the function's lines. */
  const nearest = new Int32Array(parent.length);
  /** @type {Map<number, LineCost & {countedFor: number}>} */
  const costs = new Map();
  /** @param {number} step */
  const costAt = step => {
    const cost = costs.get(line[step]) || {line: line[step], self: 0, withCalls: 0, total: 0, countedFor: 0};
    costs.set(cost.line, cost);
    return cost;
  };
  for (let step = 1; step < parent.length; ++step) {
    const isFunction = frame[step] === wanted;
    isInside[step] = Number(isFunction || (isInside[parent[step]] && isInlinedStep(profile, step)));
    const isListed = isFunction ? line[step] >= 0 : isInside[step] && isOwnStep(profile, step);
    nearest[step] = isListed ? step : nearest[parent[step]];
    if (!nearest[step] || weights[step] === 0) continue;
    costAt(nearest[step]).withCalls += weights[step];
    if (isInside[step]) costAt(nearest[step]).self += weights[step];
    for (let at = nearest[step]; at; at = nearest[parent[at]]) {
      const cost = costAt(at);
      // Recursion counts once.
      if (cost.countedFor !== step) cost.total += weights[step];
      cost.countedFor = step;
    }
  }
  return Array.from(costs.values()).sort((a, b) => b.withCalls - a.withCalls || b.total - a.total);
}
