/* global element, prose, factList, fixBlock, legend, dataTable, timelinePicker, flameGraph, layoutPicture */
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

/** The axis always starts at 0, so that a small change looks small. */
function barChart(bars) {
  const span = Math.max(...bars.map(({from, length}) => from + length));
  return element('div', {class: 'waterfall'}, bars.flatMap(({name, ink, from, length, text}) => {
    const bar = element('span', {class: ink});
    bar.style.marginLeft = `${100 * from / span}%`;
    bar.style.width = `${100 * length / span}%`;
    return [element('span', {class: 'name'}, name), element('span', {class: 'lane'}, bar),
      element('span', {class: 'number'}, text)];
  }));
}

function terms({terms: common, ops, conversions, comparison}) {
  const columns = [ops, conversions, comparison].flatMap((part) => part?.table?.columns ?? []);
  return factList([...common,
    ...new Map(columns.filter(({meaning}) => meaning).map(({title, meaning}) => [title, meaning]))]);
}

function findingCards({list}) {
  if (list.length === 0) {
    return [element('p', {}, 'No rule found waste worth removing.')];
  }
  return list.map(({id, saving, evidence, where, fixes}, index) =>
    element('details', index < 2 ? {open: ''} : {},
      element('summary', {}, element('strong', {}, id), ` ${saving}`),
      element('p', {}, prose(evidence)),
      where && element('p', {class: 'quiet'}, `Where: ${where}`),
      fixes.map(fixBlock)));
}

/** Each is an id, a title, and the content that a part of the data gives. */
function sectionsOf(data) {
  const headline = (text) => element('p', {class: 'headline'}, text);
  return [
    ['tuning', 'What tune kept', data.tuning, (part) =>
      [factList(part.facts),
        part.bars.length > 0 && element('h3', {}, 'What each gave, against the same program without it'),
        barChart(part.bars), ...part.fixes.map(fixBlock),
        part.others.length > 0 && element('h3', {}, 'Why the others were not kept'), factList(part.others),
        dataTable('the remedies', part.table, {isSearchable: false})]],
    ['comparison', 'Comparison', data.comparison, (part) =>
      [headline(part.headline), barChart(part.bars), factList(part.facts), dataTable('the changes', part.table)]],
    ['layouts', 'Layouts', data.comparison && data.layouts, (part) => [layoutPicture(part)]],
    ['time', 'Time', data, (part) =>
      [part.comparison && element('p', {class: 'quiet'}, `The rest of this page is of ${part.run}.`),
        headline(part.headline), factList(part.phases), splitBar(part.split), factList(part.warnings)]],
    ['findings', 'Findings', data.findings, findingCards],
    ['ops', 'Ops', data.ops, (part) =>
      [element('p', {class: 'quiet'}, part.about), dataTable('the ops', part.table)]],
    ['layouts', 'Layouts', !data.comparison && data.layouts, (part) => [layoutPicture(part)]],
    ['conversions', 'Conversions', data.conversions, (part) =>
      [factList(part.facts), dataTable('the conversions', part.table), factList(part.causes)]],
    ['timeline', 'Timeline', data.timeline, (part) => [timelinePicker(part.list)]],
    ['flame', 'Flame graph', data.flame, (part) => [element('p', {class: 'quiet'}, part.about), flameGraph(part)]],
    ['run', 'The run', data, (part) =>
      [factList(part.facts),
        element('details', {}, element('summary', {}, 'Environment'), factList(part.environment))]],
    ['terms', 'Terms', data, (part) => [terms(part)]],
  ].filter(([, , part]) => part).map(([id, title, part, content]) => ({id, title, content: part.absent ?
    [element('p', {class: 'quiet'}, prose(`Nothing to show: ${part.absent}.`))] : content(part)}));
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
