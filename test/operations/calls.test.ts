// An operator's calls, on real processes. The tests follow one group until it is deleted.
import { Value } from 'typebox/value';
import { beforeAll, expect, test } from 'vitest';
import { GroupView, PlanView, type SlotsView } from '../../protocol/rest.ts';
import { countSlots, includesSlot, type Slots } from '../../protocol/slot-ranges.ts';
import { PATIENT_MS, startGroup } from '../cluster/incidents.ts';
import type { Deployment } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { ask, info } from '../harness/servers.ts';
import { slotOfKey } from '../harness/slots.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { expectKeys, KEYS, writeKeys } from './keys.ts';

const lab = sharedLab();
let deployment: Deployment;
beforeAll(async () => {
  deployment = await startGroup(lab, 'sharded', { replicas: 0 });
  await writeKeys(deployment);
  // A sentinel that has heard of no keys yet commits a change to have them counted.
  await deployment.groupWhere(
    'the count of keys',
    ({ shards }) => shards.reduce((sum, { master }) => sum + (master?.keys ?? 0), 0) === KEYS.length,
  );
});

const call = <Body = GroupView>(method: string, path: string, body?: unknown) =>
  deployment.rest<Body>(method, `/groups/main${path}`, body);
const keysIn = (slots: number[][]) => KEYS.filter((key) => includesSlot(slots as Slots, slotOfKey(key)));

function layoutOf({ shards, spares }: Pick<GroupView, 'shards' | 'spares'>) {
  return {
    shards: shards.map(({ id, slots, master, replicas }) => [id, slots, master?.id, replicas.map((node) => node.id)]),
    spares: spares.map(({ id }) => id),
  };
}

async function unchangedBy<Result>(action: () => Promise<Result>): Promise<Result> {
  const { version } = await deployment.topology();
  const result = await action();
  expect((await deployment.topology()).version).toBe(version);
  return result;
}

async function expectRefusal(status: number, detail: RegExp, method: string, path: string, body?: unknown) {
  const response = await unchangedBy(() => deployment.request(method, `/groups/main${path}`, body));
  expect(await response.json()).toMatchObject({ status, detail: expect.stringMatching(detail) });
}

/** A dry run, which must change nothing, and then the real one, which must end as planned. */
async function asPlanned(method: string, path: string, body?: unknown): Promise<PlanView> {
  const plan = await unchangedBy(() => call<PlanView>(method, `${path}?dryRun=true`, body));
  expect(Value.Errors(PlanView, plan)).toEqual([]);
  expect(plan).toMatchObject({ waitingFor: [], complete: true });
  expect(Value.Errors(GroupView, await call(method, path, body))).toEqual([]);
  expect(layoutOf(await deployment.healthy())).toEqual(layoutOf(plan));
  return plan;
}

