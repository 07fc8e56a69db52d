/* global element, legend */
/* exported timelinePicker */
'use strict';

const [ROW, RULER] = [20, 22];
const TIMELINE_HINT = 'Click an event, or reach it with the arrow keys. ' +
  'Zoom with a double click, + and −, or Ctrl and the wheel. Drag to pan.';

/** One step's events on a canvas, a row for each thread and depth. */
class Timeline {
  constructor({ms, tracks, cores, cpus}) {
    this.ms = Math.max(ms, 1e-6);
    this.view = {from: 0, ms: this.ms};
    this.rows = [];
    const namesThreads = tracks.filter(({thread}) => thread).length > 1;
    for (const {thread, slices} of tracks) {
      if (thread && namesThreads) {
        this.rows.push({thread, slices: []});
      }
      this.rows.push({slices: slices.map(([from, length, ink, name, details]) =>
        ({from, length, ink, name, details, row: this.rows.length}))});
    }
    if (cores.length > 0) {
      this.rows.push({thread: `Cores in use, of ${cpus}: working in blue, spinning in orange`, slices: []});
    }
    Object.assign(this, {cores, cpus});
    this.chosen = null;
    this.canvas = element('canvas', {tabindex: 0, role: 'img', 'aria-label': 'Timeline'});
    this.canvas.style.height = `${RULER + ROW * (this.rows.length + (cores.length > 0 ? 2 : 0))}px`;
    this.details = element('p', {class: 'details', role: 'status'}, TIMELINE_HINT);
    const button = (text, factor) => {
      const made = element('button', {type: 'button'}, text);
      made.addEventListener('click', () => this.zoom(factor));
      return made;
    };
    this.element = element('div', {},
      element('div', {class: 'bar'},
        legend([['range', 'range or layer'], ['op', 'op'], ['compute', 'primitive'],
          ['reorder', 'reorder'], ['creation', 'creation']]),
        element('span', {class: 'buttons'}, button('Zoom in', 2), button('Zoom out', 0.5), button('All', 1e-9))),
      this.canvas, this.details);
    this.listen();
  }

  listen() {
    const {canvas} = this;
    new ResizeObserver(() => this.draw()).observe(canvas);
    document.addEventListener('themechange', () => this.draw());
    canvas.addEventListener('keydown', (event) => this.press(event));
    canvas.addEventListener('wheel', (event) => {
      if (event.ctrlKey || event.metaKey) {
        event.preventDefault();
        this.zoom(event.deltaY < 0 ? 1.3 : 1 / 1.3, this.msAt(event.offsetX));
      }
    }, {passive: false});
    canvas.addEventListener('pointerdown', (event) => this.choose(this.sliceAt(event)));
    canvas.addEventListener('pointerleave', () => this.describe(this.chosen));
    canvas.addEventListener('dblclick', (event) => {
      const slice = this.sliceAt(event);
      if (slice) {
        this.show(slice.from - slice.length / 20, Math.min(Math.max(1.1 * slice.length, 1e-4), this.ms));
      } else {
        this.zoom(2, this.msAt(event.offsetX));
      }
    });
    canvas.addEventListener('pointermove', (event) => {
      if (event.buttons) {
        this.show(this.msAt(-event.movementX), this.view.ms);
      } else {
        this.describe(this.sliceAt(event) ?? this.chosen);
      }
    });
  }

  msAt(x) { return this.view.from + x / this.canvas.clientWidth * this.view.ms; }

  xOf(ms) { return (ms - this.view.from) / this.view.ms * this.canvas.clientWidth; }

  show(from, ms) {
    this.view = {from: Math.max(0, Math.min(from, this.ms - ms)), ms};
    this.draw();
  }

  /** Around the time that is to stay in its place, or else towards the chosen event. */
  zoom(factor, fixed) {
    const ms = Math.min(Math.max(this.view.ms / factor, 1e-4), this.ms);
    const centre = this.chosen ? this.chosen.from + this.chosen.length / 2 : this.view.from + this.view.ms / 2;
    this.show(fixed === undefined ? centre - ms / 2 : fixed - (fixed - this.view.from) * ms / this.view.ms, ms);
  }

  describe(slice) { this.details.textContent = slice?.details ?? TIMELINE_HINT; }

  choose(slice) {
    this.chosen = slice ?? null;
    this.describe(slice);
    this.draw();
  }

  sliceAt({offsetX, offsetY}) {
    const slices = this.rows[Math.floor((offsetY - RULER) / ROW)]?.slices ?? [];
    const slice = slices.findLast(({from}) => from <= this.msAt(offsetX + 1));
    return slice && slice.from + slice.length >= this.msAt(offsetX - 1) ? slice : null;
  }

