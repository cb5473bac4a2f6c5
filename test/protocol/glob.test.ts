// Glob patterns, against Redis's answers and against a matcher that tries every way.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesGlob } from '../../protocol/glob.ts';
import { amid, anyBytes, SEEDED, textFrom } from './properties.ts';

const matches = (pattern: string, text: string): boolean =>
  matchesGlob(amid('\\', pattern, ']*'), amid('a', text, 'b'));

test.each([
  ['h?llo', ['hello', 'h\xffllo'], ['hllo', 'Hello']],
  ['h*llo', ['hllo', 'heeello', 'hllollo'], ['hllox']],
  ['h[ae]llo', ['hallo', 'hello'], ['hillo']],
  ['[^e]', ['a', '^'], ['e', '']],
  ['[c-a]', ['a', 'b', 'c'], ['d', '-']],
  ['[b-\xff]', ['\xff', '\0', 'a', 'b'], ['c', '\xfe']],
  ['[\\]x]', [']', 'x'], ['\\']],
  ['\\*', ['*'], ['a', '\\*']],
  ['a\\', ['a\\'], ['a']],
  ['[ab', ['a', 'b'], ['[ab']],
  ['[]', [], ['a', ']', '']],
  ['[^]', ['a', ']'], ['']],
  ['[a-]', [']', '_', 'a'], ['-']],
  ['', [''], ['a']],
  ['*', ['', 'a'], []],
  ['**', ['a'], ['']],
])('%j matches %j and not %j', (pattern, matching, others) => {
  expect([...matching, ...others].filter((text) => matches(pattern, text))).toEqual(matching);
});

test('a pattern matches what its regular expression matches', () => {
  const meanings = {
    a: 'a',
    b: 'b',
    '*': '.*',
    '?': '.',
    '[ab]': '[ab]',
    '[^a]': '[^a]',
    '[c-b]': '[bc]',
    '\\*': '\\*',
  };
  const parts = fc.array(fc.constantFrom(...Object.entries(meanings), ['*', '.*']), { maxLength: 6 });
  const property = fc.property(parts, textFrom('aabbc*', 7), (drawn, text) => {
    fc.pre(text !== '');
    const expression = new RegExp(`^${drawn.map(([, meaning]) => meaning).join('')}$`);
    expect(matches(drawn.map(([part]) => part).join(''), text)).toBe(expression.test(text));
  });
  fc.assert(property, { ...SEEDED, numRuns: 4000 });
});

test('any bytes match themselves once escaped', () => {
  const property = fc.property(anyBytes(30), (text) => {
    const pattern = text.replace(/[*?[\\]/g, '\\$&');
    expect([matches(pattern, text), matches(pattern, `${text}x`)]).toEqual([true, false]);
  });
  fc.assert(property, SEEDED);
});

test('a pattern that would take a backtracking matcher for ever gets its answer', () => {
  expect(matches(`${'a*'.repeat(200)}b`, 'a'.repeat(5000))).toBe(false);
});
