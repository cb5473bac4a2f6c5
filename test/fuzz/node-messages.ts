// A whole group and a patch to it, as a sentinel sends them, spoilt, and given to a node's real code.
import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import { editionOf } from '../../control-plane/links/updates.ts';
import { sealed } from '../../control-plane/topology/shard-steps.ts';
import { type FromThread, sendHeartbeats } from '../../node/replication/heartbeats.ts';
import { bufferOf, Slice } from '../../protocol/bytes.ts';
import { patchBetween, patched } from '../../protocol/group-patch.ts';
import type { FromSentinel } from '../../protocol/link.ts';
import { LinkFrame, updateFrame } from '../../protocol/link-frames.ts';
import type { Group } from '../../protocol/topology.ts';
import { Link } from '../../runtime/link.ts';
import { damage, distort } from './damage.ts';
import { converse, lastDialled, MemoryWire } from './memory-wire.ts';
import { DEAF, OTHER, REIGN, reportOf } from './sentinel-messages.ts';
import { groupOf, recordOf, ShardNode } from './shard.ts';
import type { Target } from './target.ts';
import { emptyLog } from './writer.ts';

export const messagesToNode: Target = (dice, lab) => {
  const self = new ShardNode(lab, emptyLog());
  const node = recordOf(self.member.self, 1);
  let told: Group | undefined;
  const postMessage = (message: FromThread): void => {
    if (message.type !== 'group') return;
    told = patched(told, message.patch);
    self.member.adopt(told, performance.now());
  };
  const first = { papers: { reign: REIGN, holding: null, roster: null }, report: reportOf(self), urgent: false };
  const mainThread = Object.assign(new EventEmitter(), { postMessage }) as unknown as MessagePort;
  sendHeartbeats({ sentinels: [OTHER], secret: undefined, node, first }, mainThread);
  const [dialled, accepted] = [lastDialled(), new MemoryWire()];
  const link = new Link<unknown, FromSentinel>(accepted.asWire(), undefined, DEAF);
  accepted.listener = link;
  converse(dialled, accepted);
  const group = groupOf(dice.oneIn(2) ? [node, OTHER] : [OTHER, node]);
  const next = { ...group, version: 2, shards: group.shards.map(sealed) };
  const place = dice.below(2);
  for (const [index, [before, after]] of (
    [
      [undefined, group],
      [group, next],
    ] as const
  ).entries()) {
    const header = { reign: REIGN, base: before ? editionOf(before) : null, edition: editionOf(after) };
    const sound = { header, patch: patchBetween(before, after) };
    const spoilt = index === place ? { ...sound, ...distort(dice, sound) } : sound;
    const frame = updateFrame(spoilt.header, spoilt.patch);
    link.sendBinary(LinkFrame.update, dice.oneIn(10) ? Slice.of(damage(dice, bufferOf(frame))) : frame);
  }
  const roster = { version: 1, sentinels: [OTHER] };
  link.send(distort(dice, { type: 'roster', reign: REIGN, from: OTHER.id, roster }));
  converse(dialled, accepted);
  const epoch = self.member.shard?.epoch ?? 0;
  assert.ok(Number.isInteger(epoch), `the node acts on epoch ${epoch}`);
  return self.member.group?.version === next.version ? 'taken' : 'refused';
};
