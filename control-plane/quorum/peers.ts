// The sentinels that are connected, and what this one makes of them.
import { type Address, formatAddress, MESH_PORT_OFFSET, sameAddress } from '../../protocol/address.ts';
import { StartupError } from '../../runtime/startup-error.ts';
import type { Member } from '../raft/configuration.ts';
import type { Sentinel } from './founding.ts';

export function checkPeers(self: Address, peers: readonly Address[]): void {
  if (new Set(peers.map(formatAddress)).size < peers.length) {
    throw new StartupError('--peers must list different addresses');
  }
  if (!peers.some((peer) => sameAddress(peer, self))) {
    throw new StartupError(`--peers must include this sentinel's own address, ${formatAddress(self)}`);
  }
  const highestPort = 65535 - MESH_PORT_OFFSET;
  if (peers.some(({ port }) => port > highestPort)) {
    throw new StartupError(
      `a sentinel also listens on its port + ${MESH_PORT_OFFSET}, so use ports up to ${highestPort}`,
    );
  }
}

export class Peers {
  readonly #self: Member;
  readonly #present = new Map<string, Sentinel>();

  constructor(self: Member) {
    this.#self = self;
  }

  /** Whether or not they have a log yet. */
  get all(): Sentinel[] {
    return [...this.#present.values()];
  }

  /** Those without a log. */
  get applicants(): Member[] {
    return this.all.flatMap(({ id, address: { host, port }, greeting }) => (greeting.roll ? [] : [{ id, host, port }]));
  }

  hasLog(id: string): boolean {
    return this.#present.get(id)?.greeting.roll !== undefined;
  }

  /** The member at the address that it now announces, if it is connected. */
  locate(member: Member): Member {
    const now = member.id === this.#self.id ? this.#self : this.#present.get(member.id)?.address;
    return now && !sameAddress(now, member) ? { id: member.id, host: now.host, port: now.port } : member;
  }

  greeted(peer: Sentinel): void {
    this.#present.set(peer.id, peer);
  }

  lost(id: string): void {
    this.#present.delete(id);
  }

  clear(): void {
    this.#present.clear();
  }
}
