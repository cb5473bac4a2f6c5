// Rebuilding a group from its nodes' copies, and what a node stores for that.

import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { planDeclaration } from '../../control-plane/actions/declaration.ts';
import { MAX_DELETED_GROUPS, planPurges } from '../../control-plane/actions/deletion.ts';
import { relationOf } from '../../control-plane/links/relation.ts';
import { applyRecoveryStep, planClaim, type ReplicatedState } from '../../control-plane/recovery/custody.ts';
import { rebuildingsOf, rebuilt, type Witness } from '../../control-plane/recovery/rebuilding.ts';
import { RollbackWatch } from '../../control-plane/recovery/rollback.ts';
import { MAX_GROUPS } from '../../control-plane/requests.ts';
import { applyChange, EMPTY_TOPOLOGY } from '../../control-plane/topology/changes.ts';
import { newShard, sealed, withAwaitsSecond, withSlots } from '../../control-plane/topology/shard-steps.ts';
import { ALLEGIANCE_FILE, Allegiance } from '../../node/replication/allegiance.ts';
import { blankGroup, type Group, includesMember, type NodeRecord } from '../../protocol/topology.ts';
import { newDirectory } from './sentinels.ts';

const [a, b, c] = [...'abc'].map((id, port): NodeRecord => {
  return {
    id,
    incarnation: `${id}1`,
    group: 'main',
    host: 'host',
    machine: 'host',
    port,
    zone: null,
    priority: 100,
    remote: false,
  };
});
const FIRST = { deployment: 'ours', lineage: 'ours', generation: 0 };
const SECOND = { deployment: 'ours', lineage: 'second', generation: 5 };

function groupOf(version: number, nodes: NodeRecord[]): Group {
  return { ...blankGroup('main'), version, nodes, shards: [newShard(blankGroup('main'), 0, [[0, 16383]], nodes)] };
}

function claimed(groups: Group[]): ReplicatedState {
  const state = { topology: { ...EMPTY_TOPOLOGY, groups }, custody: null };
  return applyRecoveryStep(state, planClaim(null, 'ours', 0, 5)) as ReplicatedState;
}

const holds = (node: NodeRecord, group: Group, epoch = 1): Witness => ({ node, holding: { group, epoch } });

test('a newer copy brings in nodes that the survivor has never heard of', () => {
  const old = groupOf(1, [a, b]);
  const missing = (witnesses: Witness[]) => rebuildingsOf(claimed([old]), witnesses)[0].missing;
  expect(missing([])).toEqual([a, b]);
  expect(missing([holds(a, old)])).toEqual([b]);
  expect(missing([holds(a, old), holds(b, groupOf(2, [b, c]))])).toEqual([c]);
});

test('a rebuilt shard is sealed past every epoch and version, trusts no run, and is committed once', () => {
  const state = claimed([]);
  const copy = groupOf(7_000_000, [a, b, { ...c, remote: true }]);
  const [rebuilding] = rebuildingsOf(state, [holds(a, copy), holds(b, copy, 5000)]);
  expect(rebuilt(rebuilding, [])).toBeUndefined();
  const step = { type: 'rebuilt', generation: 5, group: rebuilt(rebuilding, [c.id]) as Group } as const;
  const after = applyRecoveryStep(state, step) as ReplicatedState;
  const [{ version, shards }] = after.topology.groups;
  expect([version > copy.version, shards[0].epoch > 5000, shards[0].master]).toEqual([true, true, null]);
  expect(shards[0].inSync.map(({ id }) => id)).toEqual(['a', 'b']);
  expect([a, b].filter((node) => includesMember(shards[0].inSync, node))).toEqual([]);
  expect([applyRecoveryStep(after, step), applyRecoveryStep(state, { ...step, generation: 4 })]).toEqual([
    undefined,
    undefined,
  ]);
});

function deleted(version: number, name = 'main'): Group {
  return {
    ...blankGroup(name),
    version,
    nodes: [a, b],
    retiredEpoch: 1,
    released: [a, b].map(({ id }) => ({ id, version })),
  };
}

