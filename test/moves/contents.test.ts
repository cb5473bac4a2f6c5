// What a moved slot holds afterwards, and what each side shows meanwhile. The tests share a group.
import { randomBytes } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { fill, killAndAwaitRemoval, PATIENT_MS, startGroup } from '../cluster/incidents.ts';
import type { Deployment } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { ask, connect, info, type Server } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { dumpData } from '../node/dump-data.ts';
import type { Words } from '../node/raw-connection.ts';
import { BIG_VALUES, HASHES_WITH_DEADLINES, SMALL_VALUES } from '../node/sample-values.ts';
import { BALLAST_KEYS, BALLAST_VALUE_BYTES, CRAWL_BYTES_PER_SECOND, Passage } from './passage.ts';

const FAR_OFF = Date.UTC(2200, 0);
const BALLAST_BYTES = BALLAST_KEYS * BALLAST_VALUE_BYTES;
const LIBRARY =
  "#!lua name=travelling\nredis.register_function('peek', function(keys) return redis.call('GET', keys[1]) end)";

const shared = sharedLab();
let deployment: Deployment;
beforeAll(async () => {
  deployment = await startGroup(shared, 'sharded');
});

const usedBytesOf = async (node: Server): Promise<number> => Number((await info(shared, node)).used_memory);

/** The command, with its key in the passage's slot. */
function inSlot(passage: Passage, words: Words): Words {
  const at = words[0] === 'XGROUP' ? 2 : words[0] === 'XREADGROUP' ? words.indexOf('STREAMS') + 1 : 1;
  return words.with(at, passage.key(`${words[at]}`));
}

test("every type arrives as it was, on the target's replica too, and is there after a restart", async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, source, target } = passage;
  const commands: Words[] = [
    ...SMALL_VALUES,
    ...BIG_VALUES,
    ...HASHES_WITH_DEADLINES,
    ['BF.RESERVE', 'bloom', 0.01, 2],
    ['BF.MADD', 'bloom', ...'abcdefg'],
    ['GEOADD', 'places', 13.36, 38.11, 'Palermo'],
    ['HPEXPIREAT', 'big-hash', FAR_OFF, 'FIELDS', 1, 'field 7'],
    ...['integer', 'list', 'big-zset', 'stream'].map((key, index) => ['PEXPIREAT', key, FAR_OFF + index]),
  ];
  await passage.open(source.master, ...commands.map((words) => inSlot(passage, words)), ['FUNCTION', 'LOAD', LIBRARY]);
  const dump = (node: Server) => dumpData(lab, node, passage.key('*'));
  const sent = await dump(source.master);
  expect(Object.keys(sent).length).toBeGreaterThan(30);

  await passage.run();
  for (const node of [target.master, ...target.replicas]) expect(await dump(node)).toEqual(sent);
  for (const node of [source.master, ...source.replicas]) expect(await dump(node)).toEqual({});

  // Both at once, so that each has only its own files to go by.
  await Promise.all([target.master, ...target.replicas].map(({ program }) => program.end()));
  const { epoch } = (await deployment.group()).shards[target.id];
  for (const { program } of [target.master, ...target.replicas]) program.start();
  await deployment.groupWhere('a new epoch', ({ shards }) => shards[target.id].epoch > epoch);
  await deployment.healthy();
  for (const node of [target.master, ...target.replicas]) expect(await dump(node)).toEqual(sent);
  const { master } = await deployment.roles(target.id);
  expect(await ask(lab, master, 'FCALL', 'peek', 1, passage.key('integer'))).toBe('-70000');
});

test('a target takes the function libraries that it lacks, and keeps its own', async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, source, target } = passage;
  const load = (name: string, answer: string): Words => {
    return [
      'FUNCTION',
      'LOAD',
      `#!lua name=${name}\nredis.register_function('${name}', function() return '${answer}' end)`,
    ];
  };
  await passage.open(source.master, load('lacking', 'source'), load('common', 'source'));
  await passage.open(target.master, load('own', 'target'), load('common', 'target'));
  await passage.run();
  const answers = ['lacking', 'common', 'own'].map((name) => ask(lab, target.master, 'FCALL', name, 1, passage.tag));
  expect(await Promise.all(answers)).toEqual(['source', 'target', 'target']);
});

