// `maxmemory`, OBJECT, MEMORY, and the memory of the process, on a real node.
import { beforeAll, beforeEach, expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { info, type Server, startNode } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { dumpData } from './dump-data.ts';
import { bulk, RawConnection, type Words } from './raw-connection.ts';
import { restart } from './standalone.ts';

const MB = 1 << 20;
const OK = '+OK\r\n';
const OUT_OF_MEMORY = "-OOM command not allowed when used memory > 'maxmemory'.\r\n";

const lab = sharedLab();
let node: Server;
let connection: RawConnection;

const field = async (name: string): Promise<number> => Number((await info(lab, node))[name]);
const times = (count: number, command: (number: number) => Words): Words[] =>
  Array.from({ length: count }, (_, number) => command(number));
/** Makes values of this size without sending them. */
const filling = (prefix: string, count: number, bytes: number): Words[] =>
  times(count, (number) => ['SETRANGE', `${prefix}${number}`, bytes - 1, 'x']);

async function limit(maxmemory: number, policy: string): Promise<void> {
  expect(await connection.call('CONFIG', 'SET', 'maxmemory', maxmemory, 'maxmemory-policy', policy)).toBe(OK);
}

beforeAll(async () => {
  node = await startNode(lab, { appendonly: 'no', save: '' });
  connection = await RawConnection.open(lab, node);
});

beforeEach(async () => {
  await limit(0, 'noeviction');
  await connection.pipeline([['FLUSHALL'], ['CONFIG', 'RESETSTAT']]);
});

// First, while the process holds nothing that it could give back.
test('the process shrinks with its data, whether in pages, in big strings or flushed', async () => {
  const emptyBytes = await field('used_memory_rss');
  const shrinksAfter = async (commands: Words[]): Promise<void> => {
    expect(await field('used_memory_rss')).toBeGreaterThan(emptyBytes + 120 * MB);
    await connection.pipeline(commands);
    await until('memory to be given back', async () => (await field('used_memory_rss')) < emptyBytes + 50 * MB);
  };
  const nineInTen = (prefix: string, count: number): Words[] =>
    times(count, (number) => ['DEL', `${prefix}${number}`]).filter((_, number) => number % 10 !== 0);

  await connection.pipeline(filling('small', 10_000, 16_000));
  await shrinksAfter(nineInTen('small', 10_000));
  await connection.pipeline([['FLUSHALL'], ...filling('big', 1600, 100_000)]);
  await shrinksAfter(nineInTen('big', 1600));
  await connection.pipeline(filling('small', 10_000, 16_000));
  await shrinksAfter([['FLUSHALL']]);
});

test.each(['noeviction', 'volatile-lru'])(
  'with nothing to evict, %s refuses only what needs memory',
  async (policy) => {
    await limit(MB, policy);
    const replies = await connection.pipeline(filling('key', 200, 10_000));
    expect(replies.indexOf(OUT_OF_MEMORY)).toBeGreaterThan(90);
    expect(replies.at(-1)).toBe(OUT_OF_MEMORY);
    expect(await connection.call('MEMORY', 'DOCTOR')).toContain('Writes are refused');
    expect(
      await connection.pipeline([
        ['STRLEN', 'key0'],
        ['DEL', 'key0', 'key1'],
        ['SET', 'key0', 'again'],
      ]),
    ).toEqual([':10000\r\n', ':2\r\n', OK]);
  },
);

test('lowering the limit evicts with no further write, and a write after a huge one waits for room', async () => {
  await connection.pipeline(times(20_000, (number) => ['SET', number, 'v'.repeat(100)]));
  await limit(2 * MB, 'allkeys-lru');
  await until('the data to fit', async () => (await field('used_memory')) <= 2 * MB);
  expect(await field('used_memory')).toBeGreaterThan(1.9 * MB);
  const replies = await connection.pipeline([...filling('huge', 1, 1.5 * MB), ['SET', 'next', 'v'], ['DBSIZE']]);
  const keyCount = Number(replies[2].slice(1));
  expect([replies[1], keyCount < 5000]).toEqual([OK, true]);
  expect((await field('evicted_keys')) + Number((await connection.call('DBSIZE')).slice(1))).toBe(20_002);
});

test('evictions are announced and logged, so a restart brings no key back', async () => {
  const ownLab = testLab();
  const durable = await startNode(ownLab, {
    maxmemory: '200kb',
    'maxmemory-policy': 'allkeys-lru2',
    'notify-keyspace-events': 'Ee',
  });
  const [writer, listener] = [await RawConnection.open(ownLab, durable), await RawConnection.open(ownLab, durable)];
  await listener.call('SUBSCRIBE', '__keyevent@0__:evicted');
  await writer.pipeline(filling('key', 500, 1000));
  expect(await listener.reply()).toMatch(/evicted\r\n\$\d+\r\nkey\d+\r\n$/);
  await writer.call('CONFIG', 'SET', 'maxmemory', 0);
  const data = await dumpData(ownLab, durable);
  expect(Object.keys(data).length).toBeLessThan(160);
  durable.program.command.splice(durable.program.command.indexOf('--maxmemory'), 2);
  await restart(ownLab, durable, 'SIGKILL');
  expect(await dumpData(ownLab, durable)).toEqual(data);
});

test('OBJECT and MEMORY USAGE describe a key without using it', async () => {
  await connection.pipeline([['MSET', 'number', -12, 'short', '012'], ...filling('long', 1, 100_000)]);
  const encodings = await connection.pipeline(
    ['number', 'short', 'long0', 'none'].map((key) => ['OBJECT', 'ENCODING', key]),
  );
  expect(encodings).toEqual([bulk('int'), bulk('embstr'), bulk('raw'), '$-1\r\n']);
  expect(await connection.call('MEMORY', 'USAGE', 'long0', 'SAMPLES', 0)).toMatch(/^:1000\d\d\r\n/);
  expect(await connection.call('MEMORY', 'USAGE', 'long0', 'SAMPLES')).toBe('-ERR syntax error\r\n');
  expect(await connection.call('OBJECT', 'FREQ', 'short')).toMatch(/^-ERR An LFU maxmemory policy is not selected/);
  await until('the key to be idle', async () => (await connection.call('OBJECT', 'IDLETIME', 'short')) !== ':0\r\n');

  await connection.call('CONFIG', 'SET', 'maxmemory-policy', 'allkeys-lfu', 'lfu-log-factor', 0, 'lfu-decay-time', 0);
  const replies = await connection.pipeline([
    ['SET', 'counted', 1],
    ['INCR', 'counted'],
    ['GET', 'counted'],
    ['EXISTS', 'counted'],
    ['TTL', 'counted'],
    ['OBJECT', 'FREQ', 'counted'],
  ]);
  expect(replies.at(-1)).toBe(':7\r\n');
});

test('INFO counts the index, and gives the average time to live', async () => {
  await connection.pipeline(times(2000, (number) => ['SET', number, 'v', 'EX', number % 2 ? 100_000 : 200_000]));
  const fields = await info(lab, node);
  expect(Number(fields.used_memory_overhead) - Number(fields.used_memory_startup)).toBeGreaterThan(2000 * 8);
  expect(Number(/avg_ttl=(\d+)/.exec(fields.db0)?.[1]) / 150_000_000).toBeCloseTo(1, 0.5);
});
