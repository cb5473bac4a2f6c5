// Replicas and subscribers that are slow or stuck, beside a server whose memory is capped.
import { hash } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { Deployment, GROUP } from '../harness/deployment.ts';
import { freePorts, type Lab, sleep, until } from '../harness/lab.ts';
import { ask, connect, type Flags, info, type Server } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { capMemory, flood, MB } from '../node/memory-cap.ts';
import { encode, RawConnection } from '../node/raw-connection.ts';
import { contentsOf, fill, freeze, PATIENT_MS, startGroup, thaw } from './incidents.ts';
import { startThrottle } from './sockets.ts';

const NO_DISK = { appendonly: 'no', save: '' };
const VALUE = 'v'.repeat(MB / 8);

/** A master with 16 MB of data and no replica yet. Replicas will reach it through the throttle. */
async function masterBehindThrottle(lab: Lab, flags: Flags, downAfterMs = PATIENT_MS) {
  const deployment = await Deployment.empty(lab, { sentinels: 1, nodeFlags: { ...NO_DISK, ...flags } });
  const declare = (replicas: number): Promise<unknown> =>
    deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', replicas, minInSync: 1, downAfterMs });
  const port = await freePorts();
  const throttle = await startThrottle(lab, port);
  await declare(0);
  const master = await deployment.addNode({ port, 'announce-port': throttle.port });
  await deployment.healthy();
  await fill(lab, master, 'old', 1600, 10_000);
  async function addReplicas(count: number): Promise<Server[]> {
    await declare(count);
    const replicas: Server[] = [];
    while (replicas.length < count) replicas.push(await deployment.addNode());
    return replicas;
  }
  return { deployment, master, throttle, addReplicas };
}

/** Up to 25 MB a second. Returns the way to stop, which throws if any write failed. */
function writeSteadily(lab: Lab, master: Server): () => Promise<void> {
  const client = connect(lab, master);
  let isWriting = true;
  const writing = (async () => {
    for (let count = 0; isWriting; count++)
      await Promise.all([client.set(`new:${count % 10}`, `${count}${VALUE}`), sleep(5)]);
  })();
  writing.catch(() => {});
  return () => {
    isWriting = false;
    return writing;
  };
}

describe('in one group', () => {
  const lab = sharedLab();
  let deployment: Deployment;
  beforeAll(async () => {
    const nodeFlags = { ...NO_DISK, 'client-query-buffer-limit': '1mb' };
    deployment = await startGroup(lab, 'replicated', {}, { nodeFlags });
  });

  test('writers are no longer read while a replica is frozen, and lose nothing', async () => {
    const { master, replicas } = await deployment.roles();
    const writers = [await RawConnection.open(lab, master), await RawConnection.open(lab, master)];
    capMemory(master);
    await freeze(replicas[0]);
    for (const [index, { socket }] of writers.entries()) flood(socket, encode(['SET', index, VALUE]), 1200);
    const waitingInput = async (): Promise<number[]> =>
      Array.from(`${await ask(lab, master, 'CLIENT', 'LIST')}`.matchAll(/qbuf=(\d{6,})/g), ([, bytes]) =>
        Number(bytes),
      );
    await until('both to wait', async () => (await waitingInput()).filter((bytes) => bytes >= MB / 4).length === 2);
    expect(Math.max(...(await waitingInput()))).toBeLessThan(MB);
    expect(Number((await info(lab, master)).master_repl_offset)).toBeLessThan(9 * MB);
    thaw(replicas[0]);
    for (const writer of writers)
      for (let count = 0; count < 1200; count++) expect(await writer.reply()).toBe('+OK\r\n');
    expect((await info(lab, master)).sync_full).toBe('1');
  });

  test('a client with too many held replies is no longer read, and is not refused', async () => {
    const { master, replicas } = await deployment.roles();
    const client = await RawConnection.open(lab, master);
    await freeze(replicas[0]);
    flood(client.send('SET held 1\r\n').socket, encode(['ECHO', VALUE]), 200);
    await until('it to wait', async () =>
      /qbuf=[3-9]\d{5} |qbuf=2[6-9]\d{4} /.test(`${await ask(lab, master, 'CLIENT', 'LIST')}`),
    );
    thaw(replicas[0]);
    expect(await client.reply()).toBe('+OK\r\n');
    for (let count = 0; count < 200; count++) expect((await client.reply()).length).toBeGreaterThan(VALUE.length);
  });

  test("a sentinel's subscriber that reads nothing is closed, and the others still hear", async () => {
    const [sentinel] = deployment.sentinels;
    const [stuck, sound] = [await RawConnection.open(lab, sentinel), await RawConnection.open(lab, sentinel)];
    for (const subscriber of [stuck, sound]) await subscriber.call('SUBSCRIBE', '+switch-master');
    await stuck.call('PSUBSCRIBE', '*');
    const clients = async (): Promise<string> => `${await ask(lab, sentinel, 'CLIENT', 'LIST')}`;
    stuck.socket.pause();
    await until('unread replies', async () => {
      stuck.send(encode(['PING', 'x'.repeat(60_000)]).repeat(8));
      return /omem=[2-9]\d{6}/.test(await clients());
    });
    await deployment.switchOver();
    expect(await sound.reply()).toContain('+switch-master');
    await until('the closing', async () => !(await clients()).includes('psub=1'));
  });
});

