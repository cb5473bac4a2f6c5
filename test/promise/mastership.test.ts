// The master's bookkeeping, answer by answer, where a whole shard would rarely hit the moment that matters.

import { expect, test } from 'vitest';
import { newShard, withInSync, withNodes, withSwitchover } from '../../control-plane/topology/shard-steps.ts';
import { Mastership } from '../../node/replication/mastership.ts';
import type { GroupSpec, Shard } from '../../protocol/topology.ts';
import { blankGroup } from '../../protocol/topology.ts';

const [self, replica] = ['master', 'replica'].map((id) => ({ id, incarnation: id }));
const spec = { durability: 'sync', downAfterMs: 500 } as GroupSpec;
const alone = newShard(blankGroup('main'), 0, [[0, 16383]], [self, replica]);
const NONE = Number.NEGATIVE_INFINITY;

function masterOf(shard: Shard) {
  const log = { sealedOffset: 100, endOffset: 100, canResume: () => true };
  const effects = { resume() {}, copy() {}, ask() {}, releaseLease() {} };
  const master = new Mastership(self, shard, spec, log, effects, 0, 0);
  master.followRequested(
    { type: 'follow', member: replica, deployment: '', epoch: 1, attempt: 1, position: null, mayDiscard: true },
    0,
  );
  return { master, log };
}

test('a joining replica is proposed only once it has all that was confirmed without it', () => {
  const { master, log } = masterOf(alone);
  log.sealedOffset = log.endOffset = 200;
  master.acknowledged(replica, { offset: 100, answeredAt: 0, grantedAt: NONE }, 1);
  expect([master.confirmedOffset, master.wantsInSync]).toEqual([100, null]);
  master.acknowledged(replica, { offset: 200, answeredAt: 0, grantedAt: NONE }, 2);
  expect(master.wantsInSync).toEqual([self, replica]);
});

test.each([
  ['sees', true],
  ['skips', false],
])('a master that %s the release of a replica that is taken again does not trust its old answers', (_, sees) => {
  const { master } = masterOf(alone);
  master.acknowledged(replica, { offset: 100, answeredAt: 0, grantedAt: NONE }, 1);
  const without = withNodes(alone, [self.id]);
  if (sees) master.update(without, spec, 2);
  master.update(withNodes(without, alone.nodes), spec, 3);
  master.acknowledged(replica, { offset: 100, answeredAt: 2, grantedAt: NONE }, 4);
  expect(master.wantsInSync).toBeNull();
  master.acknowledged(replica, { offset: 100, answeredAt: 3, grantedAt: NONE }, 5);
  expect(master.wantsInSync).toEqual([self, replica]);
});

test('a master that has released its lease does not read under it again', () => {
  const paired = withInSync(alone, [self, replica]);
  const { master } = masterOf(paired);
  const grant = { offset: 100, answeredAt: 1, grantedAt: 1 };
  master.noteRead(1);
  master.acknowledged(replica, grant, 2);
  expect(master.leaseUntil).toBeGreaterThan(10);

  const switching = withSwitchover(paired, replica.id);
  master.update(switching, spec, 3);
  expect(master.handover).toBe('ready');
  master.update(withSwitchover(switching, null), spec, 4);
  master.acknowledged(replica, grant, 5);
  expect([master.isPaused, master.leaseUntil]).toEqual([false, NONE]);
});
