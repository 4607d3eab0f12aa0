// The flame graph. Only boxes wide enough to see are laid out, and only rows in view are drawn.
'use strict';

const FLAME_ROW = 19;
const NARROWEST_BOX = 0.5;
/** A box that is jumped to gets at least this width, which shows some of its name. */
const READABLE_BOX = 48;

/**
 * @typedef {object} FlameScene
 * @property {BoxTree} tree
 * @property {Sums} sums
 * @property {number} weight
 * @property {Colouring} colouring
 * @property {boolean[] | null} isMatch By frame; null when there is no search.
 */

/** @typedef {{box: Box, x: number, width: number, colour: string}} PlacedBox */

class FlameGraph {
  /**
   * @param {Profile} profile
   * @param {FlameScene} scene
   * @param {(box: Box, how: 'zoom' | 'move') => void} onSelect
   */
  constructor(profile, scene, onSelect) {
    this.profile = profile;
    this.onSelect = onSelect;
    this.scene = scene;
    this.canvas = typedElement('flame', HTMLCanvasElement);
    this.scroller = byId('flame-scroller');
    /** The box that fills the width. */
    this.zoomed = scene.tree.root;
    /** The zoom that the reader chose. Jumps keep it where they can. */
    this.home = scene.tree.root;
    /** The box that the keys move from. */
    this.chosen = scene.tree.root;
    /** @type {PlacedBox[][]} By depth, from left to right. */
    this.rows = [];
    /** @type {string[][]} By frame: its name, and ever shorter forms of it. */
    this.labels = [];

    this.scroller.addEventListener('scroll', () => this.draw());
    this.canvas.addEventListener('mousemove', event => this.hover(event));
    this.canvas.addEventListener('mouseleave', hideTip);
    this.canvas.addEventListener('click', event => {
      const box = this.boxAt(event);
      if (box) this.zoom(box === this.zoomed && box.parent ? box.parent : box);
    });
    byId('unzoom').addEventListener('click', () => {
      this.zoom(this.scene.tree.root);
      this.scroller.focus({preventScroll: true});
    });
  }

  /** @param {FlameScene} scene */
  show(scene) {
    if (scene.tree !== this.scene.tree) {
      this.zoomed = this.home = this.chosen = scene.tree.root;
      this.scroller.scrollTop = 0;
    }
    this.scene = scene;
    while (this.zoomed.parent && this.weigh(this.zoomed) <= 0) this.zoomed = this.zoomed.parent;
    this.layOut();
    this.draw();
    this.choose(this.placeOf(this.chosen) ? this.chosen : this.zoomed);
    byId('zoomed').textContent = this.zoomed.parent ? this.labelsOf(this.zoomed.frame)[1] : '';
    byId('unzoom').hidden = !this.zoomed.parent;
  }

  /** @param {Box} box */
  zoom(box) {
    this.setZoom(box);
    this.onSelect(box, 'zoom');
  }

  /** @param {Box} box */
  setZoom(box) {
    hideTip();
    this.zoomed = this.home = this.chosen = box;
    this.show(this.scene);
    const top = box.depth * FLAME_ROW;
    const {scrollTop, clientHeight} = this.scroller;
    if (top < scrollTop || top > scrollTop + clientHeight / 2) {
      this.scroller.scrollTop = top - 3 * FLAME_ROW;
    }
  }

  /**
   * Brings a box into view and outlines it, with no more zoom than it needs.
   * @param {Box} box
   */
  reveal(box) {
    const widest = this.weigh(box) * this.canvas.clientWidth / READABLE_BOX;
    const above = [this.scene.tree.root, ...lineageOf(box)];
    const choices = above.slice(Math.max(0, above.indexOf(this.home)));
    this.zoomed = choices.find(each => this.weigh(each) <= widest) || box;
    this.chosen = box;
    this.show(this.scene);
    byId('cursor').scrollIntoView({block: 'nearest'});
    this.draw();
  }

  /**
   * @param {Box} box
   * @param {number} measure
   */
  tally(box, measure) {
    return this.scene.tree.tally(box, this.scene.sums, measure);
  }

  /** @param {Box} box */
  weigh(box) {
    return this.tally(box, this.scene.weight).weight;
  }

  layOut() {
    const whole = this.canvas.clientWidth;
    /** @type {(box: Box, x: number, width: number) => PlacedBox} */
    const place = (box, x, width) => ({box, x, width, colour: ''});
    this.rows = [];
    for (let box = this.zoomed.parent; box; box = box.parent) this.rows.unshift([place(box, 0, whole)]);
    const weight = this.weigh(this.zoomed);
    for (let row = weight > 0 ? [place(this.zoomed, 0, whole)] : []; row.length > 0;) {
      this.rows.push(row);
      const below = [];
      for (const parent of row) {
        let x = parent.x;
        for (const box of this.scene.tree.children(parent.box)) {
          const width = whole * this.weigh(box) / weight;
          if (width >= NARROWEST_BOX) below.push(place(box, x, width));
          x += width;
        }
      }
      row = below;
    }
    byId('flame-extent').style.height = `${this.rows.length * FLAME_ROW}px`;
  }