test('a full sync that cannot keep up backs off and names the limit, and converges once it can', async () => {
  const lab = testLab();
  const limit = { 'client-output-buffer-limit': 'replica 4mb 0 0' };
  const { deployment, master, throttle, addReplicas } = await masterBehindThrottle(lab, limit);
  capMemory(master);
  throttle.bytesPerSecond = 3 * MB;
  const stopWriting = writeSteadily(lab, master);
  const [replica] = await addReplicas(1);
  const cause = 'it had over 4194304 bytes unsent \\(client-output-buffer-limit replica\\)';
  await master.program.says(new RegExp(`lost a replica's link: ${cause}`));
  await replica.program.says(new RegExp(`puts off this node's full sync for \\d+ s, because ${cause}`));
  throttle.bytesPerSecond = Number.POSITIVE_INFINITY;
  await deployment.healthy();
  await stopWriting();
  const digestOf = async (node: Server) =>
    hash('sha1', JSON.stringify(Object.entries(await contentsOf(lab, node)).sort()));
  expect(await digestOf(replica)).toBe(await digestOf(master));
});

test('stuck replicas leave a snapshot for the disk, and give theirs back at repl-timeout', async () => {
  const lab = testLab();
  const { deployment, master, throttle, addReplicas } = await masterBehindThrottle(lab, { 'repl-timeout': 2 });
  throttle.bytesPerSecond = 10_000;
  const replicas = await addReplicas(6);
  await until('five full syncs', async () => Number((await info(lab, master)).sync_full) >= 5);
  expect(await ask(lab, master, 'SAVE')).toBe('OK');
  await master.program.says(/its full sync stood still for 2 s \(repl-timeout\)/);
  throttle.bytesPerSecond = Number.POSITIVE_INFINITY;
  await deployment.healthy();
  for (const replica of replicas) expect(await ask(lab, replica, 'DBSIZE')).toBe(1600);
});

test('a replica that takes in a large value for twice downAfterMs stays in sync', async () => {
  const lab = testLab();
  const { deployment, master, throttle, addReplicas } = await masterBehindThrottle(lab, {}, 1000);
  const [replica] = await addReplicas(1);
  await deployment.healthy();
  const { version } = await deployment.topology();
  throttle.bytesPerSecond = 8 * MB;
  await ask(lab, master, 'SET', 'large', 'v'.repeat(16 * MB));
  expect(await ask(lab, replica, 'STRLEN', 'large')).toBe(16 * MB);
  expect((await deployment.topology()).version).toBe(version);
});
