// Uses the pages that ../flame_test.cpp made, as a reader would.
// usage: node page_test.js CHROMIUM DIRECTORY PMUPROF
'use strict';

const assert = require('assert').strict;
const {execFileSync} = require('child_process');
const {readFileSync} = require('fs');
const {browser, directory, pmuprof, open, row, table, ownShares, pixel, dragOver, runTests} =
    require('./harness');
const navigationTests = require('./navigation');

/** The rows of the text report's JSON that have page faults, for the page's range and thread. */
async function reportedRows(name) {
  const scope = await browser.text('#range');
  const [, range] = /--time (\S+)/.exec(scope) || [];
  const [, tid] = /^\S+ (\d+)[; ]/.exec(range ? scope.replace(/^\d.*/, '') : scope) || [];
  const words = ['report', '-i', `${directory}/${name}.data`, '--format=json', '--weight=page-faults',
    ...(range ? ['--time', range] : []), ...(tid ? ['--tid', tid] : [])];
  return JSON.parse(execFileSync(pmuprof, words)).rows.filter(each => each.symbol && each.weight > 0);
}

const amountOf = cells => Number(cells[2].replace(/,/g, ''));
const functionRows = async () => (await table()).filter(cells => cells[6] && amountOf(cells) > 0);
const sum = numbers => numbers.reduce((a, b) => a + b, 0);

async function checkRows(name) {
  const shown = (await functionRows())
      .map(cells => [cells[6], cells[4], cells[0], cells[1], amountOf(cells)]);
  const points = value => (value < 0.05 ? '<0.1' : value.toFixed(1));
  const expected = (await reportedRows(name)).map(({comm, symbol, percent, error, weight}) =>
    [comm, symbol, `${points(percent)}%`, points(error), Math.round(weight)]);
  assert.ok(expected.length > 0);
  assert.deepEqual(shown.sort(), expected.sort());
}

