// Automatic balancing, over hours of made-up time.
import { expect, test } from 'vitest';
import { Balancer } from '../../control-plane/slots/balancer.ts';
import type { GroupSpec } from '../../protocol/topology.ts';
import { Dice } from '../engine/dice.ts';
import { carriedOut, evenLayout, groupOf, MB, Scene, weightOf } from './layouts.ts';

const MINUTE = 60_000;
const STEP_MS = 3000;

/** Three shards of 100 slots. */
function watched(balance: GroupSpec['balance']) {
  const scene = new Scene(groupOf([[[0, 99]], [[100, 199]], [[200, 299]]], { balance }));
  const balancer = new Balancer();
  let now = 0;
  /** Gives the minutes at which a rebalancing began. */
  const run = (minutes: number, eachStep = (_minute: number) => {}) => {
    const begun: number[] = [];
    for (const end = now + minutes * MINUTE; now < end; now += STEP_MS) {
      eachStep(now / MINUTE);
      scene.surveys.advance(now);
      const change = balancer.plan(scene.group, scene, now);
      scene.answer();
      const { reassignment } = scene.group;
      if (reassignment?.cause === 'balance') scene.group = carriedOut(scene.group, reassignment.orders);
      if (change?.type !== 'place') continue;
      scene.group = { ...scene.group, ...change.set };
      begun.push(now / MINUTE);
    }
    return begun;
  };
  return { scene, run, skip: (minutes: number) => (now += minutes * MINUTE) };
}

const hotIn = (shard: number, hot: number, cold: number) => (slot: number) =>
  Math.floor(slot / 100) === shard ? hot : cold;

test.each([
  ['memory', MB],
  ['traffic', 100],
] as const)('lasting unevenness of %s is evened out once, after a minute', (by, unit) => {
  const { scene, run } = watched(by);
  scene[by] = hotIn(0, 2 * unit, unit);
  expect(run(1)).toEqual([]);
  expect(run(1)).toHaveLength(1);
  for (const { slots } of scene.group.shards) expect(Math.abs(weightOf(slots, scene[by]) / unit - 133)).toBeLessThan(7);
  expect(run(60)).toEqual([]);
});

test('time in which the group was not watched does not count', () => {
  const { scene, run, skip } = watched('memory');
  scene.memory = hotIn(0, 2 * MB, MB);
  run(0.5);
  skip(10);
  expect(run(1)).toEqual([]);
  expect(run(1)).toHaveLength(1);
});

test('the number of slots is kept even', () => {
  const { scene, run } = watched('slots');
  scene.group = carriedOut(scene.group, [{ to: 1, slots: [[0, 9]] }]);
  expect(run(30)).toHaveLength(1);
  expect(scene.group.shards.map(({ slots }) => weightOf(slots, () => 1))).toEqual([100, 100, 100]);
});

test.each([
  ['memory', 'small in proportion', hotIn(0, 12 * MB, 10 * MB)],
  ['memory', 'small in itself', hotIn(0, MB / 10, 0)],
  ['traffic', 'small in itself', hotIn(0, 10, 0)],
  ['traffic', 'from one slot', (slot: number) => (slot === 7 ? 50_000 : 30)],
] as const)('unevenness of %s that is %s is left alone', (by, _, weigh) => {
  const { scene, run } = watched(by);
  scene[by] = weigh;
  expect(run(20)).toEqual([]);
});

test('noise and short bursts move nothing', () => {
  const { scene, run } = watched('traffic');
  const dice = new Dice(1);
  const begun = run(300, (minute) => {
    const levels = [0, 1, 2].map((shard) => 70 + dice.below(60) + (shard === 0 && minute % 3 < 0.5 ? 500 : 0));
    scene.traffic = (slot) => levels[Math.floor(slot / 100)];
  });
  expect(begun).toEqual([]);
});

test('a load that keeps shifting is soon left alone, and is followed again once it stays', () => {
  const { scene, run } = watched('traffic');
  const heat = (shard: number) => {
    const hot = scene.group.shards[shard].slots;
    scene.traffic = (slot) => (hot.some(([first, last]) => slot >= first && slot <= last) ? 400 : 100);
  };
  // In each round one shard is hot for five minutes, and then all are idle for one.
  const begun = run(600, (minute) => {
    if (minute % 6 === 0) heat((minute / 6) % 3);
    if (minute % 6 === 5) scene.traffic = () => 0;
  });
  expect(begun.filter((minute) => minute < 120).length).toBeLessThanOrEqual(3);
  expect(begun.length).toBeLessThanOrEqual(7);
  for (const [index, minute] of begun.slice(1).entries()) expect(minute - begun[index]).toBeGreaterThan(5);
  heat(0);
  expect(run(20)).toHaveLength(1);
});

test.each<[string, (scene: Scene) => void]>([
  ['it is paused', (scene) => Object.assign(scene.group, { isPaused: true })],
  ['a replica is down', (scene) => scene.dead.add('1.1')],
  [
    'a replica is not in sync',
    ({ group: { shards } }) => Object.assign(shards[1], { inSync: shards[1].inSync.slice(0, 1) }),
  ],
  ['a shard is missing', ({ group }) => Object.assign(group.spec as GroupSpec, { shards: 4 })],
  ['other slots are moving', ({ group }) => Object.assign(group, { reassignment: { cause: 'operator', orders: [] } })],
  ['the slots would not fit', (scene) => scene.rooms.set('1.1', 20 * MB)],
])('nothing begins while %s', (_, hinder) => {
  const { scene, run } = watched('memory');
  scene.memory = hotIn(0, 2 * MB, MB);
  hinder(scene);
  expect(run(10)).toEqual([]);
});

test('no master is asked for its slots while the group is even, and none anything unless traffic is watched', () => {
  for (const balance of ['off', 'slots', 'memory', 'traffic'] as const) {
    const { scene, run } = watched(balance);
    scene.group = groupOf(evenLayout(3), { balance });
    run(2);
    expect(scene.questions.filter(({ bySlot }) => bySlot || balance !== 'traffic')).toEqual([]);
    expect(scene.questions.length).toBeLessThanOrEqual(3 * 20);
  }
});
