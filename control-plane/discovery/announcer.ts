// Works out the Sentinel events that clients listen to, from one look at the groups to the next. Pure.
import { formatAddress } from '../../protocol/address.ts';
import { includesMember, type NodeRecord, type Topology } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import { type Monitored, majorityOf, monitoredGroups } from './entries.ts';

export type Announcement = readonly [channel: string, message: string];

interface Seen extends Monitored {
  /** The ids of the nodes that were down. */
  readonly down: readonly string[];
}

const place = ({ host, port }: NodeRecord): string => `${host} ${port}`;

function describe({ group, master }: Monitored, node: NodeRecord): string {
  const ofMaster = `${group.name} ${place(master)}`;
  return node.id === master.id ? `master ${ofMaster}` : `slave ${formatAddress(node)} ${place(node)} @ ${ofMaster}`;
}

/**
 * The topology can outrun the gossip that led to it, so a sealed or deposed master counts as down without a verdict.
 * A node then stays down until it is in sync, which is when clients may use it again.
 */
function looksDown(node: NodeRecord, { shard }: Monitored, before: Seen | undefined, evidence: Evidence): boolean {
  if (evidence.healthOf(node) !== 'up' || (shard.master === null && node.id === shard.lastMaster)) return true;
  const wasDownOrMaster = before !== undefined && (before.down.includes(node.id) || before.master.id === node.id);
  return wasDownOrMaster && !includesMember(shard.inSync, node);
}

function differences(before: Seen, after: Seen, sentinelCount: number): Announcement[] {
  const events: Announcement[] = [];
  const majority = majorityOf(sentinelCount);
  for (const node of [before.master, ...before.replicas]) {
    const isDown = after.down.includes(node.id);
    if (isDown === before.down.includes(node.id)) continue;
    const sign = isDown ? '+' : '-';
    events.push([`${sign}sdown`, describe(before, node)]);
    if (node !== before.master) continue;
    events.push([`${sign}odown`, `${describe(before, node)}${isDown ? ` #quorum ${majority}/${majority}` : ''}`]);
  }
  if (after.shard.epoch !== before.shard.epoch) events.push(['+new-epoch', `${after.shard.epoch}`]);
  const switched = place(after.master) !== place(before.master);
  if (switched) events.push(['+switch-master', `${after.group.name} ${place(before.master)} ${place(after.master)}`]);
  // node-redis never sees +switch-master, and follows a failover by the +slave events after it.
  const reappointed = before.shard.master === null && after.shard.master !== null;
  const joined = (node: NodeRecord): boolean =>
    includesMember(after.shard.inSync, node) && !includesMember(before.shard.inSync, node);
  for (const replica of after.replicas) {
    if (switched || reappointed || joined(replica)) events.push(['+slave', describe(after, replica)]);
  }
  return events;
}

export class Announcer {
  readonly #seen = new Map<string, Seen>();

  /** Groups that are left out have not changed. */
  look(topology: Pick<Topology, 'groups'>, evidence: Evidence, sentinelCount: number): Announcement[] {
    const earlier = new Map(topology.groups.map(({ name }) => [name, this.#seen.get(name)]));
    for (const name of earlier.keys()) this.#seen.delete(name);
    return monitoredGroups(topology).flatMap((monitored) => {
      const { group } = monitored;
      const before = earlier.get(group.name);
      const down = group.nodes.filter((node) => looksDown(node, monitored, before, evidence)).map(({ id }) => id);
      const after = { ...monitored, down };
      this.#seen.set(group.name, after);
      return before ? differences(before, after, sentinelCount) : [];
    });
  }
}
