/* exported element, prose, factList, fixBlock, legend, duration */
'use strict';

/** Strings among the children become text, so nothing from a trace is ever markup. */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    made.setAttribute(name, value);
  }
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** A sentence whose commands stand between backticks. */
function prose(text) {
  return text.split(/`([^`]+)`/).map((part, index) => index % 2 ? element('code', {}, part) : part);
}

/** These hold the user's own words, in which a backtick is a backtick. */
const VERBATIM = /^(command|before|after|differs|file|variables?\b)/i;

function factList(facts) {
  return facts.length > 0 && element('dl', {}, facts.flatMap(([label, text]) => [
    element('dt', {}, label), element('dd', {}, VERBATIM.test(label) ? text : prose(text))]));
}

function legend(entries) {
  return element('ul', {class: 'legend'}, entries.map(([ink, text]) =>
    element('li', {}, element('span', {class: `swatch ${ink}`}), text)));
}

function duration(ms) {
  return `${ms.toFixed(Math.abs(ms) >= 1000 ? 1 : Math.abs(ms) >= 10 ? 2 : 3)} ms`;
}

async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page from a plain-HTTP server has no navigator.clipboard.
    document.addEventListener('copy', (event) => {
      event.clipboardData.setData('text/plain', text);
      event.preventDefault();
    }, {once: true});
    return document.execCommand('copy');
  }
}

function fixBlock({lead, code, remark, copy}) {
  const button = element('button', {type: 'button', 'aria-live': 'polite'}, 'Copy');
  button.addEventListener('click', async () => {
    button.textContent = await copyText(copy) ? 'Copied' : 'Not copied';
    setTimeout(() => { button.textContent = 'Copy'; }, 2000);
  });
  return element('div', {class: 'fix'},
    element('div', {class: 'bar'}, element('p', {}, prose(lead)), button),
    code && element('pre', {tabindex: 0}, code.trimEnd()),
    remark && element('p', {class: 'quiet'}, prose(remark)));
}
