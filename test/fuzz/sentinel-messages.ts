// A node's hello and heartbeat, spoilt, and given to a sentinel's real code.
import assert from 'node:assert/strict';
import { NodeLinks } from '../../control-plane/links/node-links.ts';
import { editionOf } from '../../control-plane/links/updates.ts';
import { Supervisor } from '../../control-plane/supervisor.ts';
import { Slice } from '../../protocol/bytes.ts';
import type { NodeReport, ToSentinel } from '../../protocol/link.ts';
import { LinkFrame } from '../../protocol/link-frames.ts';
import type { NodeRecord } from '../../protocol/topology.ts';
import { Link } from '../../runtime/link.ts';
import { distort, noise } from './damage.ts';
import { converse, lastDialled, MemoryWire } from './memory-wire.ts';
import { DEPLOYMENT, groupOf, recordOf, ShardNode } from './shard.ts';
import type { Target } from './target.ts';
import { emptyLog } from './writer.ts';

export const OTHER = recordOf({ id: 'b'.repeat(40), incarnation: 'c'.repeat(40) }, 2);
export const REIGN = { deployment: DEPLOYMENT, lineage: DEPLOYMENT, generation: 0 };
export const DEAF = { message: () => {}, closed: () => {} };

export function reportOf({ member }: ShardNode): NodeReport {
  const position = { epoch: 1, writer: member.self.incarnation, offset: 100 };
  const state = {
    keys: 1,
    usedBytes: 100,
    roomBytes: 100,
    moves: [],
    whole: true,
    onDisk: true,
    following: false,
    leaving: false,
    seenVersion: 0,
    seenGeneration: 0,
    logError: null,
  };
  return { ...member.wishes, position, ...state };
}

export const messagesToSentinel: Target = (dice, lab) => {
  const self = new ShardNode(lab, emptyLog());
  const node = recordOf(self.member.self, 1);
  const group = groupOf([node, OTHER]);
  const supervisor = new Supervisor('a'.repeat(40), performance.now());
  // Either the node is new, or it is a master with wishes.
  if (dice.oneIn(2)) {
    supervisor.topology = { version: 1, groups: [group], purgedVersion: 0 };
    self.member.adopt(group, performance.now());
  }
  const links = new NodeLinks({
    supervisor,
    secret: undefined,
    id: OTHER.id,
    reign: () => REIGN,
    isLeading: () => true,
    state: () => ({ topology: supervisor.topology, custody: null }),
    roster: () => ({ version: 1, sentinels: [] }),
    superseded: () => {},
    warn: () => {},
    changed: () => {},
  });
  links.publish();
  const accepted = new MemoryWire();
  accepted.listener = links.accept(accepted.asWire());
  const link = new Link<unknown, ToSentinel>(OTHER, undefined, { ...DEAF, binary: () => {} });
  const dialled = lastDialled();
  converse(dialled, accepted);

  const report = { ...reportOf(self), wantsInSync: [node, OTHER].map(({ id, incarnation }) => ({ id, incarnation })) };
  const held = { lineage: REIGN.lineage, ...editionOf(group) };
  const messages: ToSentinel[] = [
    {
      type: 'hello',
      reign: REIGN,
      holding: dice.oneIn(3) ? { group, epoch: 1 } : null,
      node,
      held: dice.oneIn(2) ? held : null,
    },
    { type: 'heartbeat', report },
    { type: 'heartbeat', stuckMs: 5, held, report: { position: report.position, wantsInSync: report.wantsInSync } },
    { type: 'unfit', held },
    { type: 'loads', traffic: 1, slots: '' },
  ];
  const place = dice.below(messages.length);
  const spoilt = distort(dice, messages[place]);
  // A sentinel looks up the host that it is told, and no name may leave the case.
  const told = (spoilt as { node?: Partial<NodeRecord> } | null)?.node;
  if (told?.host && typeof told.host === 'string') Object.assign(told, { host: node.host });
  for (const message of messages.with(place, spoilt)) link.send(message);
  if (dice.oneIn(4)) link.sendBinary(LinkFrame.beat + dice.below(5), Slice.of(noise(dice, dice.below(2))));
  converse(dialled, accepted);
  const { proposals } = supervisor.step({ isLeading: true, voterCount: 1 }, performance.now());
  for (const change of proposals) supervisor.apply(JSON.parse(JSON.stringify(change)));
  for (const { id, port } of supervisor.topology.groups.flatMap(({ nodes }) => nodes))
    assert.ok(/^[0-9a-f]{40}$/.test(id) && Number.isInteger(port) && port > 0, `node ${id} is on port ${port}`);
  return link.isOpen ? 'taken' : 'refused';
};
