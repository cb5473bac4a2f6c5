// Moves a group's facts toward its declaration: forms its shards from spare nodes, and fills their empty places. Pure.
import { formatAddress, sameAddress } from '../../protocol/address.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import type { SlotRange } from '../../protocol/slot-ranges.ts';
import { type Group, type GroupSpec, type NodeRecord, nodesOf, type Shard, shardOf } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import type { Change } from '../topology/changes.ts';
import { newShard, withNodes } from '../topology/shard-steps.ts';

export interface Supply {
  /** Live spares that may be given a place, in the order that they get one. */
  readonly usable: NodeRecord[];
  /** The same of remote ones. */
  readonly remote: NodeRecord[];
  /** Live spares whose data would be overwritten. */
  readonly refused: NodeRecord[];
  /** How many more nodes the declaration needs. */
  readonly shortage: number;
  readonly remoteShortage: number;
}

export function sparesOf(group: Group): NodeRecord[] {
  return group.nodes.filter(({ id }) => !shardOf(group, id));
}

/** How many more nodes, remote or not, the declaration gives the shard. */
export function vacanciesIn(group: Group, spec: GroupSpec, shard: Shard, remote: boolean): number {
  const held = nodesOf(group, shard).filter((node) => node.remote === remote);
  return Math.max(0, (remote ? spec.remoteReplicas : 1 + spec.replicas) - held.length);
}

export function supplyOf(group: Group, spec: GroupSpec, evidence: Evidence): Supply {
  const live = sparesOf(group)
    .filter((node) => evidence.healthOf(node) === 'up' && evidence.reportOf(node)?.logError === null)
    .sort((left, right) => left.host.localeCompare(right.host, 'en', { numeric: true }) || left.port - right.port);
  const withData = live.filter((node) => evidence.reportOf(node)?.keys !== 0);
  const empty = live.filter((node) => !withData.includes(node));
  // Data from outside can only become a new group's own, and only where it is clear whose and no slot rule applies.
  const adopts =
    group.shards.length === 0 && spec.kind === 'replicated' && withData.length === 1 && !withData[0].remote;
  const usable = (adopts ? [...withData, ...empty] : empty).filter((node) => !node.remote);
  const remote = empty.filter((node) => node.remote);
  const shortageOf = (pool: NodeRecord[], perShard: number): number => {
    const vacancies = group.shards.reduce((sum, shard) => sum + vacanciesIn(group, spec, shard, pool === remote), 0);
    return Math.max(0, (group.shards.length === 0 ? spec.shards * perShard : vacancies) - pool.length);
  };
  const [shortage, remoteShortage] = [shortageOf(usable, 1 + spec.replicas), shortageOf(remote, spec.remoteReplicas)];
  return { usable, remote, refused: adopts ? [] : withData, shortage, remoteShortage };
}

export function evenRange(index: number, count: number): SlotRange {
  const boundary = (place: number): number => Math.round((place * SLOT_COUNT) / count);
  return [boundary(index), boundary(index + 1) - 1];
}

/** Takes from the pool the first node that shares the fewest hosts, and then zones, with the others. */
function takeApartFrom(others: readonly NodeRecord[], pool: NodeRecord[]): NodeRecord {
  const crowding = (node: NodeRecord): number =>
    others.reduce((sum, { host, zone }) => sum + (host === node.host ? 1000 : 0) + (zone === node.zone ? 1 : 0), 0);
  const scores = pool.map(crowding);
  return pool.splice(scores.indexOf(Math.min(...scores)), 1)[0];
}

function form(group: Group, spec: GroupSpec, pool: NodeRecord[]): Shard[] {
  const masters: NodeRecord[] = [];
  while (masters.length < spec.shards) masters.push(takeApartFrom(masters, pool));
  const teams = masters.map((master) => [master]);
  for (let round = 0; round < spec.replicas; round++) for (const team of teams) team.push(takeApartFrom(team, pool));
  separate(teams);
  return teams.map((team, id) => newShard(group, id, [evenRange(id, spec.shards)], team));
}

/** The last shard to choose gets what is left, which may be on its own host; a swap with another shard mends that. */
function separate(teams: NodeRecord[][]): void {
  const clashes = (team: NodeRecord[], place: number, node: NodeRecord): boolean =>
    team.some((other, otherPlace) => otherPlace !== place && other.host === node.host);
  for (const team of teams) {
    for (let place = 1; place < team.length; place++) {
      if (!clashes(team, place, team[place])) continue;
      const partner = teams.find((other) => !clashes(team, place, other[place]) && !clashes(other, place, team[place]));
      if (partner) [team[place], partner[place]] = [partner[place], team[place]];
    }
  }
}

export function reconcile(group: Group, evidence: Evidence): Change | undefined {
  const { spec, name, version } = group;
  if (!spec) return undefined;
  const { usable, remote, shortage } = supplyOf(group, spec, evidence);
  const place = (shards: Shard[], forgotten: NodeRecord[], why: string): Change => {
    return { type: 'place', group: name, groupVersion: version, shards, forget: forgotten.map(({ id }) => id), why };
  };
  if (group.shards.length === 0)
    return shortage > 0 ? undefined : place(form(group, spec, usable), [], 'formed from spare nodes');

  // A new identity at a dead node's address is that node with an emptied disk, so the old one is not coming back.
  const heirOf = (old: NodeRecord): NodeRecord | undefined =>
    evidence.healthOf(old) === 'up'
      ? undefined
      : (old.remote ? remote : usable).find((spare) => sameAddress(spare, old));
  for (const shard of group.shards) {
    for (const old of nodesOf(group, shard)) {
      const heir = shard.inSync.some(({ id }) => id === old.id) ? undefined : heirOf(old);
      if (!heir) continue;
      const nodes = shard.nodes.map((id) => (id === old.id ? heir.id : id));
      return place([withNodes(shard, nodes)], [old], `shard ${shard.id} takes the new node at ${formatAddress(heir)}`);
    }
  }

  for (const pool of [usable, remote]) {
    const need = (shard: Shard): number => vacanciesIn(group, spec, shard, pool === remote);
    const [neediest] = group.shards.toSorted((left, right) => need(right) - need(left));
    if (pool.length === 0 || need(neediest) === 0) continue;
    const added = takeApartFrom(nodesOf(group, neediest), pool);
    const why = `shard ${neediest.id} takes ${formatAddress(added)}`;
    return place([withNodes(neediest, [...neediest.nodes, added.id])], [], why);
  }
  return undefined;
}
