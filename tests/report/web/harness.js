// What the tests of the page share. Each is run as: node TEST CHROMIUM DIRECTORY PMUPROF [SUBJECT]
'use strict';

const assert = require('assert').strict;
const {Browser} = require('./browser');

const [program, directory, pmuprof, subject] = process.argv.slice(2);
const browser = new Browser(program, `${directory}/chromium`);
const open = (name, fragment) => browser.open(`${directory}/${name}`, fragment);
/** The middle of a row of the flame graph, in pixels. */
const row = depth => 19 * depth + 9;

const table = (body = '#rows') => browser.evaluate(which => Array.from(document.querySelector(which).rows,
    line => Array.from(line.cells, cell => cell.textContent)), body);
const ownShares = async () => (await table()).map(cells => `${cells[4]} ${cells[0]}`);
const pixel = (across, depth) => browser.evaluate((part, y) => {
  const canvas = document.getElementById('flame');
  // Chromium warns of a canvas that is read twice, so this reads a copy.
  const copy = new OffscreenCanvas(1, 1).getContext('2d');
  copy.drawImage(canvas, -Math.round(canvas.width * part), -y);
  return Array.from(copy.getImageData(0, 0, 1, 1).data);
}, across, row(depth));
const dragOver = async (from, to) =>
  browser.drag(await browser.point('#timeline', from), await browser.point('#timeline', to));

async function runTests(tests) {
  for (const [name, test] of Object.entries(tests)) {
    try {
      await test();
      assert.deepEqual(browser.problems.splice(0), []);
      console.log(`ok: ${name}`);
    } catch (error) {
      console.log(`FAILED: ${name}\n${error.stack}\n${browser.problems.splice(0).join('\n')}`);
      process.exitCode = 1;
    }
  }
  await browser.close();
}

module.exports =
    {browser, directory, pmuprof, subject, open, row, table, ownShares, pixel, dragOver, runTests};
