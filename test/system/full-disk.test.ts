// Nodes on a real file system of a few megabytes, which another file fills. Mounting it needs root.
import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contentsOf, fill, killAndAwaitRemoval, PATIENT_MS } from '../cluster/incidents.ts';
import { Deployment } from '../harness/deployment.ts';
import { freePorts, type Lab, until } from '../harness/lab.ts';
import { ask, info, type Server, startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { identityIn } from '../node/harm.ts';
import { restart } from '../node/standalone.ts';

const DISK_BYTES = 4 << 20;
const SMALL_BACKLOG = { 'repl-backlog-size': '16kb' };

function smallDisk(lab: Lab) {
  const dir = lab.folder();
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${DISK_BYTES},nr_inodes=64`, 'picket-test', dir]);
  lab.defer(() => execFileSync('umount', ['--lazy', dir]));
  const ballast = (name: string | number): string => join(dir, `ballast-${name}`);
  return {
    dir,
    fillBlocks(spareBytes = 0): void {
      writeFileSync(ballast('spare'), Buffer.alloc(spareBytes));
      expect(() => writeFileSync(ballast('blocks'), Buffer.alloc(DISK_BYTES + 1))).toThrow(/ENOSPC/);
      rmSync(ballast('spare'));
    },
    fillInodes(): void {
      expect(() => {
        for (let count = 0; ; count++) writeFileSync(ballast(count), '');
      }).toThrow(/ENOSPC/);
    },
    clear(): void {
      for (const name of readdirSync(dir)) if (name.startsWith('ballast-')) rmSync(join(dir, name));
    },
  };
}

const logFails = (lab: Lab, node: Server) =>
  until('the log to fail', async () => (await info(lab, node)).aof_last_write_status === 'err');

/** Of the two nodes that are added, the one with the lower port becomes master. */
async function startEmpty(lab: Lab): Promise<Deployment> {
  const deployment = await Deployment.empty(lab, { sentinels: 1, nodeFlags: SMALL_BACKLOG });
  await deployment.rest('PUT', '/groups/main', { kind: 'replicated', replicas: 1, downAfterMs: PATIENT_MS });
  return deployment;
}

test('a log that fills the disk keeps every acknowledged write, through restarts with no room', async () => {
  const lab = testLab();
  const disk = smallDisk(lab);
  const node = await startNode(lab, { dir: disk.dir });
  disk.fillBlocks(200_000);
  let acknowledged = 0;
  const writing = (async () => {
    for (; ; acknowledged++) await ask(lab, node, 'SET', acknowledged, 'v'.repeat(10_000));
  })().catch(() => {});
  await logFails(lab, node);
  for (const signal of ['SIGKILL', 'SIGTERM'] as const) {
    await restart(lab, node, signal);
    await writing;
    expect(acknowledged).toBeGreaterThan(10);
    expect(await ask(lab, node, 'DBSIZE')).toBe(acknowledged);
    disk.fillBlocks();
  }
  disk.clear();
  await until('a write', () => ask(lab, node, 'SET', 'late', 1));
  await restart(lab, node, 'SIGKILL');
  expect(await ask(lab, node, 'DBSIZE')).toBe(acknowledged + 1);
});

test('a rewrite that does not fit gives its room back to the log', async () => {
  const lab = testLab();
  const disk = smallDisk(lab);
  const node = await startNode(lab, { dir: disk.dir });
  await fill(lab, node, 'key', 250, 10_000);
  await ask(lab, node, 'BGREWRITEAOF');
  await until('the failure', async () => (await info(lab, node)).aof_last_bgrewrite_status === 'err');
  await node.program.says(/the snapshot failed.*ENOSPC/);
  await fill(lab, node, 'late', 100, 10_000);
  await restart(lab, node, 'SIGKILL');
  expect(await ask(lab, node, 'DBSIZE')).toBe(350);
});

test.each(['fillBlocks', 'fillInodes'] as const)('a new node starts after %s, and serves once it can', async (way) => {
  const lab = testLab();
  const disk = smallDisk(lab);
  writeFileSync(join(disk.dir, 'lock'), '');
  disk[way]();
  const node = await startNode(lab, { dir: disk.dir });
  await expect(ask(lab, node, 'SET', 'key', 1)).rejects.toThrow(/^MISCONF .*ENOSPC/);
  disk.clear();
  await until('a write', () => ask(lab, node, 'SET', 'key', 2));
  await restart(lab, node, 'SIGKILL');
  expect([await ask(lab, node, 'GET', 'key'), identityIn(disk.dir).doubt]).toEqual(['2', false]);
});

test('a node that cannot record its joining stays out of the in-sync set until it can', async () => {
  const lab = testLab();
  const disk = smallDisk(lab);
  const deployment = await startEmpty(lab);
  const port = await freePorts(2);
  const cramped = await deployment.addNode({ dir: disk.dir, port: port + 1 });
  await cramped.program.says(/spare, waiting/);
  disk.fillBlocks();
  const master = await deployment.addNode({ port });
  await cramped.program.says(/cannot be written.*ENOSPC.*node\.json/);
  await until('a write', () => ask(lab, master, 'SET', 'key', 1));
  expect((await deployment.group()).shards[0].replicas).toMatchObject([{ inSync: false }]);
  disk.clear();
  await deployment.healthy();
  expect(await ask(lab, cramped, 'GET', 'key')).toBe('1');
});

test('a full sync that does not fit leaves the earlier data, and goes through when there is room', async () => {
  const lab = testLab();
  const disk = smallDisk(lab);
  const deployment = await startEmpty(lab);
  const port = await freePorts(2);
  const master = await deployment.addNode({ port });
  const cramped = await deployment.addNode({ dir: disk.dir, port: port + 1 });
  await deployment.healthy();
  await ask(lab, master, 'SET', 'early', 1);
  await killAndAwaitRemoval(deployment, cramped);
  await fill(lab, master, 'key', 100, 10_000);
  disk.fillBlocks(300_000);
  cramped.program.start();
  await cramped.program.says(/the full sync cannot be stored.*ENOSPC/);
  expect(await until('its earlier data', () => ask(lab, cramped, 'KEYS', '*'))).toEqual(['early']);
  disk.clear();
  await deployment.healthy();
  expect(await contentsOf(lab, cramped)).toEqual(await contentsOf(lab, master));
});

test('a master whose disk fills hands over, and comes back as a replica', async () => {
  const lab = testLab();
  const disk = smallDisk(lab);
  const deployment = await startEmpty(lab);
  const port = await freePorts(2);
  const cramped = await deployment.addNode({ dir: disk.dir, port });
  const other = await deployment.addNode({ port: port + 1 });
  await deployment.healthy();
  await ask(lab, cramped, 'SET', 'early', 1);
  disk.fillBlocks();
  await ask(lab, cramped, 'SET', 'large', 'v'.repeat(10_000)).catch(() => {});
  expect(await deployment.successorOf(cramped)).toBe(other);
  await until('a write', () => ask(lab, other, 'SET', 'late', 1));
  disk.clear();
  await deployment.healthy();
  await until('the last write', () => ask(lab, cramped, 'GET', 'late'));
  expect(await ask(lab, other, 'GET', 'early')).toBe('1');
  expect(await contentsOf(lab, cramped)).toEqual(await contentsOf(lab, other));
});
