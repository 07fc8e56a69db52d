/* global element, duration */
/* exported dataTable */
'use strict';

const FIRST_ROWS = 15;

/** Unknown values come last in either direction, and after them the sum of the unlisted rows. */
function rowOrder(column, direction, sumRow) {
  const names = new Intl.Collator('en', {numeric: true});
  return (a, b) => {
    if (a === sumRow || b === sumRow) {
      return (a === sumRow) - (b === sumRow);
    }
    if (!column.values) {
      return direction * names.compare(column.cells[a], column.cells[b]);
    }
    const [x, y] = [column.values[a], column.values[b]];
    return x === null || y === null ? (x === null) - (y === null) : direction * (x - y);
  };
}

function matchSummary(columns, matches, count) {
  const sum = (column, rows) => rows.reduce((total, row) => total + column.values[row], 0);
  const sums = columns.filter(({key}) => ['total_ms', 'before_ms', 'after_ms'].includes(key))
    .map((column) => {
      const [part, whole] = [sum(column, matches), sum(column, [...column.values.keys()])];
      const share = whole > 0 ? ` (${(100 * part / whole).toFixed(1)}%)` : '';
      return `${column.title.replace(' (ms)', '').toLowerCase()} ${duration(part)}${share}`;
    });
  return `${matches.length} of ${count} rows: ${sums.join(', ')}`;
}

function tableRow(columns, row) {
  return element('tr', {}, columns.map((column) => {
    const cell = element('td', {class: column.values ? 'number' : 'text'}, column.cells[row]);
    if (column.key === 'ratio') {
      cell.classList.add('share');
      cell.style.setProperty('--share', `${100 * column.values[row]}%`);
    }
    return cell;
  }));
}

/** `columns` hold cells for people and, but for text, the values behind them. */
function dataTable(name, {columns, endsWithSum}, {isSearchable = true} = {}) {
  const order = [...columns[0].cells.keys()];
  const texts = order.map((row) => columns.filter(({values}) => !values)
    .map(({cells}) => cells[row]).join('\n').toLowerCase());
  const body = element('tbody');
  const search = element('input', {type: 'search', placeholder: 'Search', 'aria-label': `Search ${name}`});
  const status = element('p', {class: 'quiet', role: 'status'});
  const more = element('button', {type: 'button'});
  let showsAll = false;

  function draw() {
    const wanted = search.value.toLowerCase().split('|').map((part) => part.match(/\S+/g)).filter(Boolean);
    const matches = order.filter((row) =>
      wanted.length === 0 || wanted.some((words) => words.every((word) => texts[row].includes(word))));
    body.replaceChildren(...matches.slice(0, showsAll ? Infinity : FIRST_ROWS)
      .map((row) => tableRow(columns, row)));
    status.textContent = wanted.length > 0 ? matchSummary(columns, matches, order.length) : '';
    more.hidden = matches.length <= FIRST_ROWS;
    more.textContent = showsAll ? `Show the first ${FIRST_ROWS}` : `Show all ${matches.length} rows`;
  }

  const headers = columns.map((column) => {
    const button = element('button', {type: 'button', title: column.meaning}, column.title);
    const header = element('th', {scope: 'col', class: column.values ? 'number' : 'text'}, button);
    button.addEventListener('click', () => {
      const now = header.getAttribute('aria-sort');
      const descends = now ? now === 'ascending' : Boolean(column.values);
      headers.forEach((other) => other.removeAttribute('aria-sort'));
      header.setAttribute('aria-sort', descends ? 'descending' : 'ascending');
      order.sort(rowOrder(column, descends ? -1 : 1, endsWithSum ? order.length - 1 : null));
      draw();
    });
    return header;
  });
  const scroller = element('div', {class: 'scroller', tabindex: 0, role: 'region', 'aria-label': name},
    element('table', {}, element('thead', {}, element('tr', {}, headers)), body));
  search.addEventListener('input', draw);
  search.addEventListener('keydown', ({key}) => {
    if (key === 'Enter') {
      scroller.focus();
    }
  });
  more.addEventListener('click', () => {
    showsAll = !showsAll;
    draw();
  });
  draw();
  return element('div', {}, isSearchable && element('div', {class: 'bar'}, status, search), scroller, more);
}
