// Redis's own command-line client, with its default options, against `picket up`.
import { spawnSync } from 'node:child_process';
import { beforeAll, expect, test } from 'vitest';
import { startGroup } from '../cluster/incidents.ts';
import { HOST, type Program } from '../harness/lab.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { killFirstMaster, UpRun } from '../up/up-run.ts';

const lab = sharedLab();
let up: UpRun;
let program: Program;
beforeAll(async () => {
  up = await UpRun.prepare(lab);
  program = await up.start();
});

function redisCli(args: (string | number)[], input = ''): string {
  const { status, stdout, stderr } = spawnSync('redis-cli', args.map(String), {
    input,
    encoding: 'utf8',
    timeout: 30_000,
  });
  expect(status, stdout + stderr).toBe(0);
  return stdout.trim();
}

test('--pipe loads a shard', async () => {
  const { shards } = await up.groupWhere('health', ({ status }) => status === 'healthy');
  const commands = Array.from({ length: 20_000 }, (_, index) => `SET {b}${index} ${index}\r\n`);
  expect(redisCli(['-p', `${shards[0].master?.port}`, '--pipe'], commands.join(''))).toContain(
    'errors: 0, replies: 20000',
  );
  expect(redisCli(['-c', '-p', up.port + 1, 'GET', '{b}19999'])).toBe('19999');
});

test('--cluster check finds agreement and every slot covered', () => {
  const report = redisCli(['--cluster', 'check', `${HOST}:${up.port}`]);
  expect(report).toContain('All nodes agree about slots configuration');
  expect(report).toContain('All 16384 slots covered');
  expect(report.match(/1 additional replica/g)).toHaveLength(3);
});

test('--cluster check finds every slot and every key after a group has grown, and after it has shrunk', async () => {
  const deployment = await startGroup(testLab(), 'sharded');
  const writes = Array.from({ length: 500 }, (_, index) => `SET key:${index} ${index}\n`);
  redisCli(['-c', '-p', deployment.nodes[0].port], writes.join(''));
  await deployment.addSpares(2);
  for (const shards of [3, 2]) {
    await deployment.declare({ shards });
    await deployment.groupWhere('the shards', (group) => group.status === 'healthy' && group.shards.length === shards);
    const report = redisCli(['--cluster', 'check', `${HOST}:${(await deployment.roles()).master.port}`]);
    expect(report).toContain(`500 keys in ${shards} masters`);
    expect(report).toContain('All nodes agree about slots configuration');
    expect(report).toContain('All 16384 slots covered');
    expect(report).not.toMatch(/WARNING|ERR/);
    expect(report.match(/1 additional replica/g)).toHaveLength(shards);
  }
});

test('-c follows redirections to every shard, before and after a failover', async () => {
  const keys = ['a', 'b', 'c'];
  const incrementAll = (port: number): string[] => keys.map((key) => redisCli(['-c', '-p', port, 'INCR', key]));
  expect(incrementAll(up.port)).toEqual(['1', '1', '1']);
  const port = await killFirstMaster(program);
  await up.groupWhere('its return', ({ status, shards }) => status === 'healthy' && shards[0].master?.port !== port);
  expect(incrementAll(port)).toEqual(['2', '2', '2']);
});
