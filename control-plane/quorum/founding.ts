// Who founds a quorum, who joins it and who has left it, decided from what sentinels say when they connect.
// A sentinel founds once, and only with every listed peer, so two quorums never share a running member.
import { createHash } from 'node:crypto';
import { formatAddress } from '../../protocol/address.ts';
import type { Peer } from '../mesh/mesh.ts';
import type { Member } from '../raft/configuration.ts';

export const FOUNDING_SIZES = [1, 3, 5];

/** A quorum, and the ids in the latest configuration that a member knows to be committed. */
export interface Roll {
  readonly lineage: string;
  readonly index: number;
  readonly ids: readonly string[];
}

export interface Standing {
  /** The addresses in `--peers`, sorted. */
  readonly peers: readonly string[];
  /** Absent until this sentinel has a log. */
  readonly roll?: Roll;
  /** Its log is a restored copy, which has not caught up with a leader yet. */
  readonly isCopy?: boolean;
}

export type Sentinel = Peer<Standing>;

export function lineageOf(founders: readonly Member[]): string {
  const ids = founders.map(({ id }) => id).join(' ');
  return createHash('sha256').update(`picket deployment ${ids}`).digest('hex').slice(0, 40);
}

/** Why these two must not talk, in words for the log of `self`. A sentinel without a log may wait beside any quorum. */
export function objectionTo(self: Sentinel, other: Sentinel): string | undefined {
  const [ours, theirs] = [self.greeting.roll, other.greeting.roll];
  const peer = `the sentinel at ${formatAddress(other.address)}`;
  if (ours && theirs && ours.lineage !== theirs.lineage)
    return `${peer} belongs to another quorum (${theirs.lineage}, not ${ours.lineage}) and is refused; check its --dir and --peers`;
  const [ownList, theirList] = [self.greeting.peers.join(','), other.greeting.peers.join(',')];
  if (ours || theirs || ownList === theirList) return undefined;
  return `${peer} has --peers ${theirList} and this one has ${ownList}; no deployment is founded until they agree`;
}

/** The first configuration, once it is certain. `others` are the connected sentinels that met no objection. */
export function foundersFrom(self: Sentinel, others: readonly Sentinel[]): readonly Member[] | undefined {
  const present = [self, ...others];
  if (!FOUNDING_SIZES.includes(present.length) || others.some(({ greeting }) => greeting.roll)) return undefined;
  const addresses = present.map(({ address }) => formatAddress(address)).sort();
  if (addresses.join(',') !== self.greeting.peers.join(',')) return undefined;
  return present
    .map(({ id, address: { host, port } }) => ({ id, host, port }))
    .sort((left, right) => (left.id < right.id ? -1 : 1));
}

/** A roll that names a sentinel without a log: it has been added, or it crashed halfway through the founding. */
export function invitationFor(id: string, others: readonly Sentinel[]): Roll | undefined {
  return others.find(({ greeting }) => greeting.roll?.ids.includes(id))?.greeting.roll;
}

export function showsRemoval(roll: Roll | undefined, id: string, joinedIndex: number): boolean {
  return roll !== undefined && roll.index > joinedIndex && !roll.ids.includes(id);
}
