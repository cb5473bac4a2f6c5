// Statuses, forecasts and refusals, on a group in memory.
import { expect, test } from 'vitest';
import { planDeclaration } from '../../control-plane/actions/declaration.ts';
import { planDeletion } from '../../control-plane/actions/deletion.ts';
import { isDrained, planDraining } from '../../control-plane/actions/nodes.ts';
import { planAbandonment } from '../../control-plane/actions/shards.ts';
import { planCancel, planMove } from '../../control-plane/actions/slots.ts';
import { Forecast } from '../../control-plane/placement/forecast.ts';
import { isDeleted } from '../../control-plane/requests.ts';
import { misfitOf } from '../../control-plane/slots/room.ts';
import { statusOf } from '../../control-plane/status.ts';
import { applyChange, EMPTY_TOPOLOGY } from '../../control-plane/topology/changes.ts';
import { sealed, withFate } from '../../control-plane/topology/shard-steps.ts';
import { planView } from '../../control-plane/views.ts';
import { countSlots } from '../../protocol/slot-ranges.ts';
import { blankGroup } from '../../protocol/topology.ts';

const EMPTY = {
  keys: 0,
  usedBytes: 0,
  roomBytes: 1e9,
  position: null,
  logError: null,
  leaving: false,
  wantsInSync: null,
  resting: [],
  moves: [],
};

/** Every live node has confirmed the group as it is. */
function evidenceFor(group, dead = []) {
  const healthOf = ({ id }) => (dead.includes(id) ? 'dead' : 'up');
  const reportOf = ({ id }) => (dead.includes(id) ? undefined : { ...EMPTY, groupVersion: group.version });
  return { healthOf, reportOf, downForMs: () => 0, unchangedForMs: () => 0 };
}

const topologyOf = (group) => ({ ...EMPTY_TOPOLOGY, version: group.version, groups: [group] });
const changed = (group, change) => applyChange(topologyOf(group), change).groups[0];
const declaring = (group, fields) => planDeclaration(topologyOf(group), 'main', { kind: 'sharded', ...fields });

function foreseen(group, change) {
  const forecast = new Forecast(group, change, evidenceFor(group), []);
  while (forecast.advance());
  return forecast;
}

/** Three shards of two nodes, and spares, on four hosts. */
function formed(spareCount) {
  const nodes = Array.from({ length: 6 + spareCount }, (_, port) => {
    const host = `host-${port % 4}`;
    return {
      id: `node-${port}`,
      incarnation: `run-${port}`,
      group: 'main',
      host,
      machine: host,
      port,
      zone: null,
      priority: 100,
      remote: false,
    };
  });
  const blank = { ...blankGroup('main'), version: 1, nodes };
  return foreseen(blank, declaring(blank, { shards: 3, replicas: 1 })).group;
}

test.each([
  [{ shards: 4 }, 4096],
  [{ shards: 2 }, 5461],
  [{ replicas: 0 }, 0],
  [{ replicas: 2 }, 0],
  [{ shards: 9, replicas: 0 }, 10_921],
])('declaring %j is never healthy before its work is done, and moves %i slots', (fields, slotCount) => {
  const group = formed(3);
  expect(statusOf(group, evidenceFor(group)).status).toBe('healthy');
  const forecast = new Forecast(group, declaring(group, fields), evidenceFor(group), []);
  const unfinished = [];
  do unfinished.push([forecast.steps.length, statusOf(forecast.group, evidenceFor(forecast.group)).status]);
  while (forecast.advance());
  expect(unfinished[0][1]).not.toBe('healthy');
  expect(unfinished.filter(([stepCount, status]) => stepCount < forecast.steps.length && status === 'healthy')).toEqual(
    [],
  );
  const plan = planView(forecast);
  expect(plan).toMatchObject({ waitingFor: [], complete: true });
  expect(plan.shards.map(({ replicas }) => replicas.length)).toEqual(
    Array(fields.shards ?? 3).fill(fields.replicas ?? 1),
  );
  expect(countSlots(plan.moves.flatMap(({ slots }) => slots))).toBe(slotCount);
});

