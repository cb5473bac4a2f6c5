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
  #seen = new Map<string, Seen>();

  look(topology: Topology, evidence: Evidence, sentinelCount: number): Announcement[] {
    const earlier = this.#seen;
    this.#seen = new Map();
    return monitoredGroups(topology).flatMap((monitored) => {
      const { group } = monitored;
      const after = {
        ...monitored,
        down: group.nodes.filter((node) => evidence.healthOf(node) !== 'up').map(({ id }) => id),
      };
      const before = earlier.get(group.name);
      this.#seen.set(group.name, after);
      return before ? differences(before, after, sentinelCount) : [];
    });
  }
}
