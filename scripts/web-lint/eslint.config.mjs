import js from '@eslint/js';
import globals from 'globals';

export default [js.configs.recommended, {
  // The page has its scripts one after another in one element.
  languageOptions: {sourceType: 'script', globals: globals.browser},
  rules: {
    'eqeqeq': 'error',
    'prefer-const': 'error',
    'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML']
      .map((property) => ({property, message: 'Text from a trace must stay text.'}))],
  },
}];