test('a node that fails during planned work makes the group degraded, and a setback is told', () => {
  const group = changed(formed(0), planMove(formed(0), { slots: [0], to: 1 }));
  const knowledge = { ...evidenceFor(group), setbackOf: () => 'gave up moving' };
  expect(statusOf(group, knowledge)).toMatchObject({
    status: 'rebalancing',
    waitingFor: expect.arrayContaining([expect.stringContaining('gave up moving')]),
  });
  expect(statusOf(group, evidenceFor(group, [group.shards[2].nodes[1]])).status).toBe('degraded');
});

test('a shard that refuses writes makes the group degraded, even during planned work', () => {
  const moving = changed(formed(0), planMove(formed(0), { slots: [0], to: 1 }));
  const group = changed(moving, declaring(moving, { replicas: 2, minInSync: 3 }));
  expect(statusOf(group, evidenceFor(group)).status).toBe('degraded');
});

test('a group that is deleted before it forms stops counting toward the limit, unless a node still asks for it', () => {
  const [node] = formed(0).nodes;
  const isGone = (nodes, dead) => {
    const blank = { ...blankGroup('main'), version: 1, nodes };
    const group = changed(blank, declaring(blank, {}));
    return isDeleted(changed(group, planDeletion(group, undefined, evidenceFor(group, dead))));
  };
  expect([isGone([], []), isGone([node], [node.id]), isGone([node], [])]).toEqual([true, true, false]);
});

test('a full shard can take slots after it has given some, but full shards cannot swap', () => {
  const group = formed(0);
  const reportOf = ({ id }) => ({
    ...EMPTY,
    keys: 1,
    usedBytes: 9e6,
    roomBytes: group.shards[2].nodes.includes(id) ? 1e9 : 1e6,
  });
  const order = (from, to, count) => {
    const [[first]] = group.shards[from].slots;
    return { to, slots: [[first, first + count - 1]] };
  };
  const misfit = (...orders) => misfitOf(group, orders, { ...evidenceFor(group), reportOf }, []);
  expect(misfit(order(0, 1, 100), order(1, 2, 200))).toBeUndefined();
  expect(misfit(order(0, 1, 100), order(1, 0, 100))).toMatch(/Shard 1 lacks/);
});

test('a host can be drained only with a spare elsewhere for each of its nodes', () => {
  const choice = { host: 'host-0' };
  const isMet = (group) => isDrained(foreseen(group, planDraining(group, choice, true)).group, choice);
  expect([0, 4].map(formed).map(isMet)).toEqual([false, true]);
});

test.each([
  ['operator', { reassignment: null, isPaused: false }],
  ['balance', { reassignment: null, isPaused: true }],
  ['declaration', { reassignment: { cause: 'declaration' }, isPaused: true }],
])('cancelling what has the cause %s leaves %j', (cause, outcome) => {
  const moving = changed(formed(0), planMove(formed(0), { slots: [0], to: 1 }));
  const group = { ...moving, reassignment: { ...moving.reassignment, cause } };
  const after = changed(group, planCancel(group));
  expect(after).toMatchObject(outcome);
  expect(foreseen(after, undefined).transfers).toEqual([]);
});

test('slots go to no retiring shard, and no shard is abandoned that has a live node or is the last', () => {
  const group = formed(0);
  const [first, ...others] = group.shards;
  const retiring = { ...group, shards: [withFate(first, 'retiring'), ...others] };
  expect(() => planMove(retiring, { slots: [16383], to: 0 })).toThrow('is retiring');
  const down = sealed(first);
  const abandon = (shards, dead) => () => planAbandonment({ ...group, shards }, down, evidenceFor(group, dead));
  expect(abandon([down, ...others], [first.master])).toThrow('is running');
  expect(abandon([down], first.nodes)).toThrow('No other shard');
  expect(abandon([down, ...others], first.nodes)).not.toThrow();
});
