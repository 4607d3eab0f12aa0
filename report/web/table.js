// The table of functions, which any column can sort.
'use strict';

const ROWS_AT_FIRST = 100;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {'share' | 'faint' | 'name text' | 'faint text' | ''} style
 * @property {(frame: number) => number | string} value
 * @property {(value: number) => string} [format] For numbers.
 */

/**
 * @param {Profile} profile
 * @param {Sums} sums
 * @param {number} weight
 * @returns {Column[]}
 */
function tableColumns({measures, ratios, frames}, sums, weight) {
  /** @type {(measure: number, frame: number) => Tally} */
  const own = (measure, frame) => sumTallies(sums.functionSelf(measure), [frame]);
  /** @type {(measure: number, title: string, weights: Float64Array) => Column} */
  const shares = (measure, title, weights) => ({
    title, style: 'share', format: percentText,
    value: frame => percentOf(measures[measure], weights[frame]),
  });
  /** @type {(measure: number, title: string) => Column} */
  const ownShares = (measure, title) => shares(measure, title, sums.functionSelf(measure).weight);
  /** @type {(title: string, value: (frame: number) => number, format: Column['format']) => Column} */
  const figures = (title, value, format) => ({
    title, style: 'faint',
    value: frame => (frames.kind[frame] === 'inlined' ? NaN : value(frame)), format,
  });

  /** @type {Column[]} */
  const columns = [
    ownShares(weight, 'Self'),
    figures('±', frame => errorOf(measures[weight], own(weight, frame)), pointsText),
    figures('Amount', frame => own(weight, frame).weight, amount => amountText(measures[weight], amount)),
    shares(weight, 'Total', sums.functionTotal(weight)),
    {title: 'Function', style: 'name text', value: frame => frames.name[frame]},
    {title: 'Binary', style: 'faint text', value: frame => placeText(frames, frame)},
  ];
  if (frames.kind.filter(kind => kind === 'command').length > 1) {
    const command = (/** @type {number} */ frame) =>
      (frames.command[frame] ? frames.name[frames.command[frame]] : '');
    columns.push({title: 'Command', style: 'faint text', value: command});
  }
  measures.forEach((measure, i) => {
    if (i !== weight && measure.total > 0) columns.push(ownShares(i, measure.name));
  });
  for (const ratio of ratios) {
    columns.push(figures(ratio.name, frame => ratioOf(ratio, measure => own(measure, frame)), threeDigits));
  }
  return columns;
}

/** @type {(column: Column, frame: number) => HTMLElement} */
function tableCell({style, value, format}, frame) {
  const figure = value(frame);
  if (typeof figure === 'string') {
    const cell = make('td', style, figure.length > 60 ? withoutTemplateArguments(figure) : figure);
    cell.title = figure;
    return cell;
  }
  const cell = make('td', style, format && !Number.isNaN(figure) ? format(figure) : '');
  if (style === 'share') cell.style.setProperty('--part', `${figure}%`);
  return cell;
}

class FunctionTable {
  /**
   * @param {Profile} profile
   * @param {(frame: number) => void} onPick
   */
  constructor(profile, onPick) {
    this.profile = profile;
    this.onPick = onPick;
    /** @type {Column[]} */
    this.columns = [];
    /** @type {number[]} */
    this.frames = [];
    this.sortTitle = 'Self';
    this.descending = true;
    this.limit = ROWS_AT_FIRST;
    this.selected = 0;
    this.rows = typedElement('rows', HTMLTableSectionElement).rows;
    byId('more').addEventListener('click', () => {
      const firstNew = this.limit;
      this.limit *= 4;
      this.fillRows();
      this.rows[firstNew].focus({preventScroll: true});
    });
  }

  /**
   * @param {FlameScene} scene
   * @param {boolean[] | null} isMatch By frame: the only ones to list.
   */
  show({sums, weight}, isMatch) {
    const {frames, measures} = this.profile;
    const totals = sums.functionTotal(weight);
    const shown = [totals, ...measures.map((_, measure) => sums.functionSelf(measure).weight)];
    this.frames = frames.kind.map((_, frame) => frame).filter(frame =>
      frames.kind[frame] !== 'root' && frames.kind[frame] !== 'command' &&
      (!isMatch || isMatch[frame]) && shown.some(weights => weights[frame] > 0));
    this.frames.sort((a, b) => totals[b] - totals[a]);
    this.columns = tableColumns(this.profile, sums, weight);
    this.sort();
  }

  /**
   * Marks a function's row, which is then the one that Tab stops at.
   * @param {number} frame
   */
  select(frame) {
    this.selected = frame;
    const place = this.frames.indexOf(frame);
    const stop = place < this.limit ? Math.max(0, place) : 0;
    Array.from(this.rows).forEach((row, i) => {
      row.classList.toggle('selected', i === place);
      row.tabIndex = i === stop ? 0 : -1;
    });
  }

  sort() {
    const sorted = this.columns.find(({title}) => title === this.sortTitle) || this.columns[0];
    /** @type {(number | string)[]} */
    const keys = new Array(this.profile.frames.name.length);
    for (const frame of this.frames) {
      const key = sorted.value(frame);
      // Blanks go last in either direction.
      keys[frame] = Number.isNaN(key) ? (this.descending ? -Infinity : Infinity) : key;
    }
    const direction = this.descending ? -1 : 1;
    this.frames.sort((a, b) => direction * compareValues(keys[a], keys[b]));
    const headings = this.columns.map(column => this.heading(column, column === sorted));
    keepingFocus(byId('table-scroller'), () => byId('columns').replaceChildren(make('tr', '', ...headings)));
    this.fillRows();
  }

  /**
   * @param {Column} column
   * @param {boolean} isSorted
   */
  heading(column, isSorted) {
    const button = makeButton('link', column.title, () => {
      this.descending = isSorted ? !this.descending : Boolean(column.format);
      this.sortTitle = column.title;
      this.sort();
    });
    button.dataset.key = `column ${column.title}`;
    const cell = make('th', column.format ? '' : 'text', button);
    if (isSorted) cell.setAttribute('aria-sort', this.descending ? 'descending' : 'ascending');
    return cell;
  }

  /** @param {number} frame */
  row(frame) {
    const row = make('tr', '', ...this.columns.map(column => tableCell(column, frame)));
    row.dataset.key = `row ${frame}`;
    row.tabIndex = -1;
    row.addEventListener('click', () => {
      const selection = getSelection();
      const isSelectingText = selection && !selection.isCollapsed && row.contains(selection.anchorNode);
      if (!isSelectingText) this.onPick(frame);
    });
    row.addEventListener('keydown', event => {
      const other = event.key === 'ArrowUp' ? row.previousElementSibling : row.nextElementSibling;
      if (event.key === 'Enter') this.onPick(frame);
      else if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown') return;
      else if (other instanceof HTMLElement) other.focus();
      event.preventDefault();
    });
    return row;
  }

  fillRows() {
    const rows = document.createDocumentFragment();
    for (const frame of this.frames.slice(0, this.limit)) rows.append(this.row(frame));
    keepingFocus(byId('table-scroller'), () => byId('rows').replaceChildren(rows));
    this.select(this.selected);
    byId('more').hidden = this.frames.length <= this.limit;
    byId('more').textContent = `Show more of the ${countText(this.frames.length)} functions`;
  }
}
