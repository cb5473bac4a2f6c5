// The steps that a shard can take. Each raises its version, and each change of master its epoch. Pure.
import type { Slots } from '../../protocol/slot-ranges.ts';
import type { Group, Member, NodeId, Shard } from '../../protocol/topology.ts';
import { invariant } from '../../runtime/invariant.ts';

const bare = ({ id, incarnation }: Member): Member => ({ id, incarnation });

function step(shard: Shard, change: Partial<Shard>): Shard {
  const next = { ...shard, ...change, version: shard.version + 1 };
  const { master, inSync, nodes, switchoverTo } = next;
  const isMember = (id: NodeId | null): boolean => inSync.some((member) => member.id === id);
  invariant(master === null || isMember(master), 'the master is in sync');
  invariant(inSync.length > 0 && inSync.every(({ id }) => nodes.includes(id)), 'the in-sync set is of the shard');
  invariant(master === null || next.fate !== 'abandoned', 'an abandoned shard has no master');
  const leaving = next.leaving.filter((id) => nodes.includes(id) && id !== master);
  const awaitsSecond = next.awaitsSecond && inSync.length < 2;
  return {
    ...next,
    leaving,
    awaitsSecond,
    inSync: inSync.map(bare),
    switchoverTo: isMember(switchoverTo) ? switchoverTo : null,
  };
}

/**
 * Only the master starts in sync; the others join as any replica does. The version and the epoch are above those of any
 * earlier shard with this id, so nothing that was meant for that one fits this one.
 */
export function newShard(group: Group, id: number, slots: Slots, [master, ...replicas]: readonly Member[]): Shard {
  const nodes = [master, ...replicas].map((node) => node.id);
  const roles = { master: master.id, lastMaster: master.id, inSync: [bare(master)], switchoverTo: null };
  return {
    id,
    version: group.version + 1,
    epoch: group.retiredEpoch + 1,
    slots,
    nodes,
    ...roles,
    leaving: [],
    awaitsSecond: false,
    fate: 'kept',
  };
}

/** From this commit on the old master cannot shrink the set, so every member keeps all that it acknowledges. */
export function sealed(shard: Shard): Shard {
  return step(shard, { epoch: shard.epoch + 1, master: null, switchoverTo: null });
}

export function withMaster(shard: Shard, master: NodeId, inSync: readonly Member[]): Shard {
  return step(shard, { epoch: shard.epoch + 1, master, lastMaster: master, inSync, switchoverTo: null });
}

export function withInSync(shard: Shard, inSync: readonly Member[]): Shard {
  return step(shard, { inSync });
}

export function withSwitchover(shard: Shard, switchoverTo: NodeId | null): Shard {
  return step(shard, { switchoverTo });
}

export function withSlots(shard: Shard, slots: Slots): Shard {
  return step(shard, { slots });
}

export function withFate(shard: Shard, fate: Shard['fate']): Shard {
  return step(shard, { fate });
}

export function withAwaitsSecond(shard: Shard, awaitsSecond: boolean): Shard {
  return step(shard, { awaitsSecond });
}

export function withLeaving(shard: Shard, leaving: readonly NodeId[]): Shard {
  return step(shard, { leaving });
}

export function withNodes(shard: Shard, nodes: readonly NodeId[]): Shard {
  return step(shard, { nodes });
}
