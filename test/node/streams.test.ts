// What the comparison with Redis cannot show of streams: blocking reads, IDs from the clock, events and limits.
import { beforeAll, expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { connect, info, type Server, startNode } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { RawConnection } from './raw-connection.ts';

const shared = sharedLab();
let node: Server;

beforeAll(async () => {
  node = await startNode(shared);
});

function client(): (...words: (string | number)[]) => Promise<unknown> {
  const redis = connect(testLab(), node);
  return (name, ...args) => redis.call(`${name}`, ...args);
}

const blocked = (count: number) =>
  until('clients to block', async () => (await info(shared, node)).blocked_clients === `${count}`);

test('IDs follow the clock, and go on rising where the last is ahead of it', async () => {
  const call = client();
  const before = Date.now();
  const ms = Number.parseInt(`${await call('XADD', 'clock', '*', 'f', 'v')}`, 10);
  expect(ms).toBeGreaterThanOrEqual(before);
  expect(ms).toBeLessThanOrEqual(Date.now());
  await call('XSETID', 'clock', '18446744073709551614-18446744073709551615');
  expect(await call('XADD', 'clock', '*', 'f', 'v')).toBe('18446744073709551615-0');
  await call('XSETID', 'clock', '18446744073709551615-18446744073709551615');
  await expect(call('XADD', 'clock', '*', 'f', 'v')).rejects.toThrow('exhausted the last possible ID');
});

test('every blocked XREAD gets what is added after it blocked, and a change that adds nothing wakes none', async () => {
  const call = client();
  await call('XADD', 'news', '1-1', 'f', 'old');
  const reads = [client(), client()].map((read) => read('XREAD', 'BLOCK', 0, 'STREAMS', 'none', 'news', '$', '$'));
  await blocked(2);
  await call('XTRIM', 'news', 'MAXLEN', 0);
  await call('XADD', 'news', '2-1', 'f', 'new');
  for (const read of reads) expect(await read).toEqual([['news', [['2-1', ['f', 'new']]]]]);
  expect(await call('XREAD', 'STREAMS', 'news', '+')).toEqual(await reads[0]);
  expect(await call('XREAD', 'BLOCK', 1, 'STREAMS', 'news', '$')).toBeNull();
});

test("a group's blocked consumers get one entry each in turn, and an error when the group goes", async () => {
  const call = client();
  await call('XGROUP', 'CREATE', 'jobs', 'workers', '$', 'MKSTREAM');
  const reads: Promise<unknown>[] = [];
  for (const name of ['ann', 'bob', 'cy']) {
    reads.push(client()('XREADGROUP', 'GROUP', 'workers', name, 'BLOCK', 0, 'STREAMS', 'jobs', '>').catch(String));
    await blocked(reads.length);
  }
  await call('XADD', 'jobs', '1-0', 'job', 'a');
  await call('XADD', 'jobs', '2-0', 'job', 'b');
  expect(await reads[0]).toEqual([['jobs', [['1-0', ['job', 'a']]]]]);
  expect(await reads[1]).toEqual([['jobs', [['2-0', ['job', 'b']]]]]);
  expect(await call('XGROUP', 'DELCONSUMER', 'jobs', 'workers', 'cy')).toBe(0);
  expect(await call('XINFO', 'CONSUMERS', 'jobs', 'workers')).toHaveLength(2);
  await call('XGROUP', 'DESTROY', 'jobs', 'workers');
  expect(await reads[2]).toContain('NOGROUP');
});

test("a new entry or a new key spoils a transaction that watches the stream, and its consumers' work does not", async () => {
  const [watcher, call] = [client(), client()];
  const spoils = async (command: string): Promise<boolean> => {
    await watcher('WATCH', 'watched');
    await call(...command.split(' '));
    await watcher('MULTI');
    return (await watcher('EXEC')) === null;
  };
  for (const command of ['XGROUP CREATE watched g 0 MKSTREAM', 'XADD watched 1 f v']) {
    expect(await spoils(command), command).toBe(true);
  }
  for (const command of [
    'XGROUP CREATE watched other 0',
    'XREADGROUP GROUP g ann STREAMS watched >',
    'XREADGROUP GROUP g bob STREAMS watched >',
    'XAUTOCLAIM watched g bob 0 0',
    'XACK watched g 1',
    'XGROUP DELCONSUMER watched g ann',
  ]) {
    expect(await spoils(command), command).toBe(false);
  }
});

test('only entries that have been idle long enough are listed and claimed', async () => {
  const call = client();
  for (const id of [1, 2]) await call('XADD', 'idle', id, 'f', 'v');
  await call('XGROUP', 'CREATE', 'idle', 'g', '$');
  await call('XCLAIM', 'idle', 'g', 'ann', 0, 1, 'FORCE');
  await call('XCLAIM', 'idle', 'g', 'ann', 0, 2, 'FORCE', 'IDLE', 7_200_000);
  expect(await call('XPENDING', 'idle', 'g', 'IDLE', 3_600_000, '-', '+', 9)).toEqual([
    ['2-0', 'ann', expect.any(Number), 2],
  ]);
  expect(await call('XAUTOCLAIM', 'idle', 'g', 'bob', 3_600_000, 0, 'JUSTID')).toEqual(['0-0', ['2-0'], []]);
  expect(await call('XCLAIM', 'idle', 'g', 'cy', 3_600_000, 1, 2)).toEqual([]);
});

test('changes are announced', async () => {
  const call = client();
  const listener = connect(testLab(), node);
  const events: string[] = [];
  listener.on('message', (_, event) => events.push(event));
  await listener.subscribe('__keyspace@0__:told');
  await call('CONFIG', 'SET', 'notify-keyspace-events', 'Kt');
  const commands = [
    'XGROUP CREATE told g 0 MKSTREAM',
    'XADD told 1 f v',
    'XADD told MAXLEN 1 2 f v',
    'XREADGROUP GROUP g ann STREAMS told >',
    'XDEL told 2',
    'XDEL told 2',
    'XSETID told 5',
    'XGROUP SETID told g $',
    'XGROUP DELCONSUMER told g ann',
    'XGROUP DESTROY told g',
  ];
  for (const command of commands) await call(...command.split(' '));
  await until('the last event', () => events.includes('xgroup-destroy'));
  expect(events.join(' ')).toBe(
    'xgroup-create xadd xadd xtrim xgroup-createconsumer xdel xsetid xgroup-setid xgroup-delconsumer xgroup-destroy',
  );
});

test('a name or a counter past its limit is refused, and changes nothing', async () => {
  const call = client();
  const long = 'n'.repeat(4097);
  await expect(call('XGROUP', 'CREATE', 'limits', long, 0, 'MKSTREAM')).rejects.toThrow('at most 4096 bytes');
  expect(await call('EXISTS', 'limits')).toBe(0);
  await call('XADD', 'limits', 1, 'f', 'v');
  await call('XGROUP', 'CREATE', 'limits', 'g', 0);
  const before = await call('XINFO', 'STREAM', 'limits', 'FULL');
  await expect(call('XREADGROUP', 'GROUP', 'g', long, 'STREAMS', 'limits', '>')).rejects.toThrow('at most 4096 bytes');
  await expect(call('XCLAIM', 'limits', 'g', long, 0, 1, 'LASTID', 9)).rejects.toThrow('at most 4096 bytes');
  await expect(call('XCLAIM', 'limits', 'g', 'ann', 0, 1, 'RETRYCOUNT', 2 ** 53)).rejects.toThrow('less than 2^53');
  await expect(call('XSETID', 'limits', 9, 'ENTRIESADDED', 2 ** 53)).rejects.toThrow('less than 2^53');
  expect(await call('XINFO', 'STREAM', 'limits', 'FULL')).toEqual(before);
});

test('a command on more pending entries than one frame of the log holds is refused, and changes nothing', async () => {
  const call = client();
  const [group, ann, bob] = ['g', 'a', 'b'].map((letter) => letter.repeat(4096));
  const count = 262_000;
  await call('EVAL', "for id = 1, ARGV[1] do redis.call('XADD', KEYS[1], id, '', '') end", 1, 'many', count);
  await call('XGROUP', 'CREATE', 'many', group, 0);
  await call(
    'EVAL',
    "redis.call('XREADGROUP', 'GROUP', ARGV[1], ARGV[2], 'STREAMS', KEYS[1], '>')",
    1,
    'many',
    group,
    ann,
  );
  const before = await call('XINFO', 'STREAM', 'many', 'FULL');
  const ids = Array.from({ length: count }, (_, index) => `${index + 1}`);
  const replies = await (await RawConnection.open(testLab(), node)).pipeline([
    ['XREADGROUP', 'GROUP', group, ann, 'STREAMS', 'many', 0],
    ['XAUTOCLAIM', 'many', group, bob, 0, 0, 'COUNT', count],
    ['XCLAIM', 'many', group, bob, 0, ...ids],
    ['XACK', 'many', group, ...ids],
  ]);
  for (const reply of replies) expect(reply.slice(0, 100)).toContain('at most 1 GB');
  expect(await call('XINFO', 'STREAM', 'many', 'FULL')).toEqual(before);
  expect(await call('XACK', 'many', group, 1, 2)).toBe(2);
});
