/* global element, legend, duration */
/* exported flameGraph */
'use strict';

const FLAME_HINT = 'Each box is as wide as its time, and lies below its caller. Click one to zoom in.';

/** Nested boxes: a frame's button, and under it a row of the frames that it called. */
function flameGraph({frames}) {
  const nodes = frames.map(([parent, ink, name, ms]) => ({parent, ink, name, ms, children: []}));
  nodes.slice(1).forEach((node) => nodes[node.parent].children.push(node));
  const holder = element('div', {class: 'flame'});
  const details = element('p', {class: 'details', role: 'status'}, FLAME_HINT);
  const describe = ({name, ms}) => `${name}: ${duration(ms)} (${(100 * ms / nodes[0].ms).toFixed(1)}% of all)`;

  function box(node, path, wholeMs) {
    const button = element('button', {type: 'button', class: node.ink, title: describe(node)}, node.name);
    button.addEventListener('click', () => show(node));
    const next = path[path.indexOf(node) + 1];
    const shown = path.includes(node) && next ? [next] : node.children.filter(({ms}) => ms > wholeMs / 500);
    return element('div', {}, button, element('div', {class: 'callees'}, shown.map((child) => {
      const inner = box(child, path, wholeMs);
      inner.style.width = `${path.includes(child) ? 100 : Math.min(100 * child.ms / node.ms, 100)}%`;
      return inner;
    })));
  }

  function show(chosen) {
    const path = [chosen];
    while (path[0].parent >= 0) {
      path.unshift(nodes[path[0].parent]);
    }
    const hadFocus = holder.contains(document.activeElement);
    holder.replaceChildren(box(nodes[0], path, chosen.ms));
    details.textContent = chosen === nodes[0] ? FLAME_HINT : describe(chosen);
    if (hadFocus) {
      holder.querySelectorAll('button')[path.length - 1].focus();
    }
  }

  show(nodes[0]);
  return element('div', {},
    legend([['range', 'layer'], ['op', 'op'], ['compute', 'primitive'], ['reorder', 'reorder'],
      ['python', 'Python function'], ['native', 'native function']]),
    holder, details);
}
