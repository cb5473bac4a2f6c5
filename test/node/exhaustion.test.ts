// A node whose disk is full, or that has no file descriptors left. Resource limits stand in for both.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { freePorts, HOST, type Lab, PICKET, until } from '../harness/lab.ts';
import { answering, ask, connect, type Flags, info, type Server, startNode, toArguments } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { RawConnection } from './raw-connection.ts';
import { filesOf, refusalOf, restart, startAgain } from './standalone.ts';

const ROOM_BYTES = 4096;
const TOO_LARGE = 'v'.repeat(2 * ROOM_BYTES);

function limit({ program }: Server, resource: 'fsize' | 'nofile', value: number | 'unlimited'): void {
  execFileSync('prlimit', [`--pid=${program.pid}`, `--${resource}=${value}:`]);
}

async function launchInShell(lab: Lab, script: string, flags: Flags = {}): Promise<Server> {
  const place = { dir: lab.folder(), port: await freePorts() };
  const program = lab.run(['sh', '-c', script, 'sh', ...PICKET, 'node', ...toArguments({ ...place, ...flags })]);
  return { ...place, host: HOST, program };
}

/** Returns the connection whose write did not fit. */
async function fillLog(lab: Lab, node: Server): Promise<RawConnection> {
  await ask(lab, node, 'SET', 'early', 'kept');
  limit(node, 'fsize', ROOM_BYTES);
  const writer = (await RawConnection.open(lab, node)).send(`SET large ${TOO_LARGE}\r\n`);
  await until('the log to fail', async () => (await info(lab, node)).aof_last_write_status === 'err');
  return writer;
}

test('a full log refuses writes and serves reads, and goes on when there is room', async () => {
  const lab = testLab();
  const node = await startNode(lab);
  const writer = await fillLog(lab, node);
  await node.program.says(/the log cannot be written.*EFBIG/);
  await expect(ask(lab, node, 'SET', 'refused', 1)).rejects.toThrow(/^MISCONF .*EFBIG/);
  await expect(ask(lab, node, 'BGSAVE')).rejects.toThrow(/the snapshot failed.*EFBIG/);
  expect(await ask(lab, node, 'GET', 'early')).toBe('kept');

  limit(node, 'fsize', 'unlimited');
  expect(await writer.reply()).toBe('+OK\r\n');
  await ask(lab, node, 'SET', 'late', 'too');
  await restart(lab, node, 'SIGKILL');
  expect(await ask(lab, node, 'MGET', 'early', 'large', 'refused', 'late')).toEqual(['kept', TOO_LARGE, null, 'too']);
});

test.each(['SIGTERM', 'SIGKILL'] as const)('a write that did not fit is not acknowledged by %s', async (signal) => {
  const lab = testLab();
  const node = await startNode(lab);
  const writer = await fillLog(lab, node);
  await restart(lab, node, signal);
  expect(await writer.untilClosed()).toBe('');
  expect(await ask(lab, node, 'MGET', 'early', 'large')).toEqual(['kept', null]);
});

test.each(['json', 'text'])('a node outlives %s output that cannot be written, and resumes it', async (format) => {
  const lab = testLab();
  const output = join(lab.folder(), 'output');
  writeFileSync(output, TOO_LARGE);
  const node = await launchInShell(lab, `exec "$@" >> '${output}'`, { 'log-format': format });
  await answering(lab, node);
  const writer = await fillLog(lab, node);
  limit(node, 'fsize', 'unlimited');
  expect(await writer.reply()).toBe('+OK\r\n');
  expect(readFileSync(output, 'utf8')).toContain('the log can be written again');
});

test('a snapshot that does not fit is reported, and the last good one is kept', async () => {
  const lab = testLab();
  const node = await startNode(lab, { appendonly: 'no' });
  const client = connect(lab, node);
  await client.pipeline().set('early', 'kept').save().set('large', TOO_LARGE).exec();
  const good = filesOf(node, 'snapshot');
  limit(node, 'fsize', ROOM_BYTES);
  await client.bgsave();
  await until('the failure', async () => (await info(lab, node)).rdb_last_bgsave_status === 'err');
  await expect(client.save()).rejects.toThrow(/the snapshot failed.*EFBIG/);
  expect(await node.program.end('SIGTERM')).toBe(1);
  expect(node.program.output).toMatch(/^error: EFBIG.*snapshot/m);
  expect(readdirSync(node.dir).filter((name) => name.endsWith('.tmp'))).toEqual([]);
  expect(filesOf(node, 'snapshot')).toEqual(good);
  await startAgain(lab, node);
  expect(await ask(lab, node, 'MGET', 'early', 'large')).toEqual(['kept', null]);
});

test('a node with no room at all names the file that it cannot write', async () => {
  const { program, dir } = await launchInShell(testLab(), 'ulimit -f 0; exec "$@"');
  expect(await refusalOf(program)).toMatch(new RegExp(`^EFBIG.*${join(dir, 'node.json')}`));
});

test('a snapshot that is short of descriptors, at any step, harms neither the node nor its log', async () => {
  const lab = testLab();
  const node = await launchInShell(lab, 'exec "$@"');
  await node.program.says(/listening on/);
  const connection = await RawConnection.open(lab, node);
  const replies: string[] = [];
  for (const spare of [0, 1, 2, 3]) {
    await connection.call('INCR', 'count');
    const used = new Set(readdirSync(`/proc/${node.program.pid}/fd`).map(Number));
    const free = Array.from({ length: used.size + spare + 1 }, (_, number) => number).filter((at) => !used.has(at));
    limit(node, 'nofile', free[spare]);
    replies.push(await connection.call('BGSAVE'));
    await until('its end', async () => (await connection.call('INFO', 'persistence')).includes('save_in_progress:0'));
  }
  expect([replies[0], replies[3]]).toEqual([expect.stringContaining('EMFILE'), expect.stringContaining('started')]);
  expect(await connection.call('INCR', 'count')).toBe(':5\r\n');
  await restart(lab, node, 'SIGKILL');
  expect(await ask(lab, node, 'GET', 'count')).toBe('5');
});
