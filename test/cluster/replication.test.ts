// How replicas get the master's data, and what the master holds back until they have it.
import { beforeAll, describe, expect, test } from 'vitest';
import { Deployment, GROUP } from '../harness/deployment.ts';
import { freePorts, until } from '../harness/lab.ts';
import { ask, connect, info, type Server } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { contentsOf, fill, freeze, killAndAwaitRemoval, PATIENT_MS, startGroup, thaw } from './incidents.ts';
import { expectNoLoss } from './ledger.ts';
import { startRelay } from './sockets.ts';

const SMALL_BACKLOG = { 'repl-backlog-size': '16kb' };

describe('a master and its replica', () => {
  const lab = sharedLab();
  let deployment: Deployment;
  let master: Server;
  let replica: Server;
  beforeAll(async () => {
    deployment = await startGroup(lab, 'replicated', {}, { nodeFlags: SMALL_BACKLOG });
    [master, replica] = await deployment.roles().then((roles) => [roles.master, ...roles.replicas]);
  });

  async function syncCounts(): Promise<{ full: number; partial: number }> {
    const fields = await info(lab, master);
    return { full: Number(fields.sync_full), partial: Number(fields.sync_partial_ok) };
  }

  async function expectIdentical(): Promise<void> {
    await deployment.healthy();
    expect(await contentsOf(lab, replica)).toEqual(await contentsOf(lab, master));
  }

  test('hold the same values and deadlines in every database', async () => {
    const client = connect(lab, master, { db: 3 });
    await client.set('relative', 'a', 'EX', 1000);
    await client.incrbyfloat('float', 0.1);
    await client.expire('float', 2000);
    await client.setrange('sparse', 5, 'b');
    await client.copy('relative', 'copy', 'DB', 5);
    await client.move('sparse', 7);
    await client.rename('relative', 'renamed');
    await client.swapdb(5, 9);
    expect(Object.keys(await contentsOf(lab, replica)).sort()).toEqual(['3 float', '3 renamed', '7 sparse', '9 copy']);
    await expectIdentical();
  });

  test('only the master expires a key, though the replica already hides it', async () => {
    const client = connect(lab, replica, { db: 12 });
    await connect(lab, master, { db: 12 }).set('brief', '1', 'PX', 1500);
    await freeze(master);
    await until('the key to be hidden', async () => (await client.get('brief')) === null);
    const { db12 } = await info(lab, replica);
    thaw(master);
    expect(db12).toMatch(/^keys=1,/);
    await until("the master's deletion", async () => (await info(lab, replica)).db12 === undefined);
    expect((await info(lab, master)).expired_keys).toBe('1');
  });

  test('a write, and a read that would show it, are held while the replica is frozen', async () => {
    await deployment.healthy();
    const [writer, reader] = [connect(lab, master), connect(lab, master)];
    await Promise.all([writer.ping(), reader.ping()]);
    const before = await info(lab, master);
    await freeze(replica);
    const replies: unknown[] = [];
    const written = writer.set('held', 'value').then((reply) => replies.push(reply));
    await until('the write', async () => (await info(lab, master)).master_repl_offset !== before.master_repl_offset);
    const read = reader.get('held').then((reply) => replies.push(reply));
    await until('the read', async () => (await info(lab, master)).keyspace_hits !== before.keyspace_hits);
    const early = [...replies];
    thaw(replica);
    await Promise.all([written, read]);
    expect(early).toEqual([]);
    expect(replies.sort()).toEqual(['OK', 'value']);
  });

  test('a short absence takes a partial sync', async () => {
    const { full, partial } = await syncCounts();
    await killAndAwaitRemoval(deployment, replica);
    await fill(lab, master, 'missed', 10);
    replica.program.start();
    await expectIdentical();
    expect(await syncCounts()).toEqual({ full, partial: partial + 1 });
  });

  test('an absence beyond the backlog takes one full sync, with writes going on', async () => {
    const { full } = await syncCounts();
    await killAndAwaitRemoval(deployment, replica);
    await ask(lab, master, 'DEL', 'missed:0');
    await fill(lab, master, 'bulk', 10_000, 500);
    await expectNoLoss(deployment, () => {
      replica.program.start();
      return deployment.healthy();
    });
    await expectIdentical();
    expect((await syncCounts()).full).toBe(full + 1);
  });
});

test('a full sync that is cut short leaves the old data whole, and its replica is not elected', async () => {
  const lab = testLab();
  const deployment = await Deployment.empty(lab, { sentinels: 1, nodeFlags: SMALL_BACKLOG });
  const declare = (replicas: number): Promise<unknown> =>
    deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', replicas, downAfterMs: PATIENT_MS });
  const port = await freePorts();
  const relay = await startRelay(lab, port);
  await declare(0);
  const master = await deployment.addNode({ port, 'announce-port': relay.port });
  await deployment.healthy();
  await declare(1);
  const replica = await deployment.addNode();
  await deployment.healthy();
  await fill(lab, master, 'old', 10);
  const old = await contentsOf(lab, master);

  await killAndAwaitRemoval(deployment, replica);
  await fill(lab, master, 'new', 8000, 1000);
  relay.allowanceBytes = 3 << 20;
  replica.program.start();
  await until('half a copy', async () => /^keys=\d{3}/.test((await info(lab, replica)).db0));
  await expect(ask(lab, replica, 'GET', 'old:0')).rejects.toThrow(/^LOADING/);
  relay.close();
  await master.program.end();

  await deployment.groupWhere('the wait for the master', ({ waitingFor }) => /waits for/.test(waitingFor.join()));
  await until('the copy to be given up', async () => (await info(lab, replica)).loading === '0');
  expect(await contentsOf(lab, replica)).toEqual(old);
  expect((await deployment.group()).status).toBe('down');
});
