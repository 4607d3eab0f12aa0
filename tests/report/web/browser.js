// Headless Chromium, driven through the DevTools protocol on a pipe.
'use strict';

const {spawn} = require('child_process');
const {once} = require('events');
const {pathToFileURL} = require('url');

const FLAGS = ['--headless', '--remote-debugging-pipe', '--disable-gpu', '--disable-quic',
  '--no-first-run', '--disable-background-networking', '--disable-component-update',
  '--disable-sync', '--disable-dev-shm-usage'];

class Browser {
  constructor(program, directory) {
    // Chromium will not run its sandbox as root.
    const flags = process.getuid() === 0 ? [...FLAGS, '--no-sandbox'] : FLAGS;
    this.process = spawn(program, [...flags, `--user-data-dir=${directory}`, 'about:blank'],
        {stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe']});
    this.exited = once(this.process, 'exit');
    this.calls = [];
    /** Console messages, exceptions, dialogs, and requests for anything but the page. */
    this.problems = [];
    let unread = '';
    this.process.stdio[4].setEncoding('utf8').on('data', text => {
      const messages = (unread + text).split('\0');
      unread = messages.pop();
      for (const message of messages) this.receive(JSON.parse(message));
    });
    this.exited.then(() => this.calls.forEach(({reject}) => reject(new Error('Chromium ended'))));
  }

  receive({id, result, error, method, params}) {
    if (id !== undefined) {
      if (error) this.calls[id].reject(new Error(error.message));
      else this.calls[id].resolve(result);
    } else if (method === 'Page.loadEventFired') {
      if (this.onLoad) this.onLoad();
    } else if (method === 'Network.requestWillBeSent') {
      const {url} = params.request;
      if (url !== this.url && url !== 'data:,') this.problems.push(`a request for ${url}`);
    } else if (/consoleAPICalled|exceptionThrown|entryAdded|DialogOpening/.test(method)) {
      this.problems.push(JSON.stringify(params));
    }
  }

  send(method, params = {}) {
    return new Promise((resolve, reject) => {
      const id = this.calls.push({resolve, reject}) - 1;
      this.process.stdio[3].write(`${JSON.stringify({id, method, params, sessionId: this.session})}\0`);
    });
  }

  async attach() {
    const {targetId} = await this.send('Target.createTarget', {url: 'about:blank'});
    this.session = (await this.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
    for (const domain of ['Page', 'Runtime', 'Log', 'Network']) await this.send(`${domain}.enable`);
    await this.send('Emulation.setFocusEmulationEnabled', {enabled: true});
    await this.resize(1280, 900);
  }

  async load(method, params) {
    const loaded = new Promise(resolve => (this.onLoad = resolve));
    await this.send(method, params);
    await loaded;
  }

  async open(path, fragment = '') {
    if (!this.session) await this.attach();
    // An address that differs only in its fragment would not load the page afresh.
    await this.load('Page.navigate', {url: 'about:blank'});
    this.url = pathToFileURL(path).href;
    await this.load('Page.navigate', {url: this.url + fragment});
  }

  reload() {
    return this.load('Page.reload');
  }

  /** Goes Back or Forward within the page. */
  travel(steps) {
    return this.evaluate(by => new Promise(resolve => {
      addEventListener('popstate', () => resolve(), {once: true});
      history.go(by);
    }), steps);
  }

  resize(width, height) {
    return this.send('Emulation.setDeviceMetricsOverride',
        {width, height, deviceScaleFactor: 1, mobile: false});
  }

  /** Runs `action` in the page. */
  async evaluate(action, ...values) {
    const expression = `(${action})(...${JSON.stringify(values)})`;
    const {result, exceptionDetails} =
        await this.send('Runtime.evaluate', {expression, returnByValue: true, awaitPromise: true});
    if (exceptionDetails) throw new Error(result.description);
    return result.value;
  }

  text(selector) {
    return this.evaluate(which => document.querySelector(which).textContent, selector);
  }

  /** The point that lies `across` the element's width and `down` pixels below its top. */
  point(selector, across = 0.5, down = 8) {
    return this.evaluate((which, part, pixels) => {
      const element = document.querySelector(which);
      element.scrollIntoView({block: 'nearest'});
      const {left, top, width} = element.getBoundingClientRect();
      return {x: left + width * part, y: top + pixels};
    }, selector, across, down);
  }

  async drag(from, to) {
    const held = {button: 'left', buttons: 1, clickCount: 1};
    await this.send('Input.dispatchMouseEvent', {type: 'mousePressed', ...from, ...held});
    if (to !== from) await this.send('Input.dispatchMouseEvent', {type: 'mouseMoved', ...to, ...held});
    await this.send('Input.dispatchMouseEvent', {type: 'mouseReleased', ...to, ...held, buttons: 0});
  }

  async click(...place) {
    const point = await this.point(...place);
    await this.drag(point, point);
  }

  async press(...keys) {
    for (const key of keys) await this.send('Input.dispatchKeyEvent', {type: 'keyDown', key});
  }

  type(text) {
    return this.send('Input.insertText', {text});
  }

  async close() {
    this.session = undefined;
    this.send('Browser.close').catch(() => {});
    await this.exited;
  }
}

module.exports = {Browser};
