// Cutting orders into moves that fit, by what surveys say of the slots.
import { expect, test } from 'vitest';
import { nextMoves } from '../../control-plane/slots/steps.ts';
import { handedOver, reassignmentOf } from '../../control-plane/topology/move-steps.ts';
import { decodeLoads, encodeLoads } from '../../protocol/slot-loads.ts';
import type { Slots } from '../../protocol/slot-ranges.ts';
import { type BySlot, groupOf, loadsOf, MB, Scene } from './layouts.ts';

/** Shards 0 and 1 have 100 slots each, and these are to go to shard 2. */
function ordered(slots: Slots, memory: BySlot) {
  const group = groupOf([[[0, 99]], [[100, 199]], []]);
  const scene = new Scene({ ...group, reassignment: reassignmentOf('declaration', [{ to: 2, slots }]) });
  scene.memory = memory;
  return scene;
}

function next(scene: Scene) {
  for (let round = 0; round < 2; round++) {
    nextMoves(scene.group, scene);
    scene.answer();
  }
  const { moves, obstacles } = nextMoves(scene.group, scene);
  return { moves: moves.map(({ slots }) => slots), obstacles };
}

test('a small shard gives its slots at once, unasked', () => {
  const scene = ordered([[0, 49]], () => MB);
  expect(next(scene)).toEqual({ moves: [[[0, 49]]], obstacles: [] });
  expect(scene.questions).toEqual([]);
});

test('parts are cut by the real sizes, and a huge slot goes alone', () => {
  expect(next(ordered([[0, 89]], (slot) => (slot < 10 ? 40 * MB : 0))).moves).toEqual([[[0, 4]]]);
  expect(next(ordered([[0, 89]], (slot) => (slot === 0 ? 900 * MB : MB))).moves).toEqual([[[0, 0]]]);
  expect(next(ordered([[0, 89]], (slot) => (slot === 9 ? 900 * MB : MB))).moves).toEqual([[[0, 8]]]);
});

test('a source that does not answer is waited for briefly, and then its slots count as equal', () => {
  const scene = ordered([[0, 89]], (slot) => (slot < 10 ? 40 * MB : 0));
  expect(nextMoves(scene.group, scene)).toEqual({ moves: [], obstacles: [] });
  scene.surveys.advance(1000);
  expect(nextMoves(scene.group, scene).moves.map(({ slots }) => slots)).toEqual([[[0, 44]]]);
});

test('as much goes as fits in the fullest live node, less its reserve, and from one source at a time', () => {
  const scene = ordered([[50, 149]], () => MB);
  scene.rooms.set('2.1', 50 * MB);
  expect(next(scene)).toEqual({ moves: [[[50, 94]]], obstacles: [] });
  scene.dead.add('2.1');
  expect(next(scene).moves).toEqual([[[50, 99]]]);
});

test('a slot that does not fit waits, and the obstacle says what is missing where', () => {
  const scene = ordered([[5, 5]], (slot) => (slot === 5 ? 60 * MB : 0));
  scene.rooms.set('2.0', 50 * MB);
  const obstacle = /^Slots wait for shard 2, which lacks 15 MB of memory on host:7020 .* raise that node's maxmemory/;
  expect(next(scene)).toEqual({ moves: [], obstacles: [expect.stringMatching(obstacle)] });
  scene.rooms.set('2.0', 70 * MB);
  expect(next(scene)).toEqual({ moves: [[[5, 5]]], obstacles: [] });
});

test("a shard's last slot goes by itself, after a lull", () => {
  const scene = ordered([[0, 99]], () => 1);
  expect(next(scene).moves).toEqual([[[0, 98]]]);
  scene.group = handedOver(scene.group, { from: 0, to: 2, slots: [[0, 98]] });
  expect(next(scene)).toEqual({ moves: [], obstacles: [] });
  scene.unchangedForMs = () => 500;
  expect(next(scene).moves).toEqual([[[99, 99]]]);
});

test("while the group is paused, only an abandoned shard's slots go, and they need no room", () => {
  const scene = ordered([[80, 149]], () => MB);
  const { shards } = scene.group;
  scene.group = {
    ...scene.group,
    isPaused: true,
    shards: shards.with(1, { ...shards[1], master: null, fate: 'abandoned' }),
  };
  expect(next(scene)).toEqual({ moves: [[[100, 149]]], obstacles: [] });
  scene.rooms.set('2.0', 0);
  expect(next(scene)).toEqual({ moves: [[[100, 149]]], obstacles: [] });
});

test("an abandoned shard's slots do not wait for their target's other import, and are begun once", () => {
  const scene = ordered([[80, 149]], () => MB);
  const { shards } = scene.group;
  scene.group = { ...scene.group, shards: shards.with(1, { ...shards[1], master: null, fate: 'abandoned' }) };
  expect(next(scene).moves).toEqual([[[80, 99]], [[100, 149]]]);
  const { moves } = nextMoves(scene.group, scene);
  scene.group = { ...scene.group, moves: [moves[0]] };
  expect(next(scene).moves).toEqual([[[100, 149]]]);
  scene.group = { ...scene.group, moves };
  expect(next(scene).moves).toEqual([]);
});

test("an answer that lacks some of the shard's slots is not used, and the master is asked again", () => {
  const scene = ordered([[0, 9]], () => MB);
  const [shard] = scene.group.shards;
  scene.surveys.loadsOf(shard);
  scene.answer();
  expect(scene.surveys.loadsOf({ ...shard, slots: [[10, 19]] })).toHaveLength(10);
  scene.surveys.advance(200);
  expect(scene.surveys.loadsOf({ ...shard, slots: [[0, 100]] })).toBeUndefined();
  expect(scene.questions).toHaveLength(2);
});

test('loads survive their encoding, and what no node would send is refused', () => {
  const loads = loadsOf(
    [
      [0, 1],
      [16383, 16383],
    ],
    (slot) => slot * 2 ** 30,
    (slot) => slot / 2,
  );
  expect(decodeLoads(encodeLoads(loads))).toEqual(loads);
  const faults = [{ slot: 16384 }, { slot: 0 }, { commandsPerSecond: -1 }, { networkBytesPerSecond: Number.NaN }];
  for (const fault of faults) expect(decodeLoads(encodeLoads([loads[0], { ...loads[1], ...fault }]))).toBeUndefined();
  expect(decodeLoads(encodeLoads(loads).slice(0, -8))).toBeUndefined();
});