  neighbour(rows, places) {
    const filled = this.rows.filter(({slices}) => slices.length > 0);
    if (!this.chosen) {
      return filled[0].slices[0];
    }
    const {from, row} = this.chosen;
    const {slices} = filled[filled.indexOf(this.rows[row]) + rows] ?? this.rows[row];
    const found = rows > 0 ? slices.find((slice) => slice.from >= from)
      : rows < 0 ? slices.findLast((slice) => slice.from <= from)
        : slices[slices.indexOf(this.chosen) + places];
    return found ?? this.chosen;
  }

  press(event) {
    const move = (rows, places) => () => {
      this.choose(this.neighbour(rows, places));
      const x = this.xOf(this.chosen.from);
      if (x < 0 || x > this.canvas.clientWidth) {
        this.show(this.chosen.from - this.view.ms / 2, this.view.ms);
      }
    };
    const action = {
      'ArrowLeft': move(0, -1), 'ArrowRight': move(0, 1), 'ArrowUp': move(-1, 0), 'ArrowDown': move(1, 0),
      '+': () => this.zoom(2), '=': () => this.zoom(2), '-': () => this.zoom(0.5),
      'Home': () => this.show(0, this.ms), 'Escape': () => this.choose(null),
    }[event.key];
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  }

  drawRuler(pen, width) {
    const least = 90 / width * this.view.ms;
    const power = 10 ** Math.floor(Math.log10(least));
    const tick = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    for (let n = Math.ceil(this.view.from / tick); this.xOf(n * tick) < width; n++) {
      const [x, text] = [this.xOf(n * tick), `${Number((n * tick).toPrecision(9))} ms`];
      pen.fillRect(x, 4, 1, RULER - 6);
      if (x + 4 + pen.measureText(text).width < width) {
        pen.fillText(text, x + 4, RULER / 2);
      }
    }
  }

  drawCores(pen, inks) {
    const bottom = RULER + ROW * (this.rows.length + 2);
    const [ms, scale] = [this.ms / this.cores.length, 2 * ROW / this.cpus];
    this.cores.forEach(([working, spinning], part) => {
      const [left, right] = [Math.floor(this.xOf(part * ms)), Math.floor(this.xOf((part + 1) * ms))];
      for (const [ink, count] of [[inks.reorder, working + spinning], [inks.compute, working]]) {
        pen.fillStyle = ink;
        pen.fillRect(left, bottom, right - left, -scale * Math.min(count, this.cpus));
      }
    });
  }

  draw() {
    const {canvas} = this;
    const width = canvas.clientWidth;
    if (width === 0) {
      return;
    }
    [canvas.width, canvas.height] = [width * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const pen = canvas.getContext('2d');
    const style = getComputedStyle(canvas);
    const inks = Object.fromEntries(['range', 'op', 'compute', 'reorder', 'creation', 'text', 'quiet']
      .map((ink) => [ink, style.getPropertyValue(`--${ink}`)]));
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, {font: `12px ${style.fontFamily}`, textBaseline: 'middle', fillStyle: inks.quiet});
    this.drawRuler(pen, width);
    this.drawCores(pen, inks);
    this.rows.forEach(({thread, slices}, row) => {
      const top = RULER + row * ROW;
      pen.fillStyle = inks.quiet;
      pen.fillText(thread ?? '', 0, top + ROW / 2);
      for (const slice of slices) {
        const left = Math.max(this.xOf(slice.from), 0);
        const right = Math.min(this.xOf(slice.from + slice.length), width);
        if (right < left) {
          continue;
        }
        const length = Math.max(right - left - (right - left > 3 ? 1 : 0), 0.5);
        pen.fillStyle = inks[slice.ink];
        pen.fillRect(left, top + 1, length, ROW - 2);
        if (length > 36) {
          const letters = Math.floor((length - 6) / 6.8);
          pen.fillStyle = slice.ink === 'range' ? inks.text : '#000';
          // A layer's path and an op's namespace come first, so the end says most.
          pen.fillText(slice.name.length > letters ? `…${slice.name.slice(1 - letters)}` : slice.name,
            left + 3, top + ROW / 2, length - 6);
        }
      }
    });
    if (this.chosen) {
      const {from, length, row} = this.chosen;
      Object.assign(pen, {strokeStyle: inks.text, lineWidth: 2});
      pen.strokeRect(this.xOf(from), RULER + row * ROW + 1, this.xOf(from + length) - this.xOf(from), ROW - 2);
    }
  }
}

function timelinePicker(list) {
  const picker = element('select', {'aria-label': 'What the timeline shows'},
    list.map(({name}) => element('option', {}, name)));
  const holder = element('div');
  const made = [];
  const show = () => {
    const index = picker.selectedIndex;
    made[index] ??= new Timeline(list[index]).element;
    holder.replaceChildren(element('p', {class: 'quiet'}, list[index].about), made[index]);
  };
  picker.addEventListener('change', show);
  show();
  return element('div', {}, picker, holder);
}
