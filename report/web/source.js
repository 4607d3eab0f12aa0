// The source view: one function's hottest lines, and a listing of all that cost anything.
'use strict';

const HOTTEST_LINES = 5;
/** As many as source_excerpts.cpp puts in the page. */
const NEIGHBOUR_LINES = 3;

class SourceView {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    /** @type {{sums: Sums, weight: number, selected: number} | null} */
    this.shown = null;
    this.measure = profile.measures[0];
    /** @type {Map<number, HTMLElement>} The listing's rows, by line. */
    this.rows = new Map();
    byId('source-section').hidden = profile.files.length === 0;
  }

  /**
   * @param {FlameScene} scene
   * @param {number} selected A frame. Unless it is a function, the heaviest of the program's own is shown.
   */
  show({sums, weight}, selected) {
    const {profile, shown} = this;
    if (shown && shown.sums === sums && shown.weight === weight && shown.selected === selected) return;
    this.shown = {sums, weight, selected};
    const {measures, frames} = profile;
    const measure = measures[weight].isPerLine ? weight : Math.max(0, measures.findIndex(m => m.isPerLine));
    this.measure = measures[measure];
    const weights = sums.stepSelf(measure);
    const frame = frames.command[selected] ? selected : heaviestOwnFunction(profile, weights);
    const costs = frame ? lineCosts(profile, weights, frame) : [];
    const name = withoutTemplateArguments(frames.name[frame]);
    byId('source-of').textContent = frame ? `${name}, by ${this.measure.name}` : '';
    const onLines = costs.reduce((sum, {withCalls}) => sum + withCalls, 0);
    const offLines = percentOf(this.measure, sums.functionTotal(measure)[frame] - onLines);
    const notes = this.notes(frame, costs, measures[weight]);
    if (costs.length > 0 && offLines >= 0.5) {
      notes.push(`Another ${percentText(offLines)} is in code that the compiler gave no line.`);
    }
    byId('source-note').textContent = notes.join(' ');
    const hottest = costs.filter(({withCalls}) => withCalls > 0).slice(0, HOTTEST_LINES);
    this.rows.clear();
    byId('source-tables').hidden = costs.length === 0;
    keepingFocus(byId('source-tables'), () => {
      byId('hottest').replaceChildren(...hottest.map(cost => this.hottestRow(cost)));
      byId('listing').replaceChildren(this.listing(costs));
    });
    if (hottest.length > 0) this.scrollTo(hottest[0].line);
  }

  /**
   * @param {number} frame
   * @param {LineCost[]} costs
   * @param {Measure} asked
   */
  notes(frame, costs, asked) {
    const {steps, showsSource} = this.profile;
    const notes = [];
    if (asked !== this.measure) {
      notes.push(`A timer reads ${asked.name}, which describes functions and not lines.`);
    }
    if (costs.length === 0) {
      const hasLines = !frame || steps.frame.some((each, step) => each === frame && steps.line[step] >= 0);
      notes.push(hasLines ? 'No line here has any of this weight.' :
        'This function has no source lines. They come from a build with -g.');
    } else if (!showsSource) {
      notes.push('The flag --show-source adds the text of these lines.');
    } else if (costs.every(({line}) => this.textOf(line) === undefined)) {
      notes.push('The source of this function is missing, or has changed since the build.');
    }
    return notes;
  }

  /** @param {number} line */
  textOf(line) {
    const {files, lines} = this.profile;
    return files[lines.file[line]].text[lines.number[line]];
  }

  /** @param {number} line */
  labelOf(line) {
    const {files, lines} = this.profile;
    return `${files[lines.file[line]].name}:${lines.number[line]}`;
  }

  /** @param {number} weight */
  shareCell(weight) {
    const percent = percentOf(this.measure, weight);
    const cell = make('td', 'share', percent > 0 ? percentText(percent) : '');
    cell.style.setProperty('--part', `${percent}%`);
    if (percent > 0) cell.title = amountText(this.measure, weight);
    return cell;
  }

  /** @param {LineCost} cost */
  hottestRow({line, withCalls}) {
    const button = makeButton('link', this.labelOf(line), () => this.scrollTo(line));
    button.dataset.key = String(line);
    return make('tr', '', this.shareCell(withCalls), make('td', 'text', button),
        make('td', 'code', (this.textOf(line) || '').trim()));
  }

  /**
   * File by file, starting with that of the hottest line.
   * @param {LineCost[]} costs
   */
  listing(costs) {
    const {lines} = this.profile;
    const rows = document.createDocumentFragment();
    for (const file of new Set(costs.map(({line}) => lines.file[line]))) {
      const inFile = costs.filter(({line}) => lines.file[line] === file);
      this.listFile(rows, file, new Map(inFile.map(cost => [lines.number[cost.line], cost])));
    }
    return rows;
  }

  /**
   * @param {DocumentFragment} rows
   * @param {number} file
   * @param {Map<number, LineCost>} costs By line number.
   */
  listFile(rows, file, costs) {
    const {name, text} = this.profile.files[file];
    const numbers = new Set(costs.keys());
    for (const number of costs.keys()) {
      for (let near = number - NEIGHBOUR_LINES; near <= number + NEIGHBOUR_LINES; ++near) {
        if (text[near] !== undefined) numbers.add(near);
      }
    }
    const sorted = Array.from(numbers).sort((a, b) => a - b);
    const hasText = sorted.some(number => text[number] !== undefined);
    /** @type {(style: string, label: string, code: string, cost?: LineCost) => HTMLElement} */
    const row = (style, label, code, cost) => make('tr', style, this.shareCell(cost ? cost.self : 0),
        this.shareCell(cost ? cost.total : 0), make('td', 'faint', label), make('td', 'code', code));
    if (hasText) rows.append(row('file', '', name));
    sorted.forEach((number, i) => {
      if (hasText && i > 0 && number > sorted[i - 1] + 1) rows.append(row('context', '⋮', ''));
      const cost = costs.get(number);
      const label = hasText ? String(number) : `${name}:${number}`;
      const made = rows.appendChild(row(cost ? '' : 'context', label, text[number] || '', cost));
      if (cost) this.rows.set(cost.line, made);
    });
  }

  /**
   * Marks a line in the listing, and scrolls only the listing to it.
   * @param {number} line
   */
  scrollTo(line) {
    const scroller = byId('listing-scroller');
    this.rows.forEach((row, each) => row.classList.toggle('selected', each === line));
    const row = this.rows.get(line);
    if (row) scroller.scrollTop = row.offsetTop - scroller.clientHeight / 2;
  }
}