test('writes, deletes, renames and expiry during the copy come along, for keys already sent and not yet sent', async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, source, target } = passage;
  const { id } = await passage.holdOpen();
  const changes: ((key: string) => Words[])[] = [
    (key) => [['APPEND', key, 'more']],
    (key) => [['DEL', key]],
    (key) => [['RENAME', key, `${key}:renamed`]],
    (key) => [['PEXPIRE', key, 1]],
    (key) => [['PEXPIREAT', key, FAR_OFF]],
    (key) => [
      ['COPY', key, `${key}:copy`],
      ['SETRANGE', key, 3, 'changed'],
    ],
    (key) => [
      ['UNLINK', key],
      ['RPUSH', key, 'a', 'b'],
      ['LMOVE', key, `${key}:list`, 'LEFT', 'LEFT'],
    ],
    (key) => [
      ['MULTI'],
      ['HSET', `${key}:hash`, 'a', 1, 'b', 2],
      ['HPEXPIRE', `${key}:hash`, 1, 'FIELDS', 1, 'a'],
      ['EXEC'],
    ],
    (key) => [['EVAL', "redis.call('SET', KEYS[1], 1); return redis.call('INCR', KEYS[1])", 1, key]],
    () => [],
  ];
  const keys = passage.ballastKeys;
  await passage.open(source.master, ...keys.flatMap((key, index) => changes[index % changes.length](key)));
  await until('the last deadline', async () => (await ask(lab, source.master, 'HLEN', `${keys[997]}:hash`)) === 1);
  const sent = await dumpData(lab, source.master, passage.key('*'));
  expect((await deployment.group()).moves).toMatchObject([{ id, stage: 'copying' }]);
  await passage.finish();
  for (const node of [target.master, ...target.replicas])
    expect(await dumpData(lab, node, passage.key('*'))).toEqual(sent);
});

test('the source frees what it gave away, and none of that returns with the slot', async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, source, target } = passage;
  await passage.loadBallast();
  const nodes = [source.master, ...source.replicas];
  const loaded = await Promise.all(nodes.map(usedBytesOf));
  await passage.run();
  await passage.expectBallast('target');
  for (const [index, node] of nodes.entries())
    await until('memory to be freed', async () => (await usedBytesOf(node)) < loaded[index] - 0.9 * BALLAST_BYTES);
  await ask(lab, target.master, 'DEL', ...passage.ballastKeys.slice(1));
  await (await passage.reversed()).run();
  for (const node of nodes) expect(await ask(lab, node, 'KEYS', passage.key('*'))).toEqual([passage.ballastKeys[0]]);
});

test('a move shows its progress, and keeps to its rate limit', async () => {
  const BURST_BYTES = 256 << 10;
  const passage = await Passage.prepare(deployment);
  const startedAt = performance.now();
  const first = await passage.holdOpen();
  const { source, target, slot } = passage;
  expect(first).toMatchObject({ from: source.id, to: target.id, slots: [[slot, slot]], keys: BALLAST_KEYS });
  const later = await passage.moveWhere('more keys', ({ sentKeys }) => sentKeys > first.sentKeys);
  const allowedBytes = BURST_BYTES + (CRAWL_BYTES_PER_SECOND * (performance.now() - startedAt)) / 1000;
  expect(later.sentBytes).toBeGreaterThan(first.sentBytes);
  expect(later.sentBytes).toBeLessThan(allowedBytes);
  expect(later.sentKeys * BALLAST_VALUE_BYTES).toBeLessThan(allowedBytes);
  expect(await deployment.group()).toMatchObject({
    status: 'rebalancing',
    reassignment: { cause: 'operator', slots: 1, movedSlots: 0 },
  });
  await passage.finish();
  expect(await deployment.group()).toMatchObject({ reassignment: null, moves: [] });
});