test.each<[string, string, unknown, number, RegExp]>([
  ['POST', '/pause?dryrun=true', undefined, 400, /: dryrun/],
  ['POST', '/pause?dryRun=yes', undefined, 400, /true, false/],
  ['POST', '/pause', { dryRun: true }, 400, /: dryRun/],
  ['DELETE', '?confirm=main', { dryRun: true }, 400, /: dryRun/],
  ['DELETE', '?confirm=main&dry-run=true', undefined, 400, /: dry-run/],
  ['DELETE', '?confirm=true', undefined, 400, /the group's name/],
  ['DELETE', '', undefined, 409, /has \d+ keys.*confirm=main/],
  ['POST', '/moves', { slots: [], to: 1 }, 400, /fewer than 1/],
  ['POST', '/moves', { slots: [16384], to: 1 }, 400, /<= 16383/],
  ['POST', '/moves', { slots: [[9, 3]], to: 1 }, 400, /ends before it begins/],
  ['POST', '/moves', { slots: [1], to: 7 }, 404, /lists the shards/],
  ['POST', '/rebalance', { by: 'luck' }, 400, /slots, memory, traffic/],
  ['POST', '/drain', {}, 400, /either "node" or "host"/],
  ['POST', '/drain', { host: 'elsewhere' }, 404, /lists the nodes/],
  ['POST', '/drain', { host: '127.0.0.1' }, 409, /2 more empty nodes are needed/],
  ['POST', '/drain?dryRun=true', { host: '127.0.0.1' }, 409, /2 more empty nodes are needed/],
  ['POST', '/shards/0/abandon', undefined, 409, /has a master/],
  ['GET', '/slots?order=keys', undefined, 400, /: order/],
])('%s %s with %j is a %i, and changes nothing', async (method, path, body, status, detail) => {
  await expectRefusal(status, detail, method, path, body);
});

test('a call that has no dry run refuses one', async () => {
  const response = await deployment.request('POST', '/recovery/rebuild?dryRun=true', { force: true });
  expect(await response.json()).toMatchObject({ status: 400, detail: expect.stringContaining('dryRun') });
});

test('a declaration that cannot be met is accepted, and says what is missing', async () => {
  const waitingFor = expect.arrayContaining(['1 more empty node is needed, started with --group main.']);
  expect(await call('PUT', '?dryRun=true', { kind: 'sharded', shards: 3 })).toMatchObject({ moves: [], waitingFor });
  expect(await deployment.declare({ shards: 3 })).toMatchObject({ status: 'rebalancing', waitingFor });
  await deployment.declare({ shards: 2 });
  expect((await deployment.healthy()).risks).toEqual([expect.stringContaining('Losing host 127.0.0.1')]);
});

test('growing does what its dry run says', async () => {
  await deployment.addSpares(1);
  const { steps, moves } = await asPlanned('PUT', '', { kind: 'sharded', shards: 3 });
  expect(steps).toContainEqual(expect.stringMatching(/^moving \d+ slots from shard 1 to shard 2$/));
  expect(countSlots(moves.flatMap(({ slots }) => slots) as Slots)).toBe(5461);
  for (const { slots, keys, bytes } of moves) {
    expect(keys).toBe(keysIn(slots).length);
    expect(bytes).toBeGreaterThan(1000 * keys);
  }
  await expectKeys(deployment);
});

test("the slots' statistics add up, and can be ranked", async () => {
  const { shards } = await deployment.group();
  const all = await call<SlotsView>('GET', '/slots');
  expect(all).toMatchObject({
    unanswered: [],
    shards: shards.map(({ id, slots }) => ({ id, keys: keysIn(slots).length })),
  });
  const top = await call<SlotsView>('GET', '/slots?orderBy=keys&limit=1');
  expect(top.slots).toMatchObject([{ keys: Math.max(...all.slots.map(({ keys }) => keys)) }]);
});

test('dry runs and reads of slots that come at once are each answered', async () => {
  const numbers = Array.from({ length: 8 }, (_, slot) => slot);
  const [plans, views] = await Promise.all([
    Promise.all(numbers.map((slot) => call<PlanView>('POST', '/moves?dryRun=true', { slots: [slot], to: 1 }))),
    Promise.all(numbers.map((limit) => call<SlotsView>('GET', `/slots?limit=${limit}`))),
  ]);
  expect(plans.map(({ moves }) => moves[0].slots)).toEqual(numbers.map((slot) => [[slot, slot]]));
  expect(views.map(({ slots }) => slots.length)).toEqual(numbers);
});

test('a move shows its progress, keeps another out, and can be cancelled', async () => {
  const before = await deployment.declare({ moveBytesPerSecond: 2000 });
  const request = { slots: before.shards[0].slots, to: 1 };
  const reassignment = { cause: 'operator', slots: countSlots(request.slots as Slots), movedSlots: 0 };
  expect(await call('POST', '/moves', request)).toMatchObject({ status: 'rebalancing', reassignment });
  const { moves } = await deployment.groupWhere('progress', (group) => group.moves[0]?.sentKeys > 0);
  expect(moves).toMatchObject([{ from: 0, to: 1, stage: 'copying', keys: keysIn(request.slots).length }]);
  await expectRefusal(409, /reassigned already/, 'POST', '/rebalance');
  expect(await call('DELETE', '/moves')).toMatchObject({ reassignment: null, moves: [], paused: false });
  expect(layoutOf(await deployment.declare({ moveBytesPerSecond: 0 }))).toEqual(layoutOf(before));
  await expectKeys(deployment);
});

test('a move to a shard without the memory for it is refused', async () => {
  const { shards } = await deployment.healthy();
  const target = deployment.serverOf(shards[1].master);
  await ask(lab, target, 'CONFIG', 'SET', 'maxmemory', (await info(lab, target)).used_memory);
  const request = { slots: shards[0].slots, to: 1 };
  await until(
    'the limit to be heard',
    async () => !(await deployment.request('POST', '/groups/main/moves?dryRun=true', request)).ok,
  );
  await expectRefusal(409, /shard 1, which lacks .* of memory/, 'POST', '/moves', request);
  await ask(lab, target, 'CONFIG', 'SET', 'maxmemory', 0);
  await until('the room to be heard', () => call('POST', '/moves?dryRun=true', request));
});

test('named slots move, and a rebalance evens the shards out again', async () => {
  await asPlanned('POST', '/moves', { slots: [[0, 3000], 3002], to: 1 });
  expect((await asPlanned('POST', '/rebalance', { by: 'memory' })).moves).not.toEqual([]);
  for (const { slots } of (await deployment.group()).shards)
    expect(Math.abs(keysIn(slots).length - KEYS.length / 3)).toBeLessThan(25);
  const { shards } = await asPlanned('POST', '/rebalance');
  expect(shards.map(({ slots }) => countSlots(slots as Slots)).sort()).toEqual([5461, 5461, 5462]);
  await expectKeys(deployment);
});

test('a pause holds a declaration back until it ends', async () => {
  expect(await call('POST', '/pause')).toMatchObject({ paused: true });
  const waitingFor = expect.arrayContaining([expect.stringContaining('POST /v1/groups/main/resume')]);
  expect(await deployment.declare({ shards: 2 })).toMatchObject({
    status: 'rebalancing',
    reassignment: null,
    waitingFor,
  });
  expect(await asPlanned('POST', '/resume')).toMatchObject({ shards: [{}, {}], spares: [{ keys: 0 }] });
  await expectKeys(deployment);
});

test('a node is drained, stopped and forgotten', async () => {
  const { master } = (await deployment.healthy()).shards[0];
  const node = master?.id;
  await expectRefusal(409, /Drain it with/, 'DELETE', `/nodes/${node}`);
  await until('the spare to be usable', () => call('POST', '/drain?dryRun=true', { node }));
  expect((await asPlanned('POST', '/drain', { node })).spares).toMatchObject([{ id: node, draining: true }]);
  expect((await call('POST', '/undrain', { node })).spares).toMatchObject([{ draining: false }]);
  await deployment.serverOf(master).program.end();
  await deployment.groupWhere('its end', ({ spares }) => spares[0].health === 'dead');
  expect((await asPlanned('DELETE', `/nodes/${node}`)).spares).toEqual([]);
  await expectKeys(deployment);
});

test('a shard with no node takes part in no move, and can be abandoned', async () => {
  const [kept, lost] = (await deployment.healthy()).shards;
  await deployment.serverOf(lost.master).program.end();
  await deployment.groupWhere('the loss', ({ status }) => status === 'down');
  await expectRefusal(409, /which has no master/, 'POST', '/moves', { slots: lost.slots, to: kept.id });
  await expectRefusal(409, /which has no master/, 'POST', '/moves', { slots: kept.slots, to: lost.id });
  await expectRefusal(409, /may have keys/, 'DELETE', '');
  const plan = await call<PlanView>('POST', `/shards/${lost.id}/abandon?dryRun=true`);
  expect(plan.moves).toEqual([{ from: lost.id, to: kept.id, slots: lost.slots, keys: 0, bytes: 0 }]);
  await call('POST', `/shards/${lost.id}/abandon`);
  await deployment.groupWhere('one shard', ({ shards }) => shards.length === 1);
  await deployment.declare({ shards: 1 });
  await expectKeys(deployment, keysIn(kept.slots));
});

test('a deleted group leaves empty spares, which can serve its name as another kind', async () => {
  const { master } = await deployment.roles();
  const plan = await unchangedBy(() => call<PlanView>('DELETE', '?confirm=main&dryRun=true'));
  expect(plan).toMatchObject({ shards: [], steps: [expect.stringMatching(/has \d+ keys, is deleted/)] });
  expect((await call('DELETE', '?confirm=main')).spares.map(({ port }) => port)).toContain(master.port);
  expect((await deployment.topology()).groups).toEqual([]);

  await call('PUT', '', { kind: 'replicated', replicas: 0, downAfterMs: PATIENT_MS });
  await deployment.healthy();
  expect(await ask(lab, master, 'DBSIZE')).toBe(0);
  await ask(lab, master, 'MSET', 'any', '1', 'slots', '2');
  await expect(call('DELETE', '')).rejects.toThrow(/409.*has 2 keys/);
  await ask(lab, master, 'FLUSHALL');
  await until('a deletion with no confirmation', () => call('DELETE', ''));
});
