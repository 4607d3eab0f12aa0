// Shares, errors and their text, as query/measure.cpp and render/figures.cpp in report/profile have them.
'use strict';

/** @typedef {{samples: number, weight: number, squares: number, standardError: number}} Tally */

/** @type {(measure: Measure, weight: number) => number} */
const percentOf = (measure, weight) => (measure.total > 0 ? 100 * weight / measure.total : 0);

/**
 * The 95% half-width of a share, in points.
 * @param {Measure} measure
 * @param {Tally} part
 */
function errorOf(measure, part) {
  const z = 1.96;
  if (measure.attributed <= 0 || (part.weight > 0 && part.squares + part.standardError === 0))
    return 0;
  const share = Math.min(1, part.weight / measure.attributed);
  const rest = Math.max(0, measure.allSquares - part.squares);
  const variance = (part.squares * (1 - share) ** 2 + rest * share ** 2) / measure.attributed ** 2;
  const correction = z * z * measure.allSquares / measure.attributed ** 2;
  const shift = correction * Math.abs(0.5 - share);
  const spread = Math.sqrt(z * z * variance + correction * correction / 4);
  const sampling = percentOf(measure, measure.attributed) * (shift + spread) / (1 + correction);
  const attribution = z * percentOf(measure, Math.sqrt(part.standardError));
  const missing = share * percentOf(measure, measure.total - measure.attributed);
  return Math.min(100, Math.hypot(sampling, attribution) + missing);
}

/**
 * NaN if too few samples stand behind it.
 * @param {Ratio} ratio
 * @param {(measure: number) => Tally} tallyIn
 */
function ratioOf(ratio, tallyIn) {
  const below = tallyIn(ratio.denominator);
  if (below.samples < 10 || below.weight <= 0) return NaN;
  return ratio.factor * tallyIn(ratio.numerator).weight / below.weight;
}

/** @param {number} points */
const pointsText = points => (points > 0 && points < 0.05 ? '<0.1' : points.toFixed(1));
/** @param {number} percent */
const percentText = percent => (percent > 0 ? `${pointsText(percent)}%` : '–');
/** @param {number} count */
const countText = count => Math.round(count).toLocaleString('en-US');

/** @param {number} value */
function threeDigits(value) {
  if (Number.isNaN(value)) return '';
  return value < 99.95 ? value.toFixed(value < 9.995 ? 2 : 1) : countText(value);
}

/** @type {(value: number, units: string[]) => string} Each unit is 1000 of the last. */
function scaledText(value, units) {
  if (value >= 999.5 && units.length > 1) return scaledText(value / 1000, units.slice(1));
  return `${threeDigits(value)} ${units[0]}`;
}

/** @param {number} nanos */
const durationText = nanos => (nanos > 0 ? scaledText(nanos, ['ns', 'µs', 'ms', 's']) : '0');

/** @type {(measure: Measure, amount: number) => string} */
function amountText(measure, amount) {
  if (measure.isClock) return durationText(amount);
  const value = amount * measure.scale;
  if (value >= 1e6) return scaledText(value / 1e6, ['M', 'G', 'T', 'P', 'E']) + measure.unit;
  return measure.unit ? `${threeDigits(value)} ${measure.unit}` : countText(value);
}

/**
 * "std::vector<std::pair<int, int>>::at" becomes "std::vector<…>::at".
 * @param {string} name
 */
function withoutTemplateArguments(name) {
  if (name.indexOf('<') <= 0) return name;
  let short = '';
  let depth = 0;
  for (const letter of name) {
    if (letter === '<' && (depth > 0 || !/operator<?$/.test(short))) {
      if (depth++ === 0) short += '<…>';
    } else if (depth === 0) {
      short += letter;
    } else if (letter === '>') {
      --depth;
    }
  }
  return depth === 0 ? short : name;
}
