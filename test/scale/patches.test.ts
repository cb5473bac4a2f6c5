// A patch gives exactly the new group, and shares with the old one all that has not changed.
import { expect, test } from 'vitest';
import { editionOf } from '../../control-plane/links/updates.ts';
import { sealed, withNodes } from '../../control-plane/topology/shard-steps.ts';
import { patchBetween, patched } from '../../protocol/group-patch.ts';
import { ListIndex } from '../../protocol/list-index.ts';
import { findNode, findShard, type Group, NODES, shardOf } from '../../protocol/topology.ts';
import { Dice } from '../engine/dice.ts';
import { healthyGroup, newNode } from './groups.ts';

const overTheWire = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value));

function changed(dice: Dice, group: Group): Group {
  const { nodes, shards, moves, released, version } = group;
  const [place, shard, node] = [dice.below(shards.length), dice.pick(shards), dice.pick(nodes)];
  const move = { id: `${version}`, from: shard.id, to: 0, fromEpoch: 1, toEpoch: 1, slots: shard.slots };
  const change = dice.pick<() => Partial<Group>>([
    () => ({ shards: shards.with(place, sealed(shards[place])) }),
    () => ({ shards: shards.with(place, withNodes(shards[place], [...shards[place].nodes, newNode('main').id])) }),
    () => ({ shards: shards.toSpliced(place, 1) }),
    () => ({ shards: shards.toSpliced(place, 0, { ...healthyGroup('main', 1).shards[0], id: 100 + version }) }),
    () => ({ shards: overTheWire(shards) }),
    () => ({ nodes: NODES.with(nodes, newNode('main')) }),
    () => ({ nodes: NODES.with(nodes, { ...node, incarnation: `${version}`, zone: dice.pick(['east', null]) }) }),
    () => ({ nodes: nodes.filter((other) => other !== node) }),
    () => ({ nodes: nodes.toReversed() }),
    () => ({ moves: dice.oneIn(2) ? [...moves, move] : moves.slice(1) }),
    () => ({ released: dice.oneIn(4) ? [] : [...released, { id: newNode('main').id, version }] }),
    () => ({ isPaused: !group.isPaused, draining: [node.id] }),
    () => ({ reassignment: dice.oneIn(2) ? null : { cause: 'operator', orders: [move], slotCount: version } }),
  ]);
  return { ...group, ...change(), version: version + 1 };
}

test.each([1, 2, 3, 4, 5])('patches over any run of changes keep a copy exact (seed %i)', (seed) => {
  const dice = new Dice(seed);
  let group = healthyGroup('main', 40);
  let copy = patched(undefined, overTheWire(patchBetween(undefined, group)));
  for (let round = 0; round < 40; round++) {
    const [before, copyBefore] = [group, copy];
    for (let count = dice.below(4); count >= 0; count--) group = changed(dice, group);
    copy = patched(copy, overTheWire(patchBetween(before, group)));
    expect(copy).toEqual(group);
    for (const shard of copyBefore.shards) {
      const now = findShard(copy, shard.id);
      expect(now === shard).toBe(now?.version === shard.version);
    }
    if (group.nodes === before.nodes) expect(copy.nodes).toBe(copyBefore.nodes);
    for (const { id } of [...before.nodes, ...group.nodes]) {
      expect(findNode(group, id)).toBe(group.nodes.find((node) => node.id === id));
      expect(shardOf(group, id)).toBe(group.shards.find(({ nodes }) => nodes.includes(id)));
    }
  }
});

test('an edition names the content, not only the version', () => {
  const group = healthyGroup('main', 3);
  expect(editionOf(overTheWire(group))).toEqual(editionOf(group));
  expect(editionOf({ ...group, shards: group.shards.with(2, sealed(group.shards[2])) })).not.toEqual(editionOf(group));
});

test('a patch that reaches outside its base is refused', () => {
  const group = healthyGroup('main', 3);
  expect(() => patched(group, { set: {}, lists: { shards: [[1, 3]] } })).toThrow('does not fit');
  expect(() => patched(group, { set: {}, lists: { shards: [{ from: 3, set: {} }] } })).toThrow('does not fit');
  expect(() => patched(group, { set: {}, lists: { shards: Array(50).fill([0, 3]) } })).toThrow('does not fit');
});

test('a list that grows is indexed once, and no version of it finds the items of another', () => {
  let readCount = 0;
  const index = new ListIndex((item: number) => {
    readCount++;
    return item;
  });
  const lists: number[][] = [[]];
  for (let item = 0; item < 1000; item++) lists.push(index.with(lists[item], item));
  expect(readCount).toBeLessThan(2000);
  const branch = index.with(lists[500], 700);
  const placesIn = (list: number[]) => [499, 500, 700].map((item) => index.placeOf(list, item));
  expect(placesIn(lists[500])).toEqual([499, -1, -1]);
  expect(placesIn(branch)).toEqual([499, -1, 500]);
  expect(placesIn(lists[1000])).toEqual([499, 500, 700]);
});
