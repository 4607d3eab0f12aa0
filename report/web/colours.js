// What a box's colour stands for: its binary, or one share against another.
'use strict';

/**
 * @typedef {object} Colouring
 * @property {(frame: number, tallyIn: (measure: number) => Tally) => string} of
 * @property {{colour: string, label: string}[]} legend
 */

/**
 * Pale in the light theme and deep in the dark one, so that labels can be read on any box.
 * @param {number} hue
 * @param {number} saturation
 * @param {number} strength From 0, close to the background, to 1.
 */
function boxColour(hue, saturation, strength) {
  if (document.documentElement.dataset.theme === 'dark') {
    return `hsl(${hue} ${saturation * 0.62}% ${24 + 18 * strength}%)`;
  }
  return `hsl(${hue} ${saturation}% ${92 - 25 * strength}%)`;
}

/** @param {string} name */
function fractionFromName(name) {
  let hash = 2166136261;  // FNV-1a
  for (let i = 0; i < name.length; ++i) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
  return (hash >>> 8) / 2 ** 24;
}

/**
 * The binaries with the most call paths get a hue each.
 * @param {Profile} profile
 * @param {PathIndex} index
 */
function mainBinaries({frames}, index) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const frame of index.host) {
    const binary = frames.kind[frame] === 'user' ? frames.binary[frame] : '';
    if (binary) counts.set(binary, (counts.get(binary) || 0) + 1);
  }
  return Array.from(counts).sort((a, b) => b[1] - a[1]).slice(0, 3).map(([binary]) => binary);
}

/**
 * @param {Profile} profile
 * @param {string[]} binaries
 * @returns {Colouring}
 */
function colouringByBinary({frames}, binaries) {
  const shades = [[26, 92], [158, 48], [262, 48]];
  const kernel = [210, 78];
  const other = [52, 66];
  /** @param {number} frame */
  const shadeOf = frame => {
    if (frames.kind[frame] === 'kernel') return kernel;
    if (!frames.binary[frame]) return [215, 14];
    return shades[binaries.indexOf(frames.binary[frame])] || other;
  };
  /** @type {(label: string, shade: number[], strength?: number) => Colouring['legend'][0]} */
  const entry = (label, [hue, saturation], strength = 0.8) =>
    ({label, colour: boxColour(hue, saturation, strength)});

  const legend = binaries.map((binary, i) => entry(binary, shades[i]));
  if (frames.kind.some((_, frame) => shadeOf(frame) === other)) legend.push(entry('other', other));
  if (frames.kind.includes('kernel')) legend.push(entry('kernel', kernel));
  if (frames.kind.includes('inlined')) legend.push(entry('inlined', shades[0], 0.3));
  /** @type {string[]} */
  const known = [];
  /** @param {number} frame */
  const of = frame => {
    if (!known[frame]) {
      const [hue, saturation] = shadeOf(frame);
      const jitter = fractionFromName(frames.name[frame]) - 0.5;
      const isPale = frames.kind[frame] === 'inlined' || !frames.binary[frame];
      known[frame] = boxColour(hue + 18 * jitter, saturation, (isPale ? 0.3 : 0.8) + jitter / 8);
    }
    return known[frame];
  };
  return {of, legend};
}

/**
 * Red where a box has a larger share of `measure` than of the first measure, which is time; blue
 * where it has a smaller one; grey where the errors could explain the difference.
 * @param {Profile} profile
 * @param {number} measure
 * @returns {Colouring}
 */
function colouringByRatio({measures}, measure) {
  /** @param {number} ratio */
  const colourOf = ratio => {
    const strength = Math.min(1, Math.abs(Math.log2(ratio)) / 2);
    if (ratio === 1) return boxColour(215, 12, 0.15);
    if (ratio > 1) return boxColour(6, 55 + 45 * strength, 0.2 + 0.85 * strength);
    return boxColour(210, 35 + 35 * strength, 0.2 + 0.4 * strength);
  };
  /** @type {Colouring['of']} */
  const of = (_, tallyIn) => {
    const [above, below] = [measure, 0].map(which => {
      const tally = tallyIn(which);
      return {share: percentOf(measures[which], tally.weight), error: errorOf(measures[which], tally)};
    });
    const differs = Math.abs(above.share - below.share) > Math.hypot(above.error, below.error);
    return colourOf(differs ? above.share / below.share : 1);
  };
  const labels = ['¼× or less', '½×', 'alike or unclear', '2×', '4× or more'];
  return {of, legend: labels.map((label, i) => ({label, colour: colourOf(2 ** (i - 2))}))};
}