test('a hash of a million fields survives a cancel, then moves while it is written to, with no failover', async () => {
  const [FIELDS, BATCH] = [1_000_000, 10_000];
  const passage = await Passage.prepare(deployment);
  const { lab, source, target } = passage;
  const key = passage.key('hash');
  const client = connect(lab, source.master);
  const store = "for field = ARGV[1], ARGV[2] - 1 do redis.call('HSET', KEYS[1], field, 0) end";
  for (let first = 0; first < FIELDS; first += BATCH) await client.eval(store, 1, key, first, first + BATCH);
  const epochs = (await deployment.declare({ downAfterMs: 1000 })).shards.map(({ epoch }) => epoch);
  lab.defer(() => deployment.declare({ downAfterMs: PATIENT_MS }));

  const idleBytes = await usedBytesOf(target.master);
  await passage.begin();
  await until('a piece to arrive', async () => (await usedBytesOf(target.master)) > idleBytes);
  await passage.cancel();
  await until('the piece to be dropped', async () => (await usedBytesOf(target.master)) <= idleBytes + 4096);
  expect(await client.hlen(key)).toBe(FIELDS);

  await passage.begin();
  const counts = new Uint32Array(FIELDS);
  const writing = (async () => {
    for (let field = 0; ; field = (field + 7919) % FIELDS) counts[field] = await client.hincrby(key, `${field}`, 1);
  })().catch(({ message }) => `-${message}\r\n`);
  await passage.finish();
  expect(await writing).toBe(passage.redirection);
  expect(counts[0]).toBe(1);

  const reader = connect(lab, target.master);
  const seen = new Uint32Array(FIELDS).fill(-1);
  for await (const items of reader.hscanStream(key, { count: BATCH }))
    for (let at = 0; at < items.length; at += 2) seen[items[at]] = items[at + 1];
  expect(seen.findIndex((count, field) => count !== counts[field])).toBe(-1);
  for (const node of [target.master, ...target.replicas])
    expect(await (await passage.open(node, ['READONLY'])).call('HLEN', key)).toBe(`:${FIELDS}\r\n`);
  expect((await deployment.group()).shards.map(({ epoch }) => epoch)).toEqual(epochs);
  await reader.del(key);
});

test('a string of 40 MB arrives whole, with a change made on its way', async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, source, target } = passage;
  const [key, value] = [passage.key('string'), randomBytes(40 << 20)];
  const client = connect(lab, source.master);
  await client.set(key, value, 'PXAT', FAR_OFF);
  await passage.holdOpen();
  const changed = client
    .setrange(key, 5, 'changed')
    .catch(() => ask(lab, target.master, 'SETRANGE', key, 5, 'changed'));
  value.write('changed', 5);
  await passage.finish();
  await changed;
  for (const node of [target.master, ...target.replicas]) {
    const reader = connect(lab, node);
    await reader.readonly();
    expect(await reader.pexpiretime(key)).toBe(FAR_OFF);
    expect((await reader.getBuffer(key))?.equals(value)).toBe(true);
  }
  await ask(lab, target.master, 'DEL', key);
});

