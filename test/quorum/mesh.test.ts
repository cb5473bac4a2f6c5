// The mesh alone: one connection to a pair, dead connections, versions and bounds.
import { randomBytes } from 'node:crypto';
import { connect, createServer, type Socket } from 'node:net';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createHost, meshAddress, resolveAddress } from '../../control-plane/mesh/host.ts';
import { Mesh } from '../../control-plane/mesh/mesh.ts';
import { encodePacket, MAX_PACKET_BYTES, PacketReader, STREAM_PROTOCOL } from '../../control-plane/mesh/packets.ts';
import type { Address } from '../../protocol/address.ts';
import { newAddresses, until } from './sentinels.ts';

const names = vi.hoisted(() => ({ known: new Map<string, string>(), misses: 0 }));
vi.mock('node:dns/promises', async (importOriginal) => ({
  ...(await importOriginal<object>()),
  lookup: async (host: string) => {
    const address = host === '127.0.0.1' ? host : names.known.get(host);
    if (address) return [{ address }];
    names.misses++;
    throw Object.assign(new Error(`getaddrinfo ENOTFOUND ${host}`), { code: 'ENOTFOUND' });
  },
}));

async function startMesh(id: string, self: Address, peers: Address[]) {
  const seen = {
    connected: new Set<string>(),
    received: [] as string[],
    gossiped: [] as unknown[],
    logged: [] as string[],
  };
  const logger = pino({}, { write: (line) => seen.logged.push(JSON.parse(line).msg) });
  const mesh = new Mesh<null, string>(
    { id, keySeed: Buffer.alloc(32, id), bind: self.host, self, peers, secret: undefined, logger },
    {
      greeting: () => null,
      objection: () => undefined,
      greeted: (peer) => seen.connected.add(peer.id),
      disconnected: (peer) => seen.connected.delete(peer),
      received: (_, message) => seen.received.push(message),
      gossiped: (_, body) => seen.gossiped.push(body),
    },
  );
  onTestFinished(() => mesh.stop());
  await mesh.start();
  return { mesh, ...seen };
}

/** Stands in front of a mesh, and can make the connections so far go dead without closing them. */
async function startProxy(target: Address) {
  const [address] = newAddresses(1);
  const open = new Set<Socket>();
  const sockets: Socket[] = [];
  const server = createServer((near) => {
    const far = connect(meshAddress(target));
    open.add(near);
    sockets.push(near, far);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.setNoDelay().on('error', () => undefined);
      from.on('data', (chunk) => open.has(near) && to.write(chunk));
      from.on('close', () => open.delete(near) && to.destroy());
    }
  });
  await new Promise<void>((resolve) => server.listen(meshAddress(address), resolve));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { address, open, blackHole: () => open.clear() };
}

async function startProxiedPair() {
  const [left, right] = newAddresses(2);
  const proxies = [await startProxy(left), await startProxy(right)];
  const [a, b] = await Promise.all([
    startMesh('a', left, [proxies[1].address]),
    startMesh('b', right, [proxies[0].address]),
  ]);
  const connections = () => proxies[0].open.size + proxies[1].open.size;
  const linked = () => until(() => connections() === 1 && a.connected.has('b') && b.connected.has('a'));
  await linked();
  return { a, b, proxies, connections, linked };
}

test('two peers that dial each other at once keep one connection', async () => {
  const { a, b, connections } = await startProxiedPair();
  a.mesh.send('b', 'direct');
  b.mesh.gossip('broadcast');
  await until(() => b.received.length > 0 && a.gossiped.length > 0);
  expect([b.received, a.gossiped, connections()]).toEqual([['direct'], ['broadcast'], 1]);
});

test('a connection that goes dead without closing is replaced, gossip and all', async () => {
  const { a, b, proxies, linked } = await startProxiedPair();
  for (const proxy of proxies) proxy.blackHole();
  await until(() => [...a.logged, ...b.logged].some((line) => line.includes('it went silent')));
  await linked();
  a.mesh.gossip('from a');
  b.mesh.gossip('from b');
  await until(() => a.gossiped.length > 0 && b.gossiped.length > 0);
  expect([a.gossiped, b.gossiped]).toEqual([['from b'], ['from a']]);
});

test.each(['a', 'b'] as const)('%s restarts behind a dead connection, and its new one takes over', async (id) => {
  const pair = await startProxiedPair();
  const [survivor, proxy] = id === 'a' ? [pair.b, pair.proxies[1]] : [pair.a, pair.proxies[0]];
  for (const each of pair.proxies) each.blackHole();
  await pair[id].mesh.stop();
  const restarted = await startMesh(id, newAddresses(1)[0], [proxy.address]);
  await until(() => restarted.connected.size > 0);
  restarted.mesh.gossip('back');
  await until(() => survivor.gossiped.length > 0);
  survivor.mesh.gossip('welcome');
  await until(() => restarted.gossiped.length > 0);
  expect([survivor.gossiped, restarted.gossiped]).toEqual([['back'], ['welcome']]);
});

test('a peer that stops reading costs its connection, not unbounded memory', async () => {
  const { a, proxies } = await startProxiedPair();
  for (const proxy of proxies) proxy.blackHole();
  for (let count = 0; count < 20; count++) a.mesh.send('b', 'x'.repeat(1 << 20));
  expect(a.connected.has('b')).toBe(false);
});

test('a peer whose name resolves late is dialled once it does', async () => {
  const [left, right] = newAddresses(2);
  await startMesh('b', right, []);
  const { connected } = await startMesh('a', left, [{ ...right, host: 'late.test' }]);
  await until(() => names.misses >= 2);
  expect(connected.size).toBe(0);
  names.known.set('late.test', '127.0.0.1');
  await until(() => connected.has('b'));
});

test('gossip goes around a missing link', async () => {
  const [left, middle, right] = newAddresses(3);
  const [a, , c] = await Promise.all([
    startMesh('a', left, [middle]),
    startMesh('b', middle, []),
    startMesh('c', right, [middle]),
  ]);
  await until(() => {
    a.mesh.gossip('relayed');
    return c.gossiped.length > 0;
  });
  expect([c.gossiped[0], c.connected.has('a')]).toEqual(['relayed', false]);
});

test('a peer with another protocol version is refused, naming both versions', async () => {
  const [self, address] = newAddresses(2);
  const { logged, connected } = await startMesh('a', self, []);
  const newer = await createHost(randomBytes(32), undefined);
  onTestFinished(() => newer.stop());
  const stream = await newer.dialProtocol(await resolveAddress(meshAddress(self)), STREAM_PROTOCOL);
  stream.send(encodePacket({ type: 'hello', version: 2, id: 'b', incarnation: '1', address, greeting: null }));
  await until(() => stream.status !== 'open');
  expect(logged).toEqual([expect.stringContaining('speaks mesh protocol 2 and this one speaks 1')]);
  expect(connected.size).toBe(0);
});

test('packets are read however they are split, and an oversized one is refused from its length alone', () => {
  const packets = [{ type: 'ping' }, { type: 'message', body: 'é' }] as const;
  const reader = new PacketReader();
  expect([...Buffer.concat(packets.map(encodePacket))].flatMap((byte) => reader.read(Uint8Array.of(byte)))).toEqual(
    packets,
  );
  const length = Buffer.alloc(4);
  length.writeUInt32LE(MAX_PACKET_BYTES + 1);
  expect(() => reader.read(length)).toThrow('over the limit');
});
