// The part of page_test.js about finding one's way: search, the address, and the focus.
'use strict';

const assert = require('assert').strict;
const {readFileSync, writeFileSync} = require('fs');
const {browser, directory, open, row, table, ownShares, pixel, dragOver} = require('./harness');

const LONG_NAME = `ns::Map<${'std::pair<int, char [4]>, '.repeat(20)}Key (*)(long)>::operator[](int)`;

/** known.html, with names such as C++ has. */
function openWithLongNames() {
  const page = readFileSync(`${directory}/known.html`, 'utf8')
      .replace('"[b.so]"', '"(anonymous namespace)::run"').replace('"[c.so]"', JSON.stringify(LONG_NAME));
  writeFileSync(`${directory}/long.html`, page);
  return open('long.html');
}

async function search(query) {
  await browser.press('/');
  await browser.type(query);
}

/** Checks that the outlined box can be read where the reader looks, and is painted as a match. */
async function checkMatchIsInView() {
  const {width, isOnTop, across, depth} = await browser.evaluate(() => {
    const box = document.getElementById('cursor').getBoundingClientRect();
    const canvas = document.getElementById('flame');
    const {left, top} = canvas.getBoundingClientRect();
    return {
      width: box.width,
      isOnTop: document.elementFromPoint(box.left + 2, box.top + 9) === canvas,
      across: (box.right - 4 - left) / canvas.width,
      depth: (box.top - top) / 19,
    };
  });
  assert.ok(width >= 48 && isOnTop, `${width} wide, and in view: ${isOnTop}`);
  const [red, green, blue, alpha] = await pixel(across, depth);
  assert.ok(alpha === 255 && red > blue && blue > green, `${[red, green, blue, alpha]}`);
}

/** All that a reader sees of the view. */
const view = () => browser.evaluate(() => ({
  texts: ['#zoomed', '#range', '#matches', '#flame-title', '#legend', '#rows', '#whole-name',
    '#weights [aria-pressed=true]'].map(which => document.querySelector(which).textContent),
  fields: ['search', 'colour'].map(id => document.getElementById(id).value),
  picture: document.getElementById('flame').toDataURL(),
}));

const focused = () => browser.evaluate(() => {
  const {tagName, textContent, cells} = document.activeElement;
  return `${tagName} ${cells ? cells[4].textContent : textContent.slice(0, 20)}`;
});

