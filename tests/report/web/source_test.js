// Reads the source view of the pages that source_view_test.cpp made.
'use strict';

const assert = require('assert').strict;
const {execFileSync} = require('child_process');
const {browser, directory, pmuprof, subject, open, table, runTests} = require('./harness');

const hottest = () => table('#hottest');
const listing = () => table('#listing');

/** The share of the recording that the text report finds on no line. */
function percentWithoutLine(page) {
  const recording = `${directory}/${page === 'flat.html' ? 'flat' : 'stacks'}.data`;
  const report = execFileSync(pmuprof, ['report', '-q', '-i', recording, '-s', 'srcline', '--format', 'json'],
      {maxBuffer: 1 << 28});
  return JSON.parse(report).rows.filter(row => !row.srcline).reduce((sum, row) => sum + row.percent, 0);
}

/** Checks the hottest lines against the shares that their comments give. */
function startsWith(file, ...lines) {
  return Object.fromEntries(['flat.html', 'stacks.html', 'no-inline.html'].map(page => [page, async () => {
    await open(page);
    const shown = await hottest();
    // rustc gives a few instructions of each loop no line, and how many depends on its version.
    const [, offLines = 0] = /Another (\S+)%/.exec(await browser.text('#source-note')) || [];
    const isNear = (share, truth) => Math.abs(parseFloat(share) / (1 - offLines / 100) - truth) <= 5;
    assert.ok(Math.abs(offLines - percentWithoutLine(page)) < 1, offLines);
    assert.ok(parseFloat(shown[0][0]) > 55, shown.join('\n'));
    lines.forEach(([comment, truth], i) => {
      const [share, place, text] = shown[i];
      assert.ok(place.startsWith(`${file}:`) && text.endsWith(comment), shown.join('\n'));
      assert.ok(isNear(share, truth), shown.join('\n'));
    });
    const [self] = (await listing()).find(cells => cells[3].endsWith(lines[0][0]));
    assert.ok(isNear(self, lines[0][1]), self);
    // Inlined functions have no cost of their own, so they come after all that have.
    await browser.evaluate(() => {
      const more = document.getElementById('more');
      while (!more.hidden) more.click();
    });
    const hasInlined = (await table()).some(cells => cells[5].endsWith('inlined'));
    assert.equal(hasInlined, page !== 'no-inline.html');
  }]));
}

async function select(name) {
  const place = (await table()).findIndex(cells => cells[4] === name);
  await browser.click(`#rows tr:nth-child(${place + 1})`);
}

const isNearlyAll = share => parseFloat(share) > 90 && parseFloat(share) <= 100;

const awkward = {
  async 'source stays text'() {
    await open('text.html');
    assert.equal(await browser.text('#source-of'), 'spin, by time');
    assert.deepEqual((await listing()).slice(0, 3).map(cells => cells[3]), ['awkward.c',
      '__attribute__((noinline)) void spin(void) {',
      '\tfor (volatile int i = 0; i < 1000000; ++i) {}  // </script><b>\\x1b[1m\\xff<!--@data@']);
    assert.equal(await browser.evaluate(() => document.querySelectorAll('b').length), 0);
  },

  async 'a call has its callees in its total, and recursion counts once'() {
    await open('text.html');
    await select('descend');
    assert.equal((await hottest())[0][1], 'awkward.c:5');
    for (const number of ['5', '6']) {
      const [self, total] = (await listing()).find(cells => cells[2] === number);
      assert.ok(!(parseFloat(self) > 5) && isNearlyAll(total), `${self} and ${total}`);
    }
    await browser.reload();
    assert.equal(await browser.text('#source-of'), 'descend, by time');
  },

  async 'the view follows the zoom'() {
    await open('text.html');
    await browser.press('i', 'ArrowDown', 'ArrowDown', 'Enter');
    assert.equal(await browser.text('#zoomed'), 'descend');
    assert.equal(await browser.text('#source-of'), 'descend, by time');
    await browser.press('Escape');
    assert.equal(await browser.text('#source-of'), 'spin, by time');
  },

  async 'without text, lines still have their costs, and the page says why'() {
    for (const [page, why] of [['bare.html', /--show-source/], ['missing.html', /is missing/]]) {
      await open(page);
      const [self, , , text] = (await listing()).find(cells => cells[2] === 'awkward.c:2');
      assert.ok(isNearlyAll(self) && text === '', self);
      assert.match(await browser.text('#source-note'), why);
    }
    assert.match(await browser.text('#notes'), /cannot read .*awkward\.c; --source-map/);
  },
};

runTests({
  'c++': startsWith('find_words.cpp', ['four fifths', 80], ['one fifth', 20]),
  'rust': startsWith('sum_squares.rs', ['three quarters', 75], ['one quarter', 25]),
  awkward,
}[subject]);