test('the newest copy says who has the slots, and neither retired nor abandoned shards are waited for', () => {
  const [source, target, lost] = [a, b, c].map((node, id) =>
    newShard(blankGroup('main'), id, id === 0 ? [[0, 16383]] : [], [node]),
  );
  const move = { id: 'move', from: 0, to: 1, fromEpoch: 1, toEpoch: 1, slots: source.slots };
  const before = { ...groupOf(5, [a, b, c]), shards: [source, target, lost], moves: [move] };
  const shards = [
    { ...target, slots: source.slots },
    { ...lost, fate: 'abandoned' as const },
  ];
  const after = { ...before, version: 6, shards, moves: [], released: [{ id: a.id, version: 6 }] };
  expect(rebuildingsOf(claimed([before]), [holds(a, before)])[0].missing).toEqual([b, c]);
  const group = rebuilt(rebuildingsOf(claimed([before]), [holds(b, after)])[0], []);
  expect(group).toMatchObject({
    shards: [{ id: 1, slots: source.slots }, { fate: 'abandoned' }],
    nodes: [a, b, c],
    released: after.released,
  });
});

test.each([
  ['a fresh quorum', []],
  ['a quorum that missed it', [groupOf(1, [a, b])]],
])('a deletion that one node knows of outlasts a rebuild by %s', (_name, groups) => {
  const state = claimed(groups);
  const witnesses = [holds(a, groupOf(1, [a, b])), holds(b, deleted(2))];
  const step = {
    type: 'rebuilt',
    generation: 5,
    group: rebuilt(rebuildingsOf(state, witnesses)[0], []) as Group,
  } as const;
  const after = applyRecoveryStep(state, step) as ReplicatedState;
  expect(after.topology.groups).toMatchObject([{ spec: null, shards: [], released: deleted(2).released }]);
  expect([rebuildingsOf(after, witnesses), applyRecoveryStep(after, step)]).toEqual([[], undefined]);
});

test('a record of a deletion yields to a copy of the group as it was formed again, and to no older one', () => {
  const state = claimed([deleted(2)]);
  const again = { ...groupOf(3, [b]), retiredEpoch: 1, shards: [newShard(deleted(2), 0, [[0, 16383]], [b])] };
  expect(rebuildingsOf(state, [holds(a, groupOf(1, [a, b]))])).toEqual([]);
  expect(rebuildingsOf(state, [holds(a, groupOf(1, [a, b])), holds(b, again)])).toMatchObject([
    { basis: again, missing: [] },
  ]);
});

test('deleted groups leave room for others, and the oldest are dropped without a stale node causing a rebuild', () => {
  const groups = Array.from({ length: Math.max(MAX_GROUPS, MAX_DELETED_GROUPS) }, (_, index) =>
    deleted(10 + index, `other-${index}`),
  );
  const full = { ...EMPTY_TOPOLOGY, version: 5000, groups: [deleted(2), ...groups] };
  expect(planDeclaration(full, 'new', { kind: 'sharded' })).toBeDefined();
  expect(planPurges(full, { healthOf: () => 'up' })).toEqual([]);
  const purges = planPurges(full, { healthOf: () => 'dead' });
  expect(purges).toMatchObject([{ group: 'main' }]);

  const state = { ...claimed([]), topology: applyChange(full, purges[0]) };
  const suspicionAt = (seenVersion: number) =>
    new RollbackWatch(false, state).judge(
      state,
      [{ node: a, report: { seenVersion, seenGeneration: 5 } }],
      () => () => true,
    );
  expect([rebuildingsOf(state, [holds(a, groupOf(1, [a]))]), suspicionAt(1)]).toEqual([[], 'none']);
  expect([rebuildingsOf(state, [holds(a, groupOf(3, [a]))]).length, suspicionAt(3)]).toEqual([1, 'unconfirmed']);
});

test('a claim outranks what nodes obey, whatever the clock says', () => {
  expect(planClaim(null, 'ours', 900, 5)).toMatchObject({ generation: 901 });
});

test('a sentinel tells its own nodes from foreign, unclaimed and lost ones', () => {
  const theirs = [SECOND, null, FIRST, { ...FIRST, deployment: 'other' }, { ...SECOND, generation: 6 }];
  expect(theirs.map((reign) => relationOf(SECOND, reign))).toEqual(['ours', 'ours', 'unclaimed', 'foreign', 'ahead']);
  expect(relationOf(FIRST, SECOND)).toBe('successor');
});

