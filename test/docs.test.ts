import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PAGES } from '../scripts/reference.ts';

test.each(Object.entries(PAGES))('%s is what `npm run docs` makes', (path, text) => {
  expect(readFileSync(path, 'utf8')).toBe(text);
});

test('every link between the pages leads to a file', () => {
  const pages = [
    'README.md',
    ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? [join('docs', name)] : [])),
  ];
  const targets = pages.flatMap((page) =>
    Array.from(readFileSync(page, 'utf8').matchAll(/\]\(([^):#]+)(?:#[^)]*)?\)/g), ([, target]) =>
      join(dirname(page), target),
    ),
  );
  expect(targets).toContain('docs/architecture.md');
  expect(targets.filter((target) => !existsSync(target))).toEqual([]);
});
