/* global element, factList, fixBlock, legend, duration, dataTable, Timeline, flameGraph */
'use strict';

/** In the order of TimeSplit::Part. */
const PART_INKS = ['compute', 'reorder', 'creation', 'outside', 'range', 'compute', 'op', 'python',
  'normalization', 'pooling', 'activations', 'native', 'outside', 'outside', 'range'];

function splitBar(parts) {
  return parts.length > 0 && element('div', {},
    element('div', {class: 'split'}, parts.map(({name, ink, ms, text}) => {
      const part = element('span', {class: PART_INKS[ink], title: `${name} ${text}`});
      part.style.width = `${100 * ms / parts.reduce((sum, other) => sum + other.ms, 0)}%`;
      return part;
    })),
    legend(parts.map(({name, ink, text}) => [PART_INKS[ink], `${name} ${text}`])));
}

function waterfall({bars, axisStart}) {
  const span = Math.max(...bars.map(({from, ms}) => from + ms)) - axisStart;
  return element('div', {},
    element('div', {class: 'waterfall'}, bars.flatMap(({name, ink, from, ms, text}) => {
      const bar = element('span', {class: ink});
      const left = Math.max(from, axisStart);
      bar.style.marginLeft = `${100 * (left - axisStart) / span}%`;
      bar.style.width = `${100 * (from + ms - left) / span}%`;
      return [element('span', {class: 'name', title: name}, name), element('span', {class: 'lane'}, bar),
        element('span', {class: 'number'}, text)];
    })),
    axisStart > 0 && element('p', {class: 'quiet'}, `The bars start at ${duration(axisStart)}, not at 0.`));
}

function findingCards({list}) {
  if (list.length === 0) {
    return [element('p', {}, 'No rule found waste worth removing.')];
  }
  return list.map(({id, saving, evidence, where, fixes}, index) =>
    element('details', index < 2 ? {open: ''} : {},
      element('summary', {}, element('strong', {}, id), ` ${saving}`),
      element('p', {}, evidence),
      where && element('p', {class: 'quiet'}, `Where: ${where}`),
      fixes.map(fixBlock)));
}

/** Each is an id, a title, and the content that a part of the data gives. */
function sectionsOf(data) {
  const headline = (text) => element('p', {class: 'headline'}, text);
  return [
    ['tuning', 'What tune kept', data.tuning, (part) =>
      [factList(part.facts), dataTable('the remedies', part.table, {isSearchable: false}),
        ...part.fixes.map(fixBlock)]],
    ['comparison', 'Comparison', data.comparison, (part) =>
      [headline(part.headline), waterfall(part), factList(part.facts), dataTable('the changes', part.table)]],
    ['time', 'Time', data, (part) =>
      [part.comparison && element('p', {class: 'quiet'}, `The rest of this page is of ${part.run}.`),
        headline(part.headline), splitBar(part.split), factList(part.warnings)]],
    ['findings', 'Findings', data.findings, findingCards],
    ['ops', 'Ops', data.ops, (part) =>
      [element('p', {class: 'quiet'}, part.about), dataTable('the ops', part.table)]],
    ['conversions', 'Conversions', data.conversions, (part) =>
      [factList(part.facts), dataTable('the conversions', part.table)]],
    ['timeline', 'Timeline', data.timeline, (part) =>
      [element('p', {class: 'quiet'}, part.about), new Timeline(part).element]],
    ['flame', 'Flame graph', data.flame, (part) => [element('p', {class: 'quiet'}, part.about), flameGraph(part)]],
    ['run', 'The run', data, (part) =>
      [factList(part.facts),
        element('details', {}, element('summary', {}, 'Environment'), factList(part.environment))]],
  ].filter(([, , part]) => part).map(([id, title, part, content]) => ({id, title, content: part.absent ?
    [element('p', {class: 'quiet'}, `Nothing to show: ${part.absent}.`)] : content(part)}));
}

/** Follows the system until it is pressed. */
function themeButton() {
  const button = element('button', {type: 'button', id: 'theme'});
  const use = (isDark) => {
    document.documentElement.classList.toggle('dark', isDark);
    button.textContent = isDark ? 'Light theme' : 'Dark theme';
    document.dispatchEvent(new Event('themechange'));
  };
  const system = matchMedia('(prefers-color-scheme: dark)');
  system.addEventListener('change', () => use(system.matches));
  button.addEventListener('click', () => use(!document.documentElement.classList.contains('dark')));
  use(system.matches);
  return button;
}

function showPage(data) {
  const sections = sectionsOf(data);
  document.title = `${data.title} — opscope`;
  document.body.append(
    element('header', {},
      element('div', {class: 'bar'}, element('h1', {}, data.title), themeButton()),
      element('nav', {}, sections.map(({id, title}) => element('a', {href: `#${id}`}, title)))),
    element('main', {}, sections.map(({id, title, content}) =>
      element('section', {id}, element('h2', {}, title), content))),
    element('footer', {class: 'quiet'}, `Made by opscope ${data.version}.`));
}

showPage(JSON.parse(document.getElementById('data').textContent));