test("a node stores a change of its shard's nodes at once, and writes nothing for a failover", () => {
  const dir = newDirectory();
  const storedVersion = () => JSON.parse(readFileSync(join(dir, ALLEGIANCE_FILE), 'utf8')).copy.group.version;
  const allegiance = new Allegiance(dir, a, null, expect.unreachable);
  const group = groupOf(1, [a, b]);
  allegiance.noteGroup(FIRST, group);
  allegiance.noteGroup(FIRST, { ...group, version: 2, shards: group.shards.map(sealed) });
  allegiance.tidy();
  expect(storedVersion()).toBe(1);
  allegiance.noteGroup(FIRST, groupOf(3, [a, b, c]));
  expect(storedVersion()).toBe(3);
});

test('a pledge outlives a restart, and is not made unless it is stored', () => {
  const dir = newDirectory();
  const group = groupOf(3, [a, b]);
  const before = new Allegiance(dir, a, null, expect.unreachable);
  before.noteGroup(FIRST, group);
  before.pledge(SECOND);
  const after = new Allegiance(dir, a, 'ours', expect.unreachable);
  expect(after.holding(1)).toEqual({ group, epoch: 1 });
  expect([FIRST, SECOND].map((reign) => after.accepts(reign, groupOf(9, [a])))).toEqual([false, true]);
  expect([after.accepts(SECOND, groupOf(2, [a])), after.isOutranked(FIRST)]).toEqual([false, false]);
  mkdirSync(join(dir, `${ALLEGIANCE_FILE}.tmp`));
  expect(() => after.pledge({ ...SECOND, generation: 6 })).toThrow('EISDIR');
  expect(after.reign).toEqual(SECOND);
});

test('a change of slots outlasts the process at once, and takes the place of the file once it is synced', async () => {
  const dir = newDirectory();
  const before = new Allegiance(dir, a, null, expect.unreachable);
  const group = groupOf(1, [a, b]);
  const withLastSlot = (last: number) => ({
    ...group,
    version: last,
    shards: [withSlots(group.shards[0], [[0, last]])],
  });
  before.noteGroup(FIRST, group);
  for (const last of [2, 3]) before.noteGroup(FIRST, withLastSlot(last));
  expect(before.knowsSlotsDurably).toBe(false);

  const crashed = newDirectory();
  cpSync(dir, crashed, { recursive: true });
  writeFileSync(join(crashed, `${ALLEGIANCE_FILE}.next-9`), '{"torn');
  expect(new Allegiance(crashed, a, 'ours', expect.unreachable).seen.seenVersion).toBe(3);

  await vi.waitUntil(() => before.knowsSlotsDurably, 30_000);
  for (const each of [dir, crashed]) {
    expect(readdirSync(each)).toEqual([ALLEGIANCE_FILE]);
    expect(JSON.parse(readFileSync(join(each, ALLEGIANCE_FILE), 'utf8')).copy.group.version).toBe(3);
  }
});

test('a node that begins to sync each write first syncs a change of slots that is still on its way', () => {
  const allegiance = new Allegiance(newDirectory(), a, null, expect.unreachable);
  const group = groupOf(1, [a, b]);
  const shards = [withSlots(group.shards[0], [[0, 9]])];
  allegiance.noteGroup(FIRST, group);
  allegiance.noteGroup(FIRST, { ...group, version: 2, shards });
  allegiance.noteGroup(FIRST, { ...group, version: 3, shards }, true);
  expect(allegiance.knowsSlotsDurably).toBe(true);
});

test('a rebuild does not let a shard off a minimum that it has met', async () => {
  const dir = newDirectory();
  const allegiance = new Allegiance(dir, a, null, expect.unreachable);
  const group = groupOf(2, [a, b]);
  allegiance.noteGroup(FIRST, { ...group, version: 1, shards: [withAwaitsSecond(group.shards[0], true)] });
  allegiance.noteGroup(FIRST, group);
  allegiance.tidy();
  await vi.waitUntil(() => allegiance.knowsSlotsDurably, 30_000);
  expect(JSON.parse(readFileSync(join(dir, ALLEGIANCE_FILE), 'utf8')).copy.group).toEqual(group);
});
