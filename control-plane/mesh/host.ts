// The libp2p stack, set up for a handful of known peers: no discovery, no scoring and no dialling of its own.
import './with-resolvers.ts';
import { lookup } from 'node:dns/promises';
import { isIPv6 } from 'node:net';
import { generateKeyPairFromSeed } from '@libp2p/crypto/keys';
import { type GossipSub, gossipsub } from '@libp2p/gossipsub';
import { type Identify, identify } from '@libp2p/identify';
import type { Libp2p, Startable } from '@libp2p/interface';
import { noise } from '@libp2p/noise';
import { tcp } from '@libp2p/tcp';
import { yamux } from '@libp2p/yamux';
import { type Multiaddr, multiaddr } from '@multiformats/multiaddr';
import { createLibp2p } from 'libp2p';
import { type Address, formatAddress, MESH_PORT_OFFSET } from '../../protocol/address.ts';
import { StartupError } from '../../runtime/startup-error.ts';
import { GOSSIP_OPTIONS } from './gossip.ts';
import { privateNetwork } from './private-network.ts';

export const HANDSHAKE_TIMEOUT_MS = 2000;
/** Yamux's smallest window. A larger one would let a single write outgrow the memory of pnet's cipher. */
const STREAM_WINDOW_BYTES = 256 * 1024;
const MAX_CONNECTIONS = 256;

export type Host = Libp2p<{ identify: Identify; gossip: GossipSub }>;

export function meshAddress({ host, port }: Address): Address {
  return { host, port: port + MESH_PORT_OFFSET };
}

/** Uses the system's resolver, as every other connection does; libp2p's own would skip the hosts file. */
export async function resolveAddress({ host, port }: Address): Promise<Multiaddr[]> {
  const found = await lookup(host, { all: true });
  return found.map(({ address }) => multiaddr(`/${isIPv6(address) ? 'ip6' : 'ip4'}/${address}/tcp/${port}`));
}

/** Closing its listener makes libp2p set a timer that it never clears, which would keep the process for a second. */
function addressTimer(components: { addressManager: object }): Startable {
  const addresses: { _updatePeerStoreAddresses?: { stop(): void } } = components.addressManager;
  return {
    start: () => undefined,
    stop: () => undefined,
    afterStop: () => addresses._updatePeerStoreAddresses?.stop(),
  };
}

export async function createHost(keySeed: Uint8Array, secret: string | undefined): Promise<Host> {
  return createLibp2p({
    privateKey: await generateKeyPairFromSeed('Ed25519', keySeed),
    transports: [tcp({ dialOpts: { noDelay: true }, listenOpts: { noDelay: true } })],
    connectionProtector: () => privateNetwork(secret),
    connectionEncrypters: [noise()],
    streamMuxers: [yamux({ enableKeepAlive: false, streamOptions: { maxStreamWindowSize: STREAM_WINDOW_BYTES } })],
    connectionMonitor: { enabled: false },
    connectionManager: {
      maxConnections: MAX_CONNECTIONS,
      // These limits are per address, and all the peers may share one.
      inboundConnectionThreshold: MAX_CONNECTIONS,
      maxIncomingPendingConnections: MAX_CONNECTIONS,
      inboundUpgradeTimeout: HANDSHAKE_TIMEOUT_MS,
      outboundStreamProtocolNegotiationTimeout: HANDSHAKE_TIMEOUT_MS,
    },
    services: {
      // Identifying a peer is what starts gossip with it, so that waits until the peer is admitted.
      identify: identify({ runOnConnectionOpen: false }),
      gossip: gossipsub(GOSSIP_OPTIONS),
      addressTimer,
    },
  });
}

export async function listen(host: Host, address: Address): Promise<void> {
  try {
    const [first] = await resolveAddress(address);
    await host.listen(first);
  } catch (error) {
    // libp2p folds the cause, stack and all, into a message of many lines.
    const code = /\bE[A-Z_]{4,}\b/.exec((error as Error).message)?.[0] ?? 'not a usable address';
    const advice =
      code === 'EADDRINUSE' ? 'is in use; choose another --port' : `cannot be bound (${code}); check --bind`;
    throw new StartupError(`${formatAddress(address)}, the sentinel's port + ${MESH_PORT_OFFSET}, ${advice}`);
  }
}