describe('the target', () => {
  /** Resolves with a move under way, of which the target's nodes hold some keys and no others. */
  async function importing(): Promise<Passage> {
    const passage = await Passage.prepare(deployment);
    const { lab, target } = passage;
    await ask(lab, target.master, 'FLUSHALL');
    const nodes = [target.master, ...target.replicas];
    const idle = await Promise.all(nodes.map(usedBytesOf));
    await passage.holdOpen();
    for (const [index, node] of nodes.entries())
      await until('keys to arrive', async () => (await usedBytesOf(node)) > idle[index] + 10 * BALLAST_VALUE_BYTES);
    return passage;
  }

  async function limitMemory({ lab, target }: Passage, bytes: number, policy: string): Promise<void> {
    await ask(lab, target.master, 'CONFIG', 'SET', 'maxmemory', bytes, 'maxmemory-policy', policy);
    lab.defer(() => ask(lab, target.master, 'CONFIG', 'SET', 'maxmemory', 0));
  }

  test('shows no imported key before the handover', async () => {
    const passage = await importing();
    const { lab, source, target, slot } = passage;
    for (const node of [target.master, ...target.replicas]) {
      const client = connect(lab, node);
      await client.readonly();
      expect(await client.dbsize()).toBe(0);
      expect(await client.keys('*')).toEqual([]);
      expect((await client.scanStream({ count: 100_000 }).toArray()).flat()).toEqual([]);
      expect(await client.randomkey()).toBe(null);
      expect(await client.info('keyspace')).not.toMatch(/keys=[1-9]/);
      expect(await client.cluster('COUNTKEYSINSLOT', slot)).toBe(0);
      expect(await client.cluster('GETKEYSINSLOT', slot, 10)).toEqual([]);
      await client.call('ASKING');
      await expect(client.get(passage.ballastKeys[0])).rejects.toThrow(`MOVED ${slot} 127.0.0.1:${source.master.port}`);
    }
    await passage.finish();
    for (const node of [target.master, ...target.replicas]) expect(await ask(lab, node, 'DBSIZE')).toBe(BALLAST_KEYS);
  });

  test('evicts its own keys, and never imported ones', async () => {
    const passage = await importing();
    const { lab, target } = passage;
    const tag = await passage.tagOn('target');
    const { id } = await passage.moveWhere('the move', Boolean);
    await limitMemory(passage, (await usedBytesOf(target.master)) + 2 * BALLAST_BYTES, 'allkeys-lru');
    await fill(lab, target.master, tag, 1500, 10_000);
    expect(Number((await info(lab, target.master)).evicted_keys)).toBeGreaterThan(500);
    await ask(lab, target.master, 'CONFIG', 'SET', 'maxmemory', 0);
    expect((await deployment.group()).moves).toMatchObject([{ id }]);
    await passage.finish();
    await passage.expectBallast('target');
  });

  test('that runs out of room says so, and the move waits while the source serves', async () => {
    const passage = await importing();
    const { lab, target } = passage;
    await limitMemory(passage, (await usedBytesOf(target.master)) + BALLAST_BYTES / 4, 'noeviction');
    await passage.release();
    await deployment.groupWhere('the reason', ({ waitingFor }) => /memory/.test(waitingFor.join()));
    await passage.loadBallast();
    await ask(lab, target.master, 'CONFIG', 'SET', 'maxmemory', 0);
    await passage.finish();
    await passage.expectBallast('target');
  });

  test('gives the imported keys to a replica that syncs anew during the move', async () => {
    const passage = await importing();
    const [replica] = passage.target.replicas;
    await killAndAwaitRemoval(deployment, replica);
    await deployment.addSpares(1);
    await deployment.declare({ replaceAfterMs: 1 });
    await deployment.groupWhere('a new replica', ({ shards }) =>
      shards[passage.target.id].replicas.some(({ port, inSync }) => port !== replica.port && inSync),
    );
    await passage.finish();
    await passage.expectBallast('target');
  });
});

describe.each<[string, Words[]]>([
  ['FLUSHALL', [['FLUSHALL']]],
  ['FLUSHDB in a transaction', [['MULTI'], ['FLUSHDB', 'ASYNC'], ['EXEC']]],
  ['FLUSHALL in a script', [['EVAL', "return redis.call('FLUSHALL')", 0]]],
])('%s during a move', (_, flush) => {
  test('on the source empties the slot for good', async () => {
    const passage = await Passage.prepare(deployment);
    const { lab, source, target } = passage;
    await passage.holdOpen();
    await passage.open(source.master, ...flush, ['SET', passage.key('later'), 1]);
    await passage.finish();
    for (const node of [target.master, ...target.replicas])
      expect(await ask(lab, node, 'KEYS', passage.key('*'))).toEqual([passage.key('later')]);
  });

  test('on the target takes its own keys, and none of the slot', async () => {
    const passage = await Passage.prepare(deployment);
    const own = await passage.tagOn('target');
    await passage.holdOpen();
    await passage.open(passage.target.master, ['SET', own, 1], ...flush);
    await passage.finish();
    await passage.expectBallast('target');
    expect(await ask(passage.lab, passage.target.master, 'DBSIZE')).toBe(BALLAST_KEYS);
  });
});

test('a target under CLIENT PAUSE takes nothing in, and the group says so', async () => {
  const passage = await Passage.prepare(deployment);
  const { lab, target } = passage;
  await passage.holdOpen();
  await ask(lab, target.master, 'CLIENT', 'PAUSE', 60_000, 'WRITE');
  await deployment.groupWhere('the reason', ({ waitingFor }) => waitingFor.join().includes('CLIENT PAUSE'));
  await ask(lab, target.master, 'CLIENT', 'UNPAUSE');
  await passage.finish();
  await passage.expectBallast('target');
});
