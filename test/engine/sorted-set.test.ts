// Sorted sets against a sorted array: in both forms, through splits and joins of the tree, and rebuilt from the log.
import './fixed-hash-seed.ts';
import { expect, test } from 'vitest';
import { Keyspace } from '../../node/engine/keyspace.ts';
import { SORTED_SET } from '../../node/engine/record.ts';
import { IndexedMembers } from '../../node/types/sorted-set/indexed-members.ts';
import type { Members } from '../../node/types/sorted-set/members.ts';
import { SortedSet } from '../../node/types/sorted-set/sorted-set.ts';
import { sliceOfText, textOf } from '../../protocol/bytes.ts';
import { Dice } from './dice.ts';
import { Follower } from './follower.ts';

type Pair = readonly [member: string, score: number];

const inOrder = (scores: Map<string, number>): Pair[] =>
  [...scores].sort(([one, low], [other, high]) => (low === high ? (one < other ? -1 : 1) : low - high));

const pairsOf = (members: Members): Pair[] =>
  Array.from({ length: members.size }, (_, rank) => [textOf(members.memberAt(rank)), members.scoreAt(rank)]);

function expectMembers(members: Members, pairs: Pair[], dice: Dice): void {
  expect(pairsOf(members).join(' ')).toBe(pairs.join(' '));
  for (let probe = 0; probe < Math.min(20, pairs.length); probe++) {
    const rank = dice.below(pairs.length);
    const [member, score] = pairs[rank];
    expect([
      members.scoreOf(sliceOfText(member)),
      members.countBefore(score, sliceOfText(member), false),
      members.countBefore(score, undefined, false),
      members.countBefore(score, undefined, true),
    ]).toEqual([
      score,
      rank,
      pairs.findIndex((pair) => pair[1] === score),
      pairs.findLastIndex((pair) => pair[1] === score) + 1,
    ]);
  }
}

test.each([
  { order: 'random', scoreOf: (dice: Dice) => dice.below(5000) / 4 },
  { order: 'rising', scoreOf: (_: Dice, step: number) => step },
  { order: 'falling', scoreOf: (_: Dice, step: number) => -step },
  { order: 'equal', scoreOf: () => 7 },
])('a tree with $order scores stays right as it grows and empties', ({ order, scoreOf }) => {
  const dice = new Dice(order);
  const members = new IndexedMembers();
  const scores = new Map<string, number>();
  for (let step = 1; step <= 12_000; step++) {
    const [member, score] = [`m${dice.below(30_000)}`, scoreOf(dice, step)];
    members.put(sliceOfText(member), score);
    scores.set(member, score);
  }
  const pairs = inOrder(scores);
  expectMembers(members, pairs, dice);
  const [copy, copiedPairs, fullBytes] = [members.clone(), [...pairs], members.usedBytes];
  for (let round = 0; pairs.length > 400; round++) {
    const count = 1 + dice.below(dice.pick([3, 300]));
    const first = dice.pick([0, pairs.length - count, dice.below(pairs.length - count)]);
    members.removeRanks(first, count);
    pairs.splice(first, count);
    for (let single = 0; single < 60; single++)
      members.remove(sliceOfText(pairs.splice(dice.below(pairs.length), 1)[0][0]));
    if (round % 12 === 0) expectMembers(members, pairs, dice);
  }
  expectMembers(members, pairs, dice);
  expect(members.usedBytes).toBeLessThan(fullBytes / 4);
  expectMembers(copy, copiedPairs, dice);
});

test.each([
  { masterLimit: 128, replicaLimit: 0 },
  { masterLimit: 5, replicaLimit: 128 },
])(
  'a master that packs $masterLimit members and a replica that packs $replicaLimit agree',
  ({ masterLimit, replicaLimit }) => {
    const dice = new Dice(masterLimit);
    const master = new Keyspace(false);
    const follower = new Follower();
    master.journal.enabled = true;
    master.settings = { ...master.settings, zsetMaxListpackEntries: masterLimit };
    follower.keyspace.settings = { ...master.settings, zsetMaxListpackEntries: replicaLimit };
    const key = master.databases[0].keyOf(sliceOfText('key'));
    const open = ({ databases }: Keyspace) => new SortedSet(databases[0].write(key, SORTED_SET));
    const edges = [
      0,
      127,
      128,
      -128,
      -129,
      32_767,
      32_768,
      -32_769,
      2 ** 31 - 1,
      2 ** 31,
      0.5,
      7368331685289985,
      Number.POSITIVE_INFINITY,
    ];
    const scores = new Map<string, number>();
    for (let step = 0; step < 1500; step++) {
      const set = open(master);
      const member = dice.pick(['', 'a', '\xff', 'a\0']).repeat(dice.below(8));
      if (dice.oneIn(20) && set.size > 0) {
        const first = dice.oneIn(2) ? 0 : dice.below(set.size);
        const removed = inOrder(scores).splice(first, 1 + dice.below(30));
        set.removeRanks(first, removed.length);
        for (const [name] of removed) scores.delete(name);
      } else if (dice.oneIn(3)) {
        expect(set.remove(sliceOfText(member))).toBe(scores.delete(member));
      } else {
        const score = dice.pick(edges);
        expect(set.add(sliceOfText(member), score)).toBe(scores.get(member) ?? Number.NaN);
        scores.set(member, score);
      }
      if (step % 25 !== 0) continue;
      follower.follow(master);
      for (const keyspace of [master, follower.keyspace]) {
        expectMembers(open(keyspace).members, inOrder(scores), dice);
        expect(keyspace.databases[0].has(key)).toBe(scores.size > 0);
      }
    }
  },
);
