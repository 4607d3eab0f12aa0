// The view, kept in the fragment of the page's address so that it can be reloaded and shared.
'use strict';

/**
 * An empty field is at its default. All may hold anything, since anyone can edit an address.
 * @typedef {Record<'weight' | 'colour' | 'invert' | 'range' | 'thread' | 'search' | 'zoom' | 'select',
 *     string>} SavedView
 */

/** Browsers refuse a page that changes its address very often, as a held key would. */
const WRITES_IN_A_BURST = 30;
const MILLISECONDS_PER_WRITE = 500;

/** @returns {SavedView} */
function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const field = (/** @type {string} */ name) => fields.get(name) || '';
  return {
    weight: field('weight'), colour: field('colour'), invert: field('invert'), range: field('range'),
    thread: field('thread'), search: field('search'), zoom: field('zoom'), select: field('select'),
  };
}

/**
 * 0 if the profile has no such frame.
 * @type {(profile: Profile, text: string) => number}
 */
const frameNumbered = ({frames}, text) =>
  (/^\d+$/.test(text) && Number(text) < frames.name.length ? Number(text) : 0);

/**
 * The frames that lead to a box, as in "1.4.9". A pivot has a "*" before it.
 * @param {Box} box
 */
const zoomText = box => lineageOf(box).map(({frame, isPivot}) => `${isPivot ? '*' : ''}${frame}`).join('.');

/** @type {(tree: BoxTree, text: string) => Box} */
function zoomedBox(tree, text) {
  const frames = text.replace(/^\*/, '').split('.').map(part => frameNumbered(tree.profile, part));
  const hasPivot = tree.inverted && text.startsWith('*') && frames[0] > 0;
  return hasPivot ? tree.descend(tree.pivot(frames[0]), frames.slice(1)) : tree.descend(tree.root, frames);
}

class Address {
  /** @param {(view: SavedView) => void} onChange Called for Back, Forward and an edited address. */
  constructor(onChange) {
    this.gesture = '';
    this.recentWrites = 0;
    /** @type {(() => void) | null} */
    this.waiting = null;
    addEventListener('popstate', () => {
      this.gesture = '';
      this.waiting = null;
      onChange(readAddress());
    });
  }

  /**
   * @param {SavedView} view
   * @param {string} gesture A run of changes by one gesture, such as typing, is one step for Back.
   */
  write(view, gesture = '') {
    if (this.recentWrites >= WRITES_IN_A_BURST) {
      this.waiting = () => this.write(view, gesture);
      return;
    }
    this.waiting = null;
    const fragment = String(new URLSearchParams(Object.entries(view).filter(([, value]) => value)));
    if (fragment === location.hash.slice(1)) return;
    const url = new URL(location.href);
    url.hash = fragment;
    if (gesture && gesture === this.gesture) history.replaceState(null, '', url.href);
    else history.pushState(null, '', url.href);
    this.gesture = gesture;
    if (this.recentWrites++ === 0) this.coolDown();
  }

  coolDown() {
    setTimeout(() => {
      if (--this.recentWrites > 0) this.coolDown();
      if (this.waiting) this.waiting();
    }, MILLISECONDS_PER_WRITE);
  }
}
