// What INFO, SLOWLOG, LATENCY and MONITOR tell of the commands that a node runs.
import { beforeAll, beforeEach, expect, test } from 'vitest';
import { Histogram } from '../../node/monitoring/histogram.ts';
import { Dice } from '../engine/dice.ts';
import { until } from '../harness/lab.ts';
import { ask, connect, info, type Server, startNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { encode, RawConnection, type Words } from './raw-connection.ts';

const lab = sharedLab();
let node: Server;
let connection: RawConnection;
const open = () => RawConnection.open(lab, node);
const times = (count: number, ...commands: Words[]): Words[] => Array(count).fill(commands).flat();

async function blockOn(key: string): Promise<RawConnection> {
  const blocked = (await open()).send(encode(['BLPOP', key, 0]));
  await until('the block', async () => (await connection.call('CLIENT', 'LIST')).includes('flags=b'));
  return blocked;
}

beforeAll(async () => {
  node = await startNode(lab);
  connection = await open();
});

beforeEach(async () => {
  await connection.pipeline([
    ['CONFIG', 'SET', 'slowlog-log-slower-than', 10_000],
    ['FLUSHALL'],
    ['CONFIG', 'RESETSTAT'],
  ]);
});

test("a script's own error code cannot break a line of INFO", async () => {
  await connection.call('EVAL', 'return {err = ARGV[1]}', 0, 'A:b,c=\x1b\xff reason');
  expect(await connection.call('INFO', 'errorstats')).toContain('\nerrorstat_A_b_c___:count=1\r');
});

test('calls, failures and refusals are counted exactly, within the batch that asks', async () => {
  const replies = await connection.pipeline([
    ...times(300, ['SET', 'k', 'v'], ['GET', 'k'], ['GET', 'absent']),
    ...times(2, ['LPUSH', 'k', 'v'], ['GET'], ['NOTHING'], ['MULTI'], ['INCR', 'k'], ['EXEC']),
    ['INFO', 'all'],
  ]);
  const text = replies.at(-1);
  for (const [name, calls, rejected, failed] of [
    ['set', 300, 0, 0],
    ['get', 600, 2, 0],
    ['lpush', 2, 0, 2],
    ['incr', 2, 0, 2],
    ['exec', 2, 0, 0],
  ])
    expect(text).toMatch(
      new RegExp(`cmdstat_${name}:calls=${calls},.*,rejected_calls=${rejected},failed_calls=${failed}\r`),
    );
  for (const line of [
    'errorstat_ERR:count=6',
    'errorstat_WRONGTYPE:count=2',
    'total_error_replies:8',
    'keyspace_misses:300',
  ])
    expect(text).toContain(`\n${line}\r`);
  expect(text).toMatch(/latency_percentiles_usec_get:p50=[\d.]+,p99=[\d.]+,p99.9=[\d.]+\r/);
  expect(await ask(lab, node, 'LATENCY', 'HISTOGRAM', 'GET', 'nothing')).toEqual([
    'get',
    ['calls', 600, 'histogram_usec', expect.arrayContaining([600])],
  ]);
});

test('network bytes are exact, and the rate of commands follows them', async () => {
  const set = ['SET', 'k', 'v'.repeat(5000)];
  await connection.call(...set);
  const text = await connection.call('INFO', 'stats');
  expect(text).toContain(`total_net_input_bytes:${encode(set).length + encode(['INFO', 'stats']).length}\r`);
  await until('a rate', async () => Number((await info(lab, node)).instantaneous_ops_per_sec) > 0);
});

test('a blocked command is one call, and enters the slow log when it is answered', async () => {
  await connection.pipeline([
    ['CONFIG', 'SET', 'slowlog-log-slower-than', 0],
    ['SLOWLOG', 'RESET'],
  ]);
  const blocked = await blockOn('queue');
  expect(await connection.call('SLOWLOG', 'GET', -1)).not.toContain('BLPOP');
  await connection.call('RPUSH', 'queue', 'job');
  await blocked.reply();
  expect((await connection.call('SLOWLOG', 'GET', -1)).match(/BLPOP/g)).toHaveLength(1);
  expect(await connection.call('INFO', 'commandstats')).toContain('cmdstat_blpop:calls=1,');
});

test('the slow log cuts long requests, hides passwords, and keeps only the latest', async () => {
  await connection.pipeline([
    ['CONFIG', 'SET', 'slowlog-log-slower-than', 0, 'slowlog-max-len', 3],
    ['DEL', 'k'.repeat(130), ...Array(40).fill('k')],
    ['HELLO', 2, 'AUTH', 'someone', 'sesame'],
    ['CONFIG', 'SET', 'masterauth', 'sesame', 'slowlog-max-len', 9],
  ]);
  const entries = await connection.pipeline([
    ['SLOWLOG', 'GET'],
    ['SLOWLOG', 'LEN'],
  ]);
  expect(entries[0]).toMatch(
    /^\*3\r.*masterauth.*redacted.*AUTH.*redacted.*k\.\.\. \(2 more bytes\).*\(11 more arguments\)/s,
  );
  expect(entries[0]).not.toContain('sesame');
  expect(entries[1]).toBe(':3\r\n');
});

test('a slow command among cheap ones is the one that is reported', async () => {
  await connection.pipeline([
    ['SETRANGE', 'big', 32 << 20, 'v'],
    ['CONFIG', 'SET', 'slowlog-log-slower-than', 1000, 'latency-monitor-threshold', 1],
    ['SLOWLOG', 'RESET'],
  ]);
  await connect(lab, node).pipeline().ping().getBuffer('big').ping().exec();
  expect(await connection.call('SLOWLOG', 'GET')).toContain('get\r\n$3\r\nbig');
  expect(await connection.call('LATENCY', 'LATEST')).toContain('fast-command');
  expect(await connection.call('LATENCY', 'GRAPH', 'fast-command')).toMatch(/fast-command - high \d+ ms.*#/s);
  expect(await connection.call('LATENCY', 'DOCTOR')).toContain('very big values');
  await connection.call('CONFIG', 'SET', 'latency-monitor-threshold', 0);
  expect(await connection.call('LATENCY', 'RESET', 'fast-command', 'nothing')).toBe(':1\r\n');
  expect(await connection.call('LATENCY', 'HISTORY', 'fast-command')).toBe('*0\r\n');
});

test('MONITOR shows each command once, in order, until RESET', async () => {
  const monitor = await open();
  await monitor.call('MONITOR');
  const blocked = await blockOn('queue');
  await connection.pipeline([
    ['AUTH', 'sesame'],
    ['CONFIG', 'GET', 'save'],
    ['MULTI'],
    ['RPUSH', 'queue', '"\\\n\xff'],
    ['EXEC'],
    ['EVAL', 'return redis.call("get", "k")', 0],
    ['ECHO', 'last'],
  ]);
  await blocked.reply();
  const lines: string[] = [];
  while (!lines.at(-1)?.includes('last')) lines.push(await monitor.reply());
  expect(lines.map((line) => line.replace(/^\+\d+\.\d{6} \[0 127\.0\.0\.1:\d+\] (.*)\r\n$/, '$1'))).toEqual([
    '"BLPOP" "queue" "0"',
    '"AUTH" "(redacted)"',
    '"MULTI"',
    String.raw`"RPUSH" "queue" "\"\\\n\xff"`,
    '"EXEC"',
    expect.stringMatching(/^"EVAL" /),
    expect.stringMatching(/ \[0 lua\] "get" "k"\r/),
    '"ECHO" "last"',
  ]);
  expect(await monitor.pipeline([['RESET'], ['PING'], ['PING']])).toEqual(['+RESET\r\n', '+PONG\r\n', '+PONG\r\n']);
});

test('percentiles are within a sixteenth of the true ones', () => {
  const dice = new Dice(1);
  const samples = Array.from({ length: 1000 }, () => 2 ** (dice.below(2600) / 100)).sort((one, other) => one - other);
  const histogram = new Histogram();
  for (const sample of samples) histogram.add(sample, 1);
  for (let percent = 1; percent <= 100; percent++) {
    const ratio = histogram.percentile(percent) / samples[10 * percent - 1];
    expect(ratio).toBeGreaterThanOrEqual(1);
    expect(ratio).toBeLessThanOrEqual(17 / 16);
  }
  for (const [limit, count] of histogram.cumulative())
    expect(count).toBe(samples.filter((sample) => sample < limit).length);
});
