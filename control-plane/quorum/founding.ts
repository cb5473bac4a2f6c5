// Who founds a deployment and who belongs to it, decided from what sentinels say when they connect.
// A sentinel founds once, and only with every listed peer, so two deployments never share a running member.
import { createHash } from 'node:crypto';
import { formatAddress } from '../../protocol/address.ts';
import type { Peer } from '../mesh/mesh.ts';
import type { Member } from '../raft/records.ts';

export interface Standing {
  /** The addresses in `--peers`, sorted. */
  readonly peers: readonly string[];
  /** Sorted by id; absent until this sentinel has stored them. */
  readonly founders?: readonly Member[];
}

export type Sentinel = Peer<Standing>;

export function deploymentOf(founders: readonly Member[]): string {
  const ids = founders.map(({ id }) => id).join(' ');
  return createHash('sha256').update(`picket deployment ${ids}`).digest('hex').slice(0, 40);
}

const includes = (founders: readonly Member[], { id }: Sentinel): boolean => founders.some((each) => each.id === id);

/** Why these two must not talk, in words for the log of `self`. */
export function objectionTo(self: Sentinel, other: Sentinel): string | undefined {
  const [ours, theirs] = [self.greeting.founders, other.greeting.founders];
  const peer = `the sentinel at ${formatAddress(other.address)}`;
  if (ours && theirs) {
    const [own, foreign] = [deploymentOf(ours), deploymentOf(theirs)];
    if (own === foreign) return undefined;
    return `${peer} belongs to another deployment (${foreign}, not ${own}) and is refused; check its --dir and --peers`;
  }
  if (ours) {
    if (includes(ours, other)) return undefined;
    return `${peer} is not a member of this deployment and is refused: its id ${other.id} is new, as after a lost disk`;
  }
  if (theirs) {
    if (includes(theirs, self)) return undefined;
    return `this sentinel is not a member of deployment ${deploymentOf(theirs)}, which ${peer} belongs to, and takes no part in it: its id ${self.id} is new, as after a lost disk`;
  }
  const [ownList, theirList] = [self.greeting.peers.join(','), other.greeting.peers.join(',')];
  if (ownList === theirList) return undefined;
  return `${peer} has --peers ${theirList} and this one has ${ownList}; no deployment is founded until they agree`;
}

/** The first configuration, once it is certain. `others` are the connected sentinels that met no objection. */
export function foundersFrom(self: Sentinel, others: readonly Sentinel[]): readonly Member[] | undefined {
  // A peer that has founded saw everyone present, so a sentinel that crashed halfway need not see them all again.
  const stored = others.find(({ greeting }) => greeting.founders)?.greeting.founders;
  if (stored) return stored;
  const present = [self, ...others];
  const addresses = present.map(({ address }) => formatAddress(address)).sort();
  if (addresses.join(',') !== self.greeting.peers.join(',')) return undefined;
  return present
    .map(({ id, address: { host, port } }) => ({ id, host, port }))
    .sort((left, right) => (left.id < right.id ? -1 : 1));
}
