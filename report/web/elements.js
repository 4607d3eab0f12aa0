// Small helpers for the document. Names reach it only as text nodes, never as markup.
'use strict';

/**
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} type
 */
function typedElement(id, type) {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${id}`);
}

/** @param {string} id */
const byId = id => typedElement(id, HTMLElement);

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} content
 */
function make(tag, className, ...content) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...content);
  return made;
}

/** @type {(className: string, label: string, action: () => void) => HTMLElement} */
function makeButton(className, label, action) {
  const button = make('button', className, label);
  button.addEventListener('click', action);
  return button;
}

/**
 * Runs `redraw`, and gives the focus back to the element of `container` with the same `data-key`, or
 * else to the first that has one.
 * @param {HTMLElement} container
 * @param {() => void} redraw
 */
function keepingFocus(container, redraw) {
  const focus = document.activeElement;
  redraw();
  if (!(focus instanceof HTMLElement) || focus.isConnected) return;
  const keyed = Array.from(container.querySelectorAll('[data-key]'));
  const heir = keyed.find(each => each.getAttribute('data-key') === focus.dataset.key) || keyed[0];
  (heir instanceof HTMLElement ? heir : container).focus({preventScroll: true});
}

/** @param {string} name A custom property of page.css. */
const themeValue = name => getComputedStyle(document.documentElement).getPropertyValue(name);

/**
 * Clears a canvas and fits it to the screen's pixels. Drawing is then in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext('2d');
  if (!context) throw new Error('this browser cannot draw on a canvas');
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11.5px ${themeValue('--sans')}`;
  context.textBaseline = 'middle';
  return context;
}

/**
 * Draws as much of `text` as fits in `room`.
 * @type {(context: CanvasRenderingContext2D, text: string, x: number, y: number, room: number) => void}
 */
function drawClipped(context, text, x, y, room) {
  const {width} = context.measureText(text);
  const fitting = Math.floor(text.length * room / width) - 2;
  context.fillText(width <= room ? text : `${text.slice(0, Math.max(1, fitting))}…`, x, y, room);
}

/**
 * Shows `content` beside the pointer, inside the window.
 * @param {MouseEvent} event
 * @param {Node[]} content
 */
function showTip(event, content) {
  const tip = byId('tip');
  tip.replaceChildren(...content);
  tip.hidden = false;
  const gap = 16;
  const below = event.clientY + gap;
  const top = below + tip.offsetHeight < innerHeight ? below : event.clientY - gap - tip.offsetHeight;
  tip.style.left = `${Math.min(event.clientX + gap, innerWidth - tip.offsetWidth - 2 * gap)}px`;
  tip.style.top = `${Math.max(0, top)}px`;
}

function hideTip() {
  byId('tip').hidden = true;
}