// In known.html, a.so calls b.so for 300 ms with 1 fault a tick, and then c.so for 100 ms with 9.
const tests = {
  async 'a click zooms, and Escape undoes it'() {
    await open('known.html');
    const [left, right] = [await pixel(0.5, 3), await pixel(0.9, 3)];
    assert.notDeepEqual(left, right);
    await browser.click('#flame', 0.9, row(3));
    assert.equal(await browser.text('#zoomed'), '[c.so]');
    assert.deepEqual(await pixel(0.5, 3), right);
    await browser.press('Escape');
    assert.deepEqual(await pixel(0.5, 3), left);
  },

  async 'the keys move, zoom and invert'() {
    await open('known.html');
    await browser.press('ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowRight', 'Enter');
    assert.match(await browser.text('#chosen'), /^25\.0% ±\S+ of time, 100 ms: \[c\.so\]$/);
    await browser.press('Backspace');
    assert.equal(await browser.text('#zoomed'), '[a.so]');
    await browser.press('Escape', 'i', 'ArrowDown', 'ArrowDown');
    assert.match(await browser.text('#chosen'), /^75\.0% .*\[a\.so\]$/);
  },

  async 'a search counts each sample once, and narrows the table'() {
    await open('known.html');
    const before = await pixel(0.9, 3);
    await browser.press('/');
    await browser.type('C.SO');
    assert.equal(await browser.text('#matches'), '1 match, 25.0% of time');
    assert.deepEqual(await ownShares(), ['[c.so] 25.0%']);
    assert.notDeepEqual(await pixel(0.9, 3), before);
    await browser.press('Escape', '/');
    await browser.type('/[ab]\\.so/');
    assert.equal(await browser.text('#matches'), '2 matches, 100.0% of time');
    await browser.type('(/');
    assert.equal(await browser.text('#matches'), 'Not a valid pattern');
  },

  async 'another weight has the shares and errors of the JSON report'() {
    await open('known.html');
    await browser.click('#weights button:nth-child(2)');
    const {rows} = JSON.parse(readFileSync(`${directory}/known.json`, 'utf8'));
    const expected = rows.filter(({weight}) => weight > 0)
        .map(({percent, error, weight}) => [`${percent.toFixed(1)}%`, error.toFixed(1), `${weight}`]);
    assert.equal(expected.length, 2);
    assert.deepEqual((await table()).slice(0, 2).map(cells => cells.slice(0, 3)), expected);
    await browser.click('#columns th:nth-child(4) button');
    assert.deepEqual((await table()).map(cells => cells[3]), ['100.0%', '75.0%', '25.0%']);
  },

  async 'more faults than time explains are red, fewer are blue'() {
    await open('known.html');
    await browser.press('c');
    const redness = ([red, , blue]) => red - blue;
    assert.ok(redness(await pixel(0.9, 3)) > 40);
    assert.ok(redness(await pixel(0.5, 3)) < -40);
    assert.ok(Math.abs(redness(await pixel(0.5, 2))) < 15);
  },

  async 'the timeline selects a range or a thread'() {
    await open('known.html');
    await browser.drag(await browser.point('#timeline', 0.7), await browser.point('#timeline', 1.01));
    const [heavier, lighter] = await ownShares();
    assert.equal(heavier, '[c.so] 25.0%');
    assert.match(lighter, /^\[b\.so\] (9|10)\.\d%$/);
    await browser.press('Escape');
    await browser.click('#timeline', 0.02);
    assert.deepEqual(await ownShares(), ['[b.so] 75.0%', '[a.so] –']);
  },

  async 'ranges and threads have the rows of the command line'() {
    await open('sampled.html');
    await checkRows('sampled');
    await dragOver(0.45, 0.7);
    await checkRows('sampled');
    await browser.press('ArrowDown');
    await checkRows('sampled');
  },

  async 'weights that a timer read have its rows, and its total in any range'() {
    await open('read.html');
    await checkRows('read');
    await browser.click('#timeline', 0.02, 10);
    await checkRows('read');
    await browser.press('Escape');
    for (const [from, to] of [[0.2, 0.35], [0.45, 0.7], [0.6, 0.95]]) {
      await dragOver(from, to);
      const expected = sum((await reportedRows('read')).map(({weight}) => weight));
      const shown = sum((await functionRows()).map(amountOf));
      assert.ok(expected > 0 && Math.abs(shown - expected) <= 4, `${shown} against ${expected}`);
    }
  },

  async 'the lines of a function add up to its row, in any weight, range and thread'() {
    await open('sampled.html');
    await browser.click('#rows tr');
    const seen = new Set();
    for (const change of [() => {}, () => dragOver(0.45, 0.55), () => browser.press('1')]) {
      await change();
      const self = await browser.text('#rows .selected td');
      const lines = sum((await table('#listing')).map(cells => parseFloat(cells[0]) || 0));
      assert.ok(Math.abs(lines - parseFloat(self)) < 0.5, `${lines} against ${self}`);
      seen.add(self);
    }
    assert.equal(seen.size, 3);
    // Each thread is a command of its own, so only one of them ran the selected function.
    const ranIt = [];
    for (const key of ['ArrowDown', 'ArrowDown']) {
      await browser.press(key);
      ranIt.push((await table('#listing')).length > 0);
    }
    assert.deepEqual(ranIt.sort(), [false, true]);
  },

  async 'lines are not weighed by a counter that a timer read'() {
    await open('read.html');
    assert.match(await browser.text('#source-of'), /, by time$/);
    assert.match(await browser.text('#source-note'), /A timer reads page-faults/);
  },

  async 'the theme can be switched'() {
    await open('known.html');
    const before = await pixel(0.5, 3);
    await browser.click('#theme');
    assert.notDeepEqual(await pixel(0.5, 3), before);
  },

  async 'the flags choose the first weight and filter the samples'() {
    await open('filtered.html');
    assert.deepEqual(await ownShares(), ['[c.so] 75.0%', '[a.so] –']);
    assert.match(await browser.text('#facts'), /keeps 75\.0%/);
  },

  async 'names stay text'() {
    await open('names.html');
    for (const name of ['</script><b>"\'&', '<!--<script>', 'a\\x0ab\\xff@data@']) {
      await browser.press('Escape', '/');
      await browser.type(name);
      assert.equal(await browser.text('#matches'), '1 match, 25.0% of cycles');
    }
    await browser.click('#flame', 0.35, row(1));
    assert.equal(await browser.text('#zoomed'), '</script><b>"\'&');
    assert.equal(await browser.evaluate(() => document.querySelectorAll('b').length), 0);
    await open('names.svg');
    assert.equal(await browser.evaluate(() => document.querySelectorAll('parsererror, b').length), 0);
    assert.match(await browser.text('svg'), /<\/script><b>"'&: 25\.0%/);
  },

  async 'an empty recording says so'() {
    await open('empty.html');
    await browser.press('i', 'c', 'ArrowDown', 'Enter');
    assert.match(await browser.text('#notes'), /has no samples/);
  },

  async 'the work of drawing follows the pixels, not the 100,000 stacks'() {
    await open('large.html');
    await browser.evaluate(() => {
      const {fillRect} = CanvasRenderingContext2D.prototype;
      window.drawn = 0;
      CanvasRenderingContext2D.prototype.fillRect = function(...place) {
        ++window.drawn;
        fillRect.apply(this, place);
      };
    });
    await browser.press('i');
    const drawn = await browser.evaluate(() => window.drawn);
    assert.ok(drawn > 1000 && drawn < 20000, `${drawn} boxes`);
    await browser.click('#flame', 0.5, row(2));
    assert.match(await browser.text('#chosen'), /^11\.1% /);
  },
};

runTests({...tests, ...navigationTests});