module.exports = {
  async 'a search jumps to matches that are narrow and far down, and steps through them'() {
    await open('needles.html');
    await search('c.so');
    for (const [key, place, amount] of [[null, 1, 20], ['Enter', 2, 10], ['Enter', 1, 20]]) {
      if (key) await browser.press(key);
      assert.equal(await browser.text('#place'), `${place} of 2`);
      assert.match(await browser.text('#chosen'), new RegExp(`, ${amount}: \\[c\\.so\\]$`));
      await checkMatchIsInView();
    }
    await browser.click('#previous');
    assert.equal(await browser.text('#place'), '2 of 2');
    await browser.press('N');
    assert.equal(await browser.text('#place'), '1 of 2');
    await browser.press('/', 'Escape');
    assert.equal(await browser.text('#zoomed'), '');
  },

  async 'an inverted graph has its matches too'() {
    await open('needles.html', '#invert=1');
    await search('a.so');
    await browser.press('Enter');
    assert.equal(await browser.text('#place'), '2 of 3');
    assert.match(await browser.text('#chosen'), /, 20: \[a\.so\]$/);
    await checkMatchIsInView();
  },

  async 'a click on a row brings its box into a small window, and keeps the other rows'() {
    await browser.resize(800, 360);
    try {
      await open('needles.html');
      await browser.click('#rows tr:nth-child(2)');
      assert.equal(await browser.text('#whole-name'), '[c.so]');
      await checkMatchIsInView();
      assert.equal((await table()).length, 3);
    } finally {
      await browser.resize(1280, 900);
    }
  },

  async 'a search takes names as they are printed'() {
    await openWithLongNames();
    const inTable = (await table())[1][4];
    assert.equal(inTable, 'ns::Map<…>::operator[](int)');
    for (const query of [inTable, `/${inTable}/`, LONG_NAME, ` "${LONG_NAME}" `, 'ns::Map<std::pa…',
      '/operator[](/', 'Key (*)', 'operator[](int) (inlined)']) {
      await search(query);
      assert.equal(await browser.text('#matches'), '1 match, 25.0% of time', query);
      await browser.press('Escape');
    }
    await search('/[a.so]/');
    assert.equal(await browser.text('#matches'), '1 match, 100.0% of time');
  },

  async 'a long name can be read and copied whole'() {
    await openWithLongNames();
    await browser.click('#flame', 0.9, row(3));
    assert.equal(await browser.text('#whole-name'), LONG_NAME);
    assert.ok(await browser.evaluate(() => {
      const {scrollWidth, clientWidth, scrollHeight, clientHeight} = document.getElementById('whole-name');
      return clientHeight > 0 && scrollWidth <= clientWidth && scrollHeight <= clientHeight;
    }));
    await browser.click('#copy');
    await browser.evaluate(() => new Promise(resolve => {
      const button = document.getElementById('copy');
      if (button.textContent !== 'Copy name') resolve();
      new MutationObserver(resolve).observe(button, {childList: true});
    }));
    assert.equal(await browser.text('#copy'), 'Copied');
    await browser.press('/');
    await browser.send('Input.dispatchKeyEvent', {type: 'keyDown', commands: ['paste']});
    assert.equal(await browser.evaluate(() => document.getElementById('search').value), LONG_NAME);
  },

  async 'the address holds the whole view'() {
    await open('known.html');
    await browser.press('2', 'c');
    await dragOver(0.85, 0.95);
    await browser.press('ArrowDown', 'ArrowDown');
    await search('/[ac]\\.so|&#%/');
    await browser.click('#flame', 0.5, row(2));
    await browser.press('i');
    const before = await view();
    const fragment = await browser.evaluate(() => location.hash);
    assert.deepEqual(Array.from(new URLSearchParams(fragment.slice(1)).keys()),
        ['weight', 'colour', 'invert', 'range', 'thread', 'search', 'zoom', 'select']);
    await browser.reload();
    assert.deepEqual(await view(), before);
    await open('known.html', fragment);
    assert.deepEqual(await view(), before);
  },

  async 'Back and Forward bring back each view, with its controls'() {
    await open('known.html');
    const views = [await view()];
    await browser.press('c');
    views.push(await view());
    await search('c.');
    await browser.type('so');
    views.push(await view());
    assert.notDeepEqual(views[0].picture, views[1].picture);
    for (const [steps, expected] of [[-1, 1], [-1, 0], [2, 2], [-1, 1]]) {
      await browser.travel(steps);
      assert.deepEqual(await view(), views[expected]);
    }
  },

  async 'the colour menu agrees with the picture after a visit to another page'() {
    await open('known.html');
    await browser.press('c');
    const before = await view();
    const {currentIndex, entries} = await browser.send('Page.getNavigationHistory');
    await browser.load('Page.navigate', {url: 'about:blank'});
    await browser.load('Page.navigateToHistoryEntry', {entryId: entries[currentIndex].id});
    assert.deepEqual(await view(), before);
  },

  async 'the address catches up with a held key'() {
    await open('known.html');
    await browser.evaluate(() => new Promise(resolve => {
      for (const key of `${'c'.repeat(300)}2`) document.dispatchEvent(new KeyboardEvent('keydown', {key}));
      navigation.addEventListener('currententrychange', () => resolve());
    }));
    assert.equal(await browser.evaluate(() => location.hash), '#weight=page-faults');
  },

  async 'a damaged address gives the plain view'() {
    await open('known.html');
    const plain = await view();
    for (const fragment of ['#%', '#%E0%A4&=&&zoom', '#weight=__proto__&colour=time2&invert=x&thread=7',
      '#range=5-99999&zoom=99.-1.x&select=1e9', '#range=-1-&zoom=*&select=-1&colour=time']) {
      await open('known.html', fragment);
      assert.deepEqual(await view(), plain, fragment);
    }
    await open('known.html', '#zoom=1.2.77&search=/(/');
    assert.equal(await browser.text('#zoomed'), '[a.so]');
    assert.equal(await browser.text('#matches'), 'Not a valid pattern');
    await open('empty.html', '#invert=1&zoom=*1.1&range=0-0&search=a');
    assert.equal(await browser.text('#matches'), 'No match');
  },

  async 'inverting stays with the zoomed function, and all that it calls'() {
    await open('known.html');
    await browser.click('#flame', 0.5, row(2));
    const before = await view();
    await browser.press('i');
    assert.equal(await browser.text('#zoomed'), '[a.so]');
    assert.match(await browser.text('#chosen'), /^100\.0% /);
    await browser.press('i');
    assert.deepEqual(await view(), before);
    await open('known.html', '#invert=1');
    await browser.click('#flame', 0.9, row(1));
    await browser.press('i');
    assert.equal(await browser.text('#flame-title'), 'Calls');
    assert.equal(await browser.text('#zoomed'), '[c.so]');
  },

  async 'the focus stays in the table when it is redrawn'() {
    await open('known.html');
    await browser.click('#columns th:nth-child(4) button');
    await browser.press('2');
    assert.equal(await focused(), 'BUTTON Total');
    await browser.click('#rows tr:nth-child(1)');
    await browser.press('ArrowDown');
    assert.equal(await focused(), 'TR [c.so]');
    await browser.press('1', 'Enter');
    assert.deepEqual(await ownShares(), ['[a.so] –', '[b.so] 75.0%', '[c.so] 25.0%']);
    assert.equal(await focused(), 'TR [c.so]');
    assert.equal(await browser.text('#whole-name'), '[c.so]');
  },

  async 'the picture of a deep stack is not tall'() {
    await open('deep.svg');
    assert.ok(await browser.evaluate(() => document.documentElement.getBoundingClientRect().height) < 1700);
    assert.match(await browser.text('svg'), /Only the top 80 of 562 levels/);
  },
};
