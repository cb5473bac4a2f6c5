// Bloom filters and HyperLogLogs: their error rates, their growth, and what they make of damaged input.
import { beforeAll, describe, expect, test } from 'vitest';
import { murmur64 } from '../../node/types/murmur.ts';
import { sliceOfText } from '../../protocol/bytes.ts';
import { Dice } from '../engine/dice.ts';
import { type Server, startNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { dumpData } from './dump-data.ts';
import { itemsOf, RawConnection } from './raw-connection.ts';
import { restart } from './standalone.ts';

const lab = sharedLab();
let node: Server;
let client: RawConnection;

beforeAll(async () => {
  node = await startNode(lab);
  client = await RawConnection.open(lab, node);
});

const names = (prefix: string, length: number): string[] => Array.from({ length }, (_, index) => `${prefix}${index}`);
const countYes = (reply: string): number => itemsOf(reply).filter((item) => item === ':1\r\n').length;
const numberOf = (reply: string): number => Number(reply.slice(1));
const textOf = (bulk: string): string => bulk.slice(bulk.indexOf('\n') + 1, -2);

test('the hash in halves is the hash in whole 64-bit numbers', () => {
  const dice = new Dice('murmur');
  const times = (value: bigint) => BigInt.asUintN(64, value * 0xc6a4a7935bd1e995n);
  const fold = (value: bigint) => value ^ (value >> 47n);
  for (let round = 0; round < 2000; round++) {
    const bytes = Buffer.from(Array.from({ length: dice.below(40) }, () => dice.pick([0, 255, dice.below(256)])));
    const [high, low] = [dice.below(2 ** 32), dice.below(2 ** 32)];
    let hash = ((BigInt(high) << 32n) | BigInt(low)) ^ times(BigInt(bytes.length));
    for (let at = 0; at < bytes.length; at += 8) {
      const word = Buffer.concat([bytes.subarray(at, at + 8)], 8).readBigUInt64LE();
      hash = times(hash ^ (at + 8 <= bytes.length ? times(fold(times(word))) : word));
    }
    const out = new Int32Array(2);
    murmur64(sliceOfText(bytes.toString('latin1')), high | 0, low | 0, out, 0);
    expect(new BigUint64Array(out.buffer)[0]).toBe(fold(times(fold(hash))));
  }
});

describe('a Bloom filter', () => {
  test('grows far past its capacity, forgets nothing, and keeps to its error rate', async () => {
    await client.call('BF.RESERVE', 'grown', 0.01, 100);
    const added = countYes(await client.call('BF.MADD', 'grown', ...names('in', 20_000)));
    expect(countYes(await client.call('BF.MEXISTS', 'grown', ...names('in', 20_000)))).toBe(20_000);
    const falsePositives = countYes(await client.call('BF.MEXISTS', 'grown', ...names('out', 20_000)));
    expect(falsePositives).toBeGreaterThan(0);
    expect(falsePositives).toBeLessThan(300);
    expect(await client.call('BF.CARD', 'grown')).toBe(`:${added}\r\n`);
    expect(await client.call('BF.INFO', 'grown', 'FILTERS')).toBe('*1\r\n:8\r\n');
    expect(await client.call('BF.INFO', 'grown', 'CAPACITY')).toBe('*1\r\n:25500\r\n');
  });

  // The counts are those that RedisBloom's own tests expect. Each item short of the total is a false positive, which
  // only the same hash and the same bits give.
  test.each([
    { plan: [0.01, 10], total: 100, items: 99, bytes: [16, 32, 72, 160], hashes: 8 },
    { plan: [0.001, 100], total: 4000, items: 3997, bytes: [200, 432, 936, 2016, 4320, 9216], hashes: 11 },
  ])('has the layers and the false positives of RedisBloom: $plan', async ({ plan, total, items, bytes, hashes }) => {
    const key = `twin${total}`;
    await client.call('BF.RESERVE', key, ...plan);
    expect(countYes(await client.call('BF.MADD', key, ...names('', total)))).toBe(items);
    const outline = Buffer.from(textOf(itemsOf(await client.call('BF.SCANDUMP', key, 0))[1]), 'latin1');
    const layers: number[][] = [];
    for (let at = 20; at < outline.length; at += 53) layers.push([outline.readUInt32LE(at), outline[at + 40]]);
    expect(layers).toEqual(bytes.map((length, index) => [length, hashes + index]));
  });

  test.each([
    ['0.001 100', 0, 'SIZE', 296],
    ['0.01 3 NONSCALING', 3, 'SIZE', 104],
    ['0.01 4 EXPANSION 1', 100, 'FILTERS', 23],
    ['0.01 4 EXPANSION 2', 100, 'FILTERS', 5],
    ['0.01 4 EXPANSION 4', 100, 'FILTERS', 4],
  ])('is described as RedisBloom describes it: %s', async (plan, total, fact, expected) => {
    await client.call('BF.RESERVE', plan, ...plan.split(' '));
    if (total > 0) await client.call('BF.MADD', plan, ...names('', total));
    expect(await client.call('BF.INFO', plan, fact)).toBe(`*1\r\n:${expected}\r\n`);
  });

  test('that does not scale stops at the first item too many', async () => {
    const reply = await client.call(
      'BF.INSERT',
      'fixed',
      'CAPACITY',
      2,
      'ERROR',
      1e-6,
      'NONSCALING',
      'ITEMS',
      ...'aabcd',
    );
    expect(reply).toBe('*4\r\n:1\r\n:0\r\n:1\r\n-ERR non scaling filter is full\r\n');
  });

  test('answers with booleans and a map in RESP3', async () => {
    const modern = await RawConnection.open(lab, node);
    await modern.call('HELLO', 3);
    const commands = [
      ['BF.ADD', 'three', 'a'],
      ['BF.MEXISTS', 'three', 'a', 'b'],
      ['BF.INFO', 'three', 'items'],
    ];
    expect(await modern.pipeline(commands)).toEqual([
      '#t\r\n',
      '*2\r\n#t\r\n#f\r\n',
      '%1\r\n+Number of items inserted\r\n:1\r\n',
    ]);
  });

  test.each([
    ['BF.RESERVE bad x 10', 'ERR bad error rate'],
    ['BF.RESERVE bad 1 10', 'ERR error rate must be in the range (0.000000, 1.000000)'],
    ['BF.RESERVE bad 0.1 0', 'ERR capacity must be in the range [1, 1073741824]'],
    ['BF.RESERVE bad 0.1 10 EXPANSION', 'ERR no expansion'],
    ['BF.RESERVE bad 0.1 10 EXPANSION 2 NONSCALING', 'Nonscaling filters cannot expand'],
    ['BF.RESERVE bad 1e-300 1000000000', 'ERR could not create filter, since it would be over 512 MB'],
    ['BF.INSERT bad NOCREATE ITEMS a', 'ERR not found'],
    ['BF.INSERT bad CAPACITY -1 ITEMS a', 'Bad capacity'],
    ['BF.INSERT bad CAPACITY 5', "ERR wrong number of arguments for 'bf.insert' command"],
    ['BF.INFO bad', 'ERR not found'],
    ['BF.LOADCHUNK bad 1 nonsense', 'ERR received bad data'],
  ])('refuses %s', async (command, error) => {
    expect(await client.pipeline([command.split(' '), ['EXISTS', 'bad']])).toEqual([`-${error}\r\n`, ':0\r\n']);
  });

  test('is copied by its chunks, and a damaged outline is refused or does no harm', async () => {
    await client.call('BF.MADD', 'source', ...names('in', 1000));
    const chunks: [number, string][] = [];
    do {
      const [cursor, chunk] = itemsOf(await client.call('BF.SCANDUMP', 'source', chunks.at(-1)?.[0] ?? 0));
      chunks.push([numberOf(cursor), textOf(chunk)]);
    } while (chunks.at(-1)?.[0] !== 0);
    for (const chunk of chunks.slice(0, -1))
      expect(await client.call('BF.LOADCHUNK', 'copy', ...chunk)).toBe('+OK\r\n');
    const data = await dumpData(lab, node);
    expect(data['0:copy']).toEqual(data['0:source']);

    const dice = new Dice('outlines');
    const outcomes = new Set<string>();
    for (let round = 0; round < 300; round++) {
      const outline = Buffer.from(chunks[0][1], 'latin1');
      outline[dice.below(outline.length)] = dice.below(256);
      const load = ['BF.LOADCHUNK', 'damaged', 1, outline.toString('latin1')];
      outcomes.add((await client.pipeline([load, ['BF.ADD', 'damaged', 'a'], ['DEL', 'damaged']]))[0]);
    }
    expect([...outcomes].sort()).toEqual(['+OK\r\n', '-ERR received bad data\r\n']);
  });
});

describe('a HyperLogLog', () => {
  test('estimates within 2%, in both forms', async () => {
    for (const [count, form] of [
      [500, 'sparse'],
      [50_000, 'dense'],
    ] as const) {
      await client.call('PFADD', form, ...names('e', count));
      expect(await client.call('PFDEBUG', 'ENCODING', form)).toBe(`+${form}\r\n`);
      expect(Math.abs(numberOf(await client.call('PFCOUNT', form)) - count)).toBeLessThan(0.02 * count);
    }
    expect(await client.call('PFSELFTEST')).toBe('+OK\r\n');
  });

  test('that is corrupt is refused, and left as it was', async () => {
    await client.pipeline([
      ['PFADD', 'corrupt', 'a'],
      ['APPEND', 'corrupt', '\x7f\xff'],
    ]);
    const before = await client.call('GET', 'corrupt');
    for (const command of ['PFCOUNT', 'PFMERGE'])
      expect(await client.call(command, 'corrupt')).toBe('-INVALIDOBJ Corrupted HLL object detected\r\n');
    expect(await client.call('GET', 'corrupt')).toBe(before);
  });
});

test('both come back from the log, and from a snapshot', async () => {
  await client.pipeline([
    ['BF.MADD', 'kept', ...names('in', 9000)],
    ['BF.ADD', 'small', 'a'],
    ['PFADD', 'counted', 'a'],
  ]);
  const before = await dumpData(lab, node);
  await restart(lab, node, 'SIGKILL');
  expect(await dumpData(lab, node)).toEqual(before);
  await (await RawConnection.open(lab, node)).call('SAVE');
  await restart(lab, node, 'SIGKILL');
  expect(await dumpData(lab, node)).toEqual(before);
});
