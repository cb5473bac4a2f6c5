// The folders depend on each other in one direction only, and the deciding code touches nothing outside itself.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const MAY_IMPORT: Record<string, string[]> = {
  protocol: [],
  runtime: ['protocol'],
  node: ['protocol', 'runtime'],
  'control-plane': ['protocol', 'runtime'],
  cli: ['protocol', 'runtime', 'node', 'control-plane'],
  dashboard: ['protocol'],
};

const PURE = [
  /^control-plane\/(topology|health|failover|placement|slots|actions)\//,
  /^control-plane\/raft\/(?!store)/,
  /^control-plane\/(supervisor|agenda|requests|status|views)\.ts/,
  /^node\/replication\/(shard-member|mastership|follower|damping)\.ts/,
  /^control-plane\/(recovery\/(custody|rebuilding|rollback)|quorum\/membership-plans|links\/relation)\.ts/,
  /^node\/moves\/(departure|arrival)\.ts/,
  /^node\/server\/admission\.ts/,
];

const sourcesOf = (folder: string) =>
  (readdirSync(folder, { recursive: true }) as string[])
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => join(folder, name));
const sources = Object.keys(MAY_IMPORT).flatMap(sourcesOf);
const codeOf = (path: string) => readFileSync(path, 'utf8').replace(/\/\*[\s\S]*?\*\/|^\s*\/\/.*$/gm, '');

/** `loaded` leaves out imports of types and imports made on demand. */
function importsOf(path: string, which: 'all' | 'loaded') {
  const pattern =
    which === 'all'
      ? /(?:from |import |import\()'([^']+)'/g
      : /^(?:import|export) (?!type )(?:[^;']*from )?'([^']+)'/gm;
  return Array.from(codeOf(path).matchAll(pattern), ([, name]) =>
    name.startsWith('.') ? join(dirname(path), name) : name,
  );
}

function loadedBy(path: string, seen = new Set<string>()) {
  if (seen.has(path)) return seen;
  seen.add(path);
  if (sources.includes(path)) for (const name of importsOf(path, 'loaded')) loadedBy(name, seen);
  return seen;
}

test.each(Object.entries(MAY_IMPORT))('%s imports only from %j', (folder, allowed) => {
  const imports = sourcesOf(folder).flatMap((path) =>
    importsOf(path, 'all')
      .filter((name) => existsSync(name))
      .map((name) => ({ path, name })),
  );
  expect(imports).not.toEqual([]);
  expect(imports.filter(({ name }) => ![folder, ...allowed].includes(name.split('/')[0]))).toEqual([]);
});

test('the command line loads neither server until its subcommand runs', () => {
  const loaded = [...loadedBy('cli/main.ts'), ...loadedBy('cli/up/up.ts')];
  expect(loaded).toContain('commander');
  expect(loaded.filter((name) => /^(node|control-plane)\//.test(name))).toEqual([]);
});

test("a node does not load the sentinels' libraries", () => {
  const isHeavy = (name: string) => /libp2p|fastify|typebox/.test(name);
  expect([...loadedBy('control-plane/start-sentinel.ts')].some(isHeavy)).toBe(true);
  expect(
    [...loadedBy('node/start-node.ts'), ...loadedBy('node/replication/heartbeat-thread.ts')].filter(isHeavy),
  ).toEqual([]);
});

test.each(PURE)('%s uses no await, socket, timer, clock or random source', (pattern) => {
  const files = sources.filter((path) => pattern.test(path));
  const impurity =
    /\b(await|async|setTimeout|setInterval|setImmediate|performance|Date|process)\b(?!')|Math\.random|'node:/;
  expect(files).not.toEqual([]);
  expect(files.filter((path) => impurity.test(codeOf(path)))).toEqual([]);
});
