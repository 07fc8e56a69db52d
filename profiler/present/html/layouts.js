/* global element, legend, fixBlock */
/* exported layoutPicture */
'use strict';

const LAYOUTS_HINT = 'Click a layer, or reach it with the arrow keys, for its layout and its conversions.';
const [NARROWEST_LAYER, WIDEST_LAYER, NAMED_LAYER] = [12, 110, 48];

function layerDetails(cell, side, reasons) {
  const fixes = new Set(cell.marks.map(({reason}) => reasons[reason].fix).filter(Boolean));
  return [
    element('p', {}, element('strong', {}, cell.name), side, ` ${cell.description}`),
    element('ul', {}, cell.marks.map(({what, reason}) =>
      element('li', {}, what, element('br'), element('span', {class: 'quiet'}, reasons[reason].text)))),
    ...[...fixes].map(fixBlock)];
}

function layerButton(cell, longestMs) {
  const marks = cell.marks.map(({ms, isAvoidable}) => {
    const mark = element('span', {class: isAvoidable ? 'reorder' : 'outside'});
    mark.style.height = `${100 * ms / longestMs}%`;
    return mark;
  });
  return element('button', {type: 'button', title: cell.name, 'aria-label': cell.name, tabindex: -1},
    element('span', {class: 'marks'}, marks),
    element('span', {class: `layer ${cell.ink}${cell.isInferred ? ' inferred' : ''}`},
      element('span', {}, cell.name.split(/[./]/).at(-1))));
}

/** A step's layers in order, wrapped like text. In a comparison, before lies above after. */
function layoutPicture({sides, columns, reasons, longestMs, scale}) {
  const details = element('div', {class: 'details', role: 'status'}, LAYOUTS_HINT);
  const buttons = columns.map(({cells}) => cells.map((cell) => cell && layerButton(cell, longestMs)));
  const picture = element('div', {class: `layouts${longestMs > 0 ? ' marked' : ''}`}, columns.map(({block}, i) => {
    const next = columns.findIndex((other, j) => j > i && other.block !== block);
    const span = block === columns[i - 1]?.block ? 0 : (next < 0 ? columns.length : next) - i;
    const label = element('span', {class: 'block quiet'}, span > 2 && block);
    label.style.width = `${100 * span}%`;
    return element('div', {}, buttons[i].map((button) => button ?? element('span', {class: 'gap'})), label);
  }));

  function choose(column, side) {
    picture.querySelectorAll('[tabindex="0"]').forEach((other) => {
      other.tabIndex = -1;
      other.removeAttribute('aria-current');
    });
    const button = buttons[column][side];
    button.tabIndex = 0;
    button.setAttribute('aria-current', 'true');
    button.focus();
    details.replaceChildren(
      ...layerDetails(columns[column].cells[side], sides.length > 1 && [', before.', ', after.'][side], reasons));
  }

  buttons.forEach((cells, column) => cells.forEach((button, side) => {
    button?.addEventListener('click', () => choose(column, side));
    button?.addEventListener('keydown', (event) => {
      const place = {
        ArrowLeft: () => [buttons.findLastIndex((other, i) => i < column && other[side]), side],
        ArrowRight: () => [buttons.findIndex((other, i) => i > column && other[side]), side],
        ArrowUp: () => [column, 0],
        ArrowDown: () => [column, 1],
      }[event.key]?.();
      if (place && buttons[place[0]]?.[place[1]]) {
        event.preventDefault();
        choose(...place);
      }
    });
  }));
  picture.querySelector('button')?.setAttribute('tabindex', 0);
  new ResizeObserver(() => {
    const rowsAt = (width) => Math.ceil(columns.length * width / picture.clientWidth);
    const rows = Math.max(rowsAt(NARROWEST_LAYER), Math.min(rowsAt(NAMED_LAYER), 3));
    const width = Math.min(Math.floor(picture.clientWidth / Math.ceil(columns.length / rows)), WIDEST_LAYER);
    picture.style.setProperty('--layer-width', `${width}px`);
    picture.classList.toggle('named', width >= NAMED_LAYER);
  }).observe(picture);
  return element('div', {},
    sides.map((text) => element('p', {}, text)),
    legend([['plain', 'plain'], ['channels-last', 'channels-last'], ['blocked', 'blocked'], ['range', 'unknown'],
      ['reorder', 'avoidable conversion'], ['outside', 'other conversion']]),
    element('p', {class: 'quiet'},
      `${sides.length > 1 ? 'Before lies above after. ' : ''}A paler layer's layout is inferred. ${scale}`),
    picture, details);
}
