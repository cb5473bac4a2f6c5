// Deletes a group, and bounds the records that deleted groups leave. Pure.
import { type Group, nodesOf, type Topology } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import { problems } from '../problems.ts';
import { lastEpochOf } from '../recovery/custody.ts';
import { isDeleted, placing } from '../requests.ts';
import type { Change } from '../topology/changes.ts';

export const MAX_DELETED_GROUPS = 1024;

/** Undefined unless every master has reported. A replica counts too, as it may have what an async master has lost. */
function keysOf(group: Group, evidence: Evidence): number | undefined {
  let total = 0;
  for (const shard of group.shards) {
    const live = nodesOf(group, shard).filter((node) => evidence.healthOf(node) === 'up' && evidence.reportOf(node));
    if (!live.some(({ id }) => id === shard.master)) return undefined;
    total += Math.max(...live.map((node) => evidence.reportOf(node)?.keys ?? 0));
  }
  return total;
}

/** `confirmation` is the group's name, where the operator knows that its keys go with it. */
export function planDeletion(group: Group, confirmation: string | undefined, evidence: Evidence): Change {
  const { name, shards, version } = group;
  if ((confirmation ?? name) !== name) throw problems.invalid(`confirm must be the group's name, ${name}.`);
  const keys = keysOf(group, evidence);
  const contents =
    keys === undefined ? 'may have keys, as a master is not heard' : `has ${keys} ${keys === 1 ? 'key' : 'keys'}`;
  if (keys !== 0 && confirmation === undefined)
    throw problems.conflict(
      `The group ${contents}. To delete it all the same: DELETE /v1/groups/${name}?confirm=${name}`,
    );
  const released = [
    ...group.released,
    ...shards.flatMap(({ nodes }) => nodes.map((id) => ({ id, version: version + 1 }))),
  ];
  // Nodes that never served have nothing to be told, and would make the record count as a group that awaits its declaration.
  const forget =
    lastEpochOf(group) > 0 ? [] : group.nodes.flatMap((node) => (evidence.healthOf(node) === 'up' ? [] : node.id));
  const set = { spec: null, reassignment: null, moves: [], isPaused: false, released };
  return placing(group, `the group, which ${contents}, is deleted`, {
    retire: shards.map(({ id }) => id),
    forget,
    set,
  });
}

/** Drops the oldest records beyond the limit. One with a running node stays, since that node still needs its group. */
export function planPurges({ groups }: Topology, evidence: Evidence): Change[] {
  return groups
    .filter(isDeleted)
    .sort((left, right) => right.version - left.version)
    .slice(MAX_DELETED_GROUPS)
    .filter(({ nodes }) => nodes.every((node) => evidence.healthOf(node) !== 'up'))
    .map(({ name, version }) => ({ type: 'purge', group: name, groupVersion: version, why: 'its record is dropped' }));
}
