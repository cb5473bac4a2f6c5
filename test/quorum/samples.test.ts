// Files that an earlier run wrote, in each format, must open; a newer format must be refused by name.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { QuorumDirectory } from '../../control-plane/quorum/directory.ts';
import { readStore } from '../../control-plane/raft/store.ts';
import { ALLEGIANCE_FILE, Allegiance } from '../../node/replication/allegiance.ts';
import { Deployment } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { testLab } from '../harness/test-lab.ts';
import { newDirectory } from './sentinels.ts';

function copyOfSample(dir = newDirectory()): string {
  cpSync(new URL('samples/format-1', import.meta.url), dir, { recursive: true });
  return dir;
}

function openAllegiance(dir: string): Allegiance {
  const { reign, copy } = JSON.parse(readFileSync(join(dir, ALLEGIANCE_FILE), 'utf8'));
  return new Allegiance(dir, copy.group.nodes[0], reign.deployment, expect.unreachable);
}

test("a sentinel's stored snapshot and the entries after it open", async () => {
  const lab = testLab();
  const dir = copyOfSample(lab.folder());
  expect(readStore(join(dir, 'raft.log')).writes[0].snapshot?.state).toContain('"main"');
  const deployment = await Deployment.empty(lab, { sentinels: 0 });
  const sentinel = await deployment.launchSentinel(dir);
  const { groups } = await until('an answer', async () => {
    const view = await deployment.topology(sentinel);
    return !view.stale && view;
  });
  expect(groups).toMatchObject([
    { name: 'main', shards: [{ id: 0 }, { id: 1 }], reassignment: { cause: 'declaration', slots: 8192 } },
    { name: 'later', declared: { shards: 2 } },
  ]);
});

test("a node's stored sentinels and group open", () => {
  const allegiance = openAllegiance(copyOfSample());
  allegiance.pledge({ deployment: allegiance.reign?.deployment ?? '', lineage: 'next', generation: 1 });
  expect([allegiance.roster?.sentinels.length, allegiance.holding(1)?.group?.name]).toEqual([1, 'main']);
});

test.each([
  ['sentinel.json', (dir: string) => new QuorumDirectory(dir)],
  [ALLEGIANCE_FILE, openAllegiance],
])('a newer %s is refused by name', (name, open) => {
  const dir = copyOfSample();
  const path = join(dir, name);
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), format: 2 }));
  expect(() => open(dir)).toThrow(`${path} is in format 2, and this Picket reads format 1`);
});
