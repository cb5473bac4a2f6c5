// Rule 9, clause by clause, on the state machines of the source, the target and the leader.
import { describe, expect, test } from 'vitest';
import type { Evidence } from '../../control-plane/health/evidence.ts';
import { Mover } from '../../control-plane/slots/mover.ts';
import { applyChange, type Change } from '../../control-plane/topology/changes.ts';
import { reassignmentOf } from '../../control-plane/topology/move-steps.ts';
import { newShard, sealed, withInSync } from '../../control-plane/topology/shard-steps.ts';
import { Arrival } from '../../node/moves/arrival.ts';
import { Departure } from '../../node/moves/departure.ts';
import type { MoveReport } from '../../protocol/link.ts';
import { blankGroup, type NodeRecord, type Topology } from '../../protocol/topology.ts';

const PACE = { moveBytesPerSecond: 0, downAfterMs: 500, busyAfterMs: 10_000 };
const MB = 1 << 20;

describe('the source', () => {
  test('pauses only once the target holds the snapshot, and no earlier master can be serving reads', () => {
    const departure = new Departure(PACE, 0);
    departure.noteSent('snapshot', 100, 0);
    departure.noteHeld(departure.sent, 1);
    expect(departure.settle(true, 1)).toBe(false);
    departure.noteSent('snapshot', 100, 1);
    departure.noteWalked(1);
    expect(departure.settle(true, 2)).toBe(false);
    departure.noteHeld(departure.sent, 3);
    expect([departure.settle(false, 3), departure.settle(true, 4), departure.isPaused]).toEqual([false, true, true]);
  });

  test('asks for the abort when no decision comes, and stays paused', () => {
    const departure = new Departure(PACE, 0);
    departure.noteWalked(0);
    departure.settle(true, 0);
    departure.settle(true, 3_600_000);
    expect(departure).toMatchObject({ isPaused: true, error: 'it was not decided in time' });
  });

  test.each([101, -1, Number.NaN])('fails if the target says that it holds %d bytes of 100', (snapshot) => {
    const departure = new Departure({ moveBytesPerSecond: 0, downAfterMs: 100, busyAfterMs: 100 }, 0);
    departure.noteSent('snapshot', 100, 0);
    departure.noteHeld({ snapshot, changes: 0 }, 0);
    expect(departure.error).toBe('the target reports other amounts than were sent');
  });

  test('never pauses after it has failed, so the handover cannot follow', () => {
    const departure = new Departure(PACE, 0);
    departure.noteWalked(0);
    departure.fail('a shard was flushed');
    expect(departure.settle(true, 1)).toBe(false);
  });

  test('keeps to its window and its rate, which a waiting write and a new declaration lift', () => {
    const departure = new Departure({ ...PACE, moveBytesPerSecond: MB }, 0);
    departure.noteSent('snapshot', MB, 0);
    expect(departure.mayWalk(true, 1)).toBe(false);
    departure.noteHeld(departure.sent, 1);
    expect([departure.mayWalk(true, 2), departure.mayWalk(false, 990), departure.mayWalk(false, 1001)]).toEqual([
      true,
      false,
      true,
    ]);
    departure.noteSent('snapshot', 1000, 1001);
    departure.pace = PACE;
    expect(departure.mayWalk(false, 1001)).toBe(true);
  });

  test("sends less at a time while the target's in-sync set is slow to hold it", () => {
    const departure = new Departure(PACE, 0);
    let now = 0;
    const frameKilobytesAfter = (delayMs: number) => {
      departure.noteSent('snapshot', departure.frameBytes, now);
      now += delayMs;
      departure.noteHeld(departure.sent, now);
      return departure.frameBytes / 1024;
    };
    expect([1, 1, 1, 1, 1, 1, 150, 150].map(frameKilobytesAfter)).toEqual([8, 16, 32, 64, 128, 128, 64, 32]);
  });

  test('gives up on a target that never says that its slots are clear', () => {
    const departure = new Departure(PACE, 0);
    departure.settle(true, 11_000);
    expect(departure.error).toBe('the target does not answer');
  });

  test('gives up on a target that is silent, or that falls ever further behind, but not on one huge change', () => {
    const [silent, slow] = [new Departure(PACE, 0), new Departure(PACE, 0)];
    silent.noteSent('snapshot', 1, 0);
    silent.settle(true, 11_000);
    slow.noteSent('changes', 512 * MB, 0);
    expect(slow.error).toBeUndefined();
    for (let count = 0; count < 257; count++) slow.noteSent('changes', MB, 0);
    expect([silent.error, slow.error]).toEqual(['the target does not answer', expect.stringContaining('faster')]);
  });
});