  draw() {
    const {scrollTop, clientHeight} = this.scroller;
    const context = freshContext(this.canvas, clientHeight);
    const ink = themeValue('--text');
    const end = Math.min(this.rows.length, (scrollTop + clientHeight) / FLAME_ROW);
    for (let depth = Math.floor(scrollTop / FLAME_ROW); depth < end; ++depth) {
      for (const placed of this.rows[depth]) {
        this.drawBox(context, placed, depth * FLAME_ROW - scrollTop, ink);
      }
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {PlacedBox} placed
   * @param {number} y
   * @param {string} ink
   */
  drawBox(context, placed, y, ink) {
    const {box, x, width} = placed;
    const {colouring, isMatch} = this.scene;
    if (!placed.colour) placed.colour = colouring.of(box.frame, measure => this.tally(box, measure));
    const isFaded = isMatch ? !isMatch[box.frame] : box.depth < this.zoomed.depth;
    context.globalAlpha = isFaded ? 0.25 : 1;
    context.fillStyle = isMatch && !isFaded ? boxColour(325, 80, 0.7) : placed.colour;
    context.fillRect(x, y, width > 3 ? width - 1 : width, FLAME_ROW - 1);
    if (width < 32) return;
    const room = width - 9;
    const labels = this.labelsOf(box.frame);
    const label = labels.find(text => context.measureText(text).width <= room) || labels[2];
    context.globalAlpha = isFaded ? 0.6 : 1;
    context.fillStyle = ink;
    drawClipped(context, label, x + 4, y + FLAME_ROW / 2, room);
  }

  /** @param {number} frame */
  labelsOf(frame) {
    if (!this.labels[frame]) {
      const name = this.profile.frames.name[frame];
      const short = withoutTemplateArguments(name);
      const scopes = /^(?:(?:\w+(?:<…>)?|\(anonymous namespace\))::)+/;
      this.labels[frame] = [name, short, short.replace(scopes, '')];
    }
    return this.labels[frame];
  }

  /** @param {Box} box */
  placeOf(box) {
    return (this.rows[box.depth] || []).find(placed => placed.box === box);
  }

  /** @param {MouseEvent} event */
  boxAt({offsetX, offsetY}) {
    const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / FLAME_ROW)] || [];
    const found = row.find(({x, width}) => offsetX + 1 > x && offsetX < x + width);
    return found && found.box;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const box = this.boxAt(event);
    if (!box) return hideTip();
    this.choose(box);
    showTip(event, describeBox(this.profile, box.frame, measure => this.tally(box, measure)));
  }

  /**
   * Outlines a box, and tells of it under the graph.
   * @param {Box} box
   */
  choose(box) {
    this.chosen = box;
    const placed = this.placeOf(box);
    const cursor = byId('cursor');
    cursor.hidden = !placed || !box.parent;
    if (!placed) {
      byId('chosen').textContent = 'Nothing here has any of this weight.';
      return;
    }
    cursor.style.cssText = `left: ${placed.x}px; top: ${box.depth * FLAME_ROW - 1}px; ` +
        `width: ${placed.width}px; height: ${FLAME_ROW + 1}px`;
    const measure = this.profile.measures[this.scene.weight];
    const tally = this.tally(box, this.scene.weight);
    const error = box.parent ? ` ±${pointsText(errorOf(measure, tally))}` : '';
    byId('chosen').textContent = `${percentText(percentOf(measure, tally.weight))}${error} of ` +
        `${measure.name}, ${amountText(measure, tally.weight)}: ${this.labelsOf(box.frame)[1]}`;
  }

  /**
   * The box beside, above or below the chosen one; below is its widest child.
   * @param {string} key
   */
  neighbour(key) {
    const {chosen} = this;
    if (key === 'ArrowUp') return chosen.parent;
    const row = this.rows[chosen.depth + Number(key === 'ArrowDown')] || [];
    const found = key === 'ArrowDown' ?
      row.filter(({box}) => box.parent === chosen).sort((a, b) => b.width - a.width)[0] :
      row[row.findIndex(({box}) => box === chosen) + (key === 'ArrowLeft' ? -1 : 1)];
    return found && found.box;
  }

  /**
   * Returns whether the key means something here.
   * @param {string} key
   */
  press(key) {
    if (key === 'Enter') {
      this.zoom(this.chosen);
    } else if (key === 'Backspace') {
      this.zoom(this.zoomed.parent || this.zoomed);
    } else if (key.startsWith('Arrow')) {
      hideTip();
      this.choose(this.neighbour(key) || this.chosen);
      if (!this.chosen.parent) this.scroller.scrollTop = 0;
      byId('cursor').scrollIntoView({block: 'nearest'});
      this.onSelect(this.chosen, 'move');
    } else {
      return false;
    }
    return true;
  }
}
