// The topology that a sentinel sends, spoilt, and given to a node's real code.
import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import { type FromThread, sendHeartbeats } from '../../node/replication/heartbeats.ts';
import type { FromSentinel } from '../../protocol/link.ts';
import { Link } from '../../runtime/link.ts';
import { distort } from './damage.ts';
import { converse, lastDialled, MemoryWire } from './memory-wire.ts';
import { DEAF, OTHER, REIGN, reportOf } from './sentinel-messages.ts';
import { groupOf, recordOf, ShardNode } from './shard.ts';
import type { Target } from './target.ts';
import { emptyLog } from './writer.ts';

export const messagesToNode: Target = (dice, lab) => {
  const self = new ShardNode(lab, emptyLog());
  const node = recordOf(self.member.self, 1);
  const postMessage = (message: FromThread): void => {
    if (message.type === 'group') self.member.adopt(message.group, performance.now());
  };
  const first = { papers: { reign: REIGN, holding: null, roster: null }, report: reportOf(self), urgent: false };
  const mainThread = Object.assign(new EventEmitter(), { postMessage }) as unknown as MessagePort;
  sendHeartbeats({ sentinels: [OTHER], secret: undefined, node, first }, mainThread);
  const [dialled, accepted] = [lastDialled(), new MemoryWire()];
  const link = new Link<unknown, FromSentinel>(accepted.asWire(), undefined, DEAF);
  accepted.listener = link;
  converse(dialled, accepted);
  const group = groupOf(dice.oneIn(2) ? [node, OTHER] : [OTHER, node]);
  link.send(distort(dice, { type: 'group', reign: REIGN, group }));
  converse(dialled, accepted);
  const epoch = self.member.shard?.epoch ?? 0;
  assert.ok(Number.isInteger(epoch), `the node acts on epoch ${epoch}`);
  return self.member.group ? 'taken' : 'refused';
};
