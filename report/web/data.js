// The profile that report/web/report_html.cpp writes into the page.
'use strict';

/**
 * Lists that run in parallel, with an entry for each piece, path or function.
 * @typedef {object} Tallies
 * @property {Float64Array} samples
 * @property {Float64Array} weight
 * @property {Float64Array} squares The sum of each sample's squared weight.
 * @property {Float64Array} standardError Of attribution. In any sum of pieces it is squared.
 */

/**
 * @typedef {object} MeasureFacts
 * @property {string} name
 * @property {boolean} isClock Its amounts are nanoseconds.
 * @property {string} unit
 * @property {number} scale
 * @property {string} summary How its weights came about, and what their ± means.
 * @property {boolean} neverRan
 * @property {boolean} isPerLine False for a counter that a timer reads, which describes only functions.
 * @property {number} total The base of every share: the whole recording, before any filter.
 * @property {number} attributed The part of the total that is in samples.
 * @property {number} allSquares
 */

/** @typedef {MeasureFacts & Tallies} Measure Its tallies are by piece. */
/** @typedef {{name: string, numerator: number, denominator: number, factor: number}} Ratio */
/** @typedef {'root' | 'command' | 'user' | 'kernel' | 'inlined' | 'unattributed'} FrameKind */

/**
 * A path is a chain of calls. Path 0 is the root, its children are commands, and a parent comes
 * before its children. A piece is what one path of one thread was charged in one slice of time;
 * its thread is -1 if no sample covers it, and its slice is -1 if it counts only for the whole time.
 *
 * Steps are a second tree, of the lines that the calls were at. Step 0 is the root, and a parent comes
 * before its children. Callers without lines are left out.
 * @typedef {object} Profile
 * @property {string} title
 * @property {{label: string, text: string}[]} facts
 * @property {string[]} notes
 * @property {Measure[]} measures Time is first, if there is a timer.
 * @property {number} weight The measure to start with.
 * @property {Ratio[]} ratios
 * @property {{name: string, tid: number, state: string}[]} threads A thread is listed once for each state.
 * @property {number} sliceCount
 * @property {number} startSeconds When the first slice starts, on the recording's clock...
 * @property {number} startNanos ...and how far into that second.
 * @property {number} sliceLength In nanoseconds.
 * @property {{name: string[], binary: string[], kind: FrameKind[], command: number[]}} frames A
 *     function's `command` is the frame of the command that ran it.
 * @property {{parent: Int32Array, frame: Int32Array}} paths
 * @property {{path: Int32Array, step: Int32Array, thread: Int32Array, slice: Int32Array}} pieces
 * @property {{parent: Int32Array, frame: Int32Array, line: Int32Array}} steps The frame is 0 for an
 *     inlined call that has no box, and the line is -1 if it is unknown.
 * @property {{file: Int32Array, number: Int32Array, isLibrary: Int32Array}} lines
 * @property {{name: string, text: Record<number, string | undefined>}[]} files Text is by line number.
 * @property {boolean} showsSource Whether text was asked for.
 */

/**
 * Long lists of numbers come as strings.
 * @param {string} text
 * @returns {Profile}
 */
function parseProfile(text) {
  const profile = JSON.parse(text);
  const numbers = (/** @type {string} */ list) => JSON.parse(`[${list}]`);
  for (const lists of [profile.paths, profile.pieces, profile.steps, profile.lines]) {
    for (const key of Object.keys(lists)) lists[key] = new Int32Array(numbers(lists[key]));
  }
  profile.frames.command = numbers(profile.frames.command);
  for (const measure of profile.measures) {
    for (const key of ['samples', 'weight', 'squares', 'standardError']) {
      measure[key] = new Float64Array(numbers(measure[key]));
    }
  }
  return profile;
}

/** What follows from the paths alone, whatever is selected. */
class PathIndex {
  /** @param {Profile} profile */
  constructor({paths, frames, pieces}) {
    const count = paths.parent.length;
    /** Each path's children are a linked list that ends in 0. */
    this.firstChild = new Int32Array(count);
    this.nextSibling = new Int32Array(count);
    /** The real function that each path ends in, past any inlined ones. */
    this.host = paths.frame.slice();
    for (let path = 1; path < count; ++path) {
      const parent = paths.parent[path];
      this.nextSibling[path] = this.firstChild[parent];
      this.firstChild[parent] = path;
      if (frames.kind[paths.frame[path]] === 'inlined') this.host[path] = this.host[parent];
    }
    /** The paths that samples end in. */
    this.ends = Array.from(pieces.path.slice().sort()).filter((path, i, all) => path !== all[i + 1]);
    /** 1 where a path's last function is not also further up, so that recursion counts once. */
    this.isOutermost = new Uint8Array(count);
    const open = new Int32Array(frames.name.length);
    for (const pending = [0]; pending.length > 0;) {
      const path = Number(pending.pop());
      if (path < 0) {
        --open[paths.frame[~path]];
        continue;
      }
      this.isOutermost[path] = Number(open[paths.frame[path]]++ === 0);
      pending.push(~path);
      for (let child = this.firstChild[path]; child; child = this.nextSibling[child]) {
        pending.push(child);
      }
    }
  }
}
