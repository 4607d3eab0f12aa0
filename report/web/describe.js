// What the page says of one function: the tip of its box, and its whole name.
'use strict';

/**
 * A box's name and place, and its figures in every measure.
 * @param {Profile} profile
 * @param {number} frame
 * @param {(measure: number) => Tally} tallyIn
 */
function describeBox({frames, measures, ratios}, frame, tallyIn) {
  /** @type {(name: string, ...figures: string[]) => HTMLElement} */
  const line = (name, ...figures) => make('tr', '', make('td', 'text', name),
      ...figures.map((text, i) => make('td', i > 0 ? 'faint' : '', text)));
  const table = make('table', '');
  const baseShare = percentOf(measures[0], tallyIn(0).weight);
  measures.forEach((measure, i) => {
    if (measure.total <= 0) return;
    const tally = tallyIn(i);
    const share = percentOf(measure, tally.weight);
    const times = i > 0 && baseShare > 0 && share > 0 ?
      `${threeDigits(share / baseShare)}× its share of ${measures[0].name}` : '';
    const error = frame > 0 ? `±${pointsText(errorOf(measure, tally))}` : '';
    table.append(line(measure.name, percentText(share), error, amountText(measure, tally.weight), times));
  });
  for (const ratio of ratios) {
    const text = threeDigits(ratioOf(ratio, tallyIn));
    if (text) table.append(line(ratio.name, text));
  }
  const name = frames.name[frame];
  const short = withoutTemplateArguments(name);
  const parts = [make('div', 'name', short), make('div', 'faint', placeText(frames, frame)), table];
  return short === name ? parts : [...parts, make('div', 'whole-name faint', name)];
}

/** @type {(frames: Profile['frames'], frame: number) => string} */
function placeText({binary, kind}, frame) {
  if (kind[frame] === 'unattributed') return 'in no sample';
  return kind[frame] === 'inlined' ? `${binary[frame]}, inlined` : binary[frame];
}

/**
 * Other places cut a long name. This one has all of it, to read or copy.
 * @param {Profile['frames']} frames
 * @param {number} frame 0 for none.
 */
function showWholeName(frames, frame) {
  byId('selected').hidden = frame === 0;
  if (byId('whole-name').textContent === frames.name[frame]) return;
  byId('whole-name').textContent = frames.name[frame];
  byId('copy').textContent = 'Copy name';
}

async function copyWholeName() {
  const name = byId('whole-name');
  const selection = getSelection();
  if (selection) selection.selectAllChildren(name);
  try {
    await navigator.clipboard.writeText(name.textContent || '');
    byId('copy').textContent = 'Copied';
  } catch (error) {
    // A page served over plain HTTP has no clipboard.
    byId('copy').textContent = 'Press Ctrl+C';
  }
}
