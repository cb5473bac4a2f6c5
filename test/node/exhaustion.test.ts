// A node whose disk is full, or that has no file descriptors left. Resource limits stand in for both.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { freePorts, HOST, type Lab, PICKET, until } from '../harness/lab.ts';
import { answering, ask, connect, type Flags, info, type Server, startNode, toArguments } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { identityIn } from './harm.ts';
import { encode, RawConnection } from './raw-connection.ts';
import { restart, startAgain } from './standalone.ts';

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
  await expect(ask(lab, node, 'MGET', 'early', 'large')).rejects.toThrow(/^MISCONF .*EFBIG/);
  await expect(ask(lab, node, 'DBSIZE')).rejects.toThrow(/^MISCONF .*EFBIG/);
  // One key in 4096 shares its stamp with the one that did not fit, and is refused with it.
  const reads = ['early', 'missing', 'absent'].map((key) => ask(lab, node, 'EXISTS', key));
  expect(await Promise.any(reads)).toBeTypeOf('number');

  limit(node, 'fsize', 'unlimited');
  expect(await writer.reply()).toBe('+OK\r\n');
  await ask(lab, node, 'SET', 'late', 'too');
  await restart(lab, node, 'SIGKILL');
  expect(await ask(lab, node, 'MGET', 'early', 'large', 'refused', 'late')).toEqual(['kept', TOO_LARGE, null, 'too']);
});

test('with a full log, no watched transaction, blocked client or script that only reads is left waiting', async () => {
  const lab = testLab();
  const node = await startNode(lab);
  const [watcher, writer] = [await RawConnection.open(lab, node), await RawConnection.open(lab, node)];
  await watcher.pipeline([['WATCH', 'large'], ['MULTI']]);
  const popper = await RawConnection.open(lab, node);
  const popperId = (await popper.call('CLIENT', 'ID')).slice(1, -2);
  popper.send('BLPOP jobs 0\r\n');
  await until('it to block', async () => (await info(lab, node)).blocked_clients === '1');
  limit(node, 'fsize', ROOM_BYTES);
  writer.send(encode(['SET', 'large', 'v'.repeat(9 << 20)]));
  await until('the log to fail', async () => (await info(lab, node)).aof_last_write_status === 'err');
  expect(await watcher.call('EXEC')).toMatch(/^-EXECABORT .*MISCONF/);
  await ask(lab, node, 'CLIENT', 'UNBLOCK', popperId, 'TIMEOUT');
  expect(await popper.reply()).toMatch(/^-MISCONF/);
  const scripts = ['one', 'two', 'three'].map((key) => ask(lab, node, 'EVAL', 'return 7', 1, key));
  expect(await Promise.any(scripts)).toBe(7);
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

/** Returns once a BGSAVE has failed, with `early` in the last good snapshot and `large` in none. */
async function failToSave(lab: Lab, flags: Flags): Promise<Server> {
  const node = await startNode(lab, { appendonly: 'no', ...flags });
  await connect(lab, node).pipeline().set('early', 'kept').save().set('large', TOO_LARGE).exec();
  limit(node, 'fsize', ROOM_BYTES);
  await ask(lab, node, 'BGSAVE');
  await until('the failure', async () => (await info(lab, node)).rdb_last_bgsave_status === 'err');
  return node;
}

test('a snapshot that does not fit leaves the last good one; with no save rules, writes go on', async () => {
  const lab = testLab();
  const node = await failToSave(lab, { save: '' });
  await expect(ask(lab, node, 'SAVE')).rejects.toThrow(/the snapshot failed.*EFBIG/);
  expect(await ask(lab, node, 'SET', 'late', 1)).toBe('OK');
  expect(readdirSync(node.dir).filter((name) => name.endsWith('.tmp'))).toEqual([]);
  await restart(lab, node, 'SIGKILL');
  expect(await ask(lab, node, 'MGET', 'early', 'large')).toEqual(['kept', null]);
});

test('with save rules and no log, writes are refused from a failed save until one succeeds', async () => {
  const lab = testLab();
  const node = await failToSave(lab, {});
  await expect(ask(lab, node, 'SET', 'late', 1)).rejects.toThrow(/^MISCONF .*configured to save RDB snapshots/);
  expect(await ask(lab, node, 'GET', 'early')).toBe('kept');
  limit(node, 'fsize', 'unlimited');
  await ask(lab, node, 'SAVE');
  expect(await ask(lab, node, 'SET', 'late', 1)).toBe('OK');
});

test('with no log, a node that is told to stop waits for room to save', async () => {
  const lab = testLab();
  const node = await failToSave(lab, {});
  node.program.signal('SIGTERM');
  await node.program.says(/waiting for room to save.*EFBIG/);
  limit(node, 'fsize', 'unlimited');
  expect(await node.program.exited).toBe(0);
  await startAgain(lab, node);
  expect(await ask(lab, node, 'MGET', 'early', 'large')).toEqual(['kept', TOO_LARGE]);
});

test('a node that starts with no room at all serves reads, names the file, and writes once it can', async () => {
  const lab = testLab();
  const first = await startNode(lab);
  await ask(lab, first, 'SET', 'early', 'kept');
  await first.program.end('SIGTERM');
  const node = await launchInShell(lab, 'ulimit -S -f 0; exec "$@"', { dir: first.dir });
  await answering(lab, node);
  await expect(ask(lab, node, 'SET', 'refused', 1)).rejects.toThrow(/^MISCONF .*EFBIG.*node\.json/);
  expect(await ask(lab, node, 'GET', 'early')).toBe('kept');
  limit(node, 'fsize', 'unlimited');
  await until('a write', () => ask(lab, node, 'SET', 'late', 'too'));
  expect(identityIn(first.dir)).toMatchObject({ doubt: false, run: { stoppedCleanly: false } });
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