describe('the target', () => {
  function ended() {
    const arrival = new Arrival();
    arrival.noteClear(10);
    arrival.noteLogged('snapshot', 90, 100);
    arrival.noteLogged('changes', 20, 120);
    arrival.noteEnd(120);
    return arrival;
  }

  test('is ready only once its in-sync set holds everything', () => {
    const arrival = ended();
    const steps = [9, 119, 120].map((offset) => [arrival.advance(offset), arrival.stage]);
    expect(steps).toEqual([
      [undefined, 'ended'],
      [{ snapshot: 90, changes: 0 }, 'ended'],
      [{ snapshot: 90, changes: 20 }, 'ready'],
    ]);
  });

  test('lets go of what came if it fails before it is ready, and keeps it if it fails after', () => {
    const [early, late] = [ended(), ended()];
    late.advance(120);
    for (const arrival of [early, late]) arrival.fail('a shard was flushed');
    early.advance(120);
    expect([early.stage, early.keepsKeys, late.keepsKeys]).toEqual(['ended', false, true]);
  });
});

describe('the leader', () => {
  function moving() {
    const nodes = ['source', 'target'].map((id) => ({ id, incarnation: id, host: id, port: 1 }) as NodeRecord);
    const blank = blankGroup('main');
    const shards = [newShard(blank, 0, [[0, 9999]], [nodes[0]]), newShard(blank, 1, [[10_000, 16_383]], [nodes[1]])];
    const reassignment = reassignmentOf('operator', [{ to: 1, slots: [[5000, 9999]] }]);
    let topology: Topology = { version: 1, groups: [{ ...blank, version: 1, nodes, shards, reassignment }] };
    const said: Record<string, Partial<MoveReport>> = {};
    const group = () => topology.groups[0];
    const evidence = {
      healthOf: () => 'up',
      reportOf: ({ id }: NodeRecord) => {
        const moves = said[id] ? [{ id: group().moves[0]?.id, error: null, ...said[id] }] : [];
        return { logError: null, usedBytes: 0, roomBytes: MB, moves };
      },
    } as unknown as Evidence;
    const commit = (change: Change) => {
      const next = applyChange(topology, change);
      topology = next ?? topology;
      return next !== undefined;
    };
    const mover = new Mover();
    const plan = (now = 0) => mover.plan(group(), evidence, now);
    commit(plan()[0]);
    const slots = () => group().shards.map((shard) => shard.slots.join(' '));
    return { said, group, commit, plan, slots };
  }
  const BEFORE = ['0,9999', '10000,16383'];

  test("hands over on the target's word alone, once", () => {
    const { said, group, commit, plan, slots } = moving();
    said.source = { stage: 'paused' };
    expect(plan()).toEqual([]);
    said.target = { stage: 'ready' };
    const [handover] = plan();
    const stale: Change = {
      type: 'shard',
      group: 'main',
      shard: withInSync(group().shards[0], group().shards[0].inSync),
      why: '',
    };
    expect([commit(handover), commit(handover), commit(stale)]).toEqual([true, false, false]);
    expect([slots(), group().reassignment, group().moves]).toEqual([['0,4999', '5000,16383'], null, []]);
  });

  test.each([0, 1])('a handover is void once shard %i has a new epoch', (id) => {
    const { said, group, commit, plan, slots } = moving();
    said.target = { stage: 'ready' };
    const [handover] = plan();
    commit({ type: 'shard', group: 'main', shard: sealed(group().shards[id]), why: '' });
    expect([commit(handover), slots(), group().moves]).toEqual([false, BEFORE, []]);
  });

  test('an abort that commits first voids the handover, and the move begins again after a rest', () => {
    const { said, group, commit, plan, slots } = moving();
    const [{ id }] = group().moves;
    said.target = { stage: 'ready' };
    const [handover] = plan();
    said.source = { stage: 'failed', error: 'a shard was flushed' };
    expect([commit(plan()[0]), commit(handover), slots(), plan(999)]).toEqual([true, false, BEFORE, []]);
    commit(plan(1000)[0]);
    expect([group().moves.length, group().moves[0].id === id, commit(handover)]).toEqual([1, false, false]);
  });
});
