// What the string, key, deadline and list commands announce, and what they count as hits and misses.
import { beforeAll, expect, test } from 'vitest';
import { info, type Server, startNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { itemsOf, RawConnection } from './raw-connection.ts';

const lab = sharedLab();
let node: Server;
let client: RawConnection;
let listener: RawConnection;
const run = (script: string) => client.pipeline(script.split('; ').map((command) => command.split(' ')));

beforeAll(async () => {
  node = await startNode(lab, { 'notify-keyspace-events': 'AEn' });
  [client, listener] = await Promise.all([RawConnection.open(lab, node), RawConnection.open(lab, node)]);
  await listener.call('PSUBSCRIBE', '*');
});

/** As `event key`, with the database first if it is not 0. */
async function eventsOf(script: string): Promise<string> {
  await run(`FLUSHALL; ${script}; PUBLISH end end`);
  const events: string[] = [];
  for (;;) {
    const [, , channel, key] = itemsOf(await listener.reply()).map((item) => item.split('\r\n')[1]);
    if (channel === 'end') return events.join(', ');
    events.push(`${channel.replace(/^__keyevent@0?(\d*)__:/, '$1')} ${key}`);
  }
}

test.each([
  ['SET a 1 EX 100; SET a 2 NX; SET a 3 KEEPTTL', 'new a, set a, expire a, set a'],
  ['SETEX a 100 1; GETSET a 2; SETNX a 3; MSET a 1 b 2', 'new a, set a, expire a, set a, set a, new b, set b'],
  ['DECR a; INCRBYFLOAT a 1; APPEND a 0; SETRANGE a 0 1', 'new a, incrby a, incrbyfloat a, append a, setrange a'],
  [
    'SET a 1; GETEX a EX 100; GETEX a PERSIST; GETEX a PERSIST; GETEX a EXAT 1',
    'new a, set a, expire a, persist a, del a',
  ],
  ['SET a 1; EXPIRE a 9 XX; EXPIRE a 100; PERSIST a; EXPIRE a -1', 'new a, set a, expire a, persist a, del a'],
  ['SET a 1; SET a 2 IFEQ 0; SET a 2 IFEQ 1; DELIFEQ a 1; DELIFEQ a 2', 'new a, set a, set a, del a'],
  ['MSETNX a 1 b 2; GETDEL a; GETDEL a; UNLINK a b', 'new a, set a, new b, set b, del a, del b'],
  ['INCR a; COPY a b; RENAME a b', 'new a, incrby a, new b, copy_to b, new b, rename_from a, rename_to b'],
  ['INCR a; RENAME a a; MOVE a 1', 'new a, incrby a, 1new a, move_from a, 1move_to a'],
  ['LPUSHX a 1; RPUSH a 1 2 3; LPOP a 0; LPOP a; RPOP a 5', 'new a, rpush a, lpop a, rpop a, del a'],
  [
    'LPUSH a 1; LINSERT a AFTER 1 2; LSET a 0 2; LREM a 0 9; LREM a 0 2',
    'new a, lpush a, linsert a, lset a, lrem a, del a',
  ],
  ['LPUSH a 1; LTRIM a 0 -1; LTRIM a 1 0', 'new a, lpush a, ltrim a, ltrim a, del a'],
  ['LPUSH a 1; RPOPLPUSH a a; LMOVE a b LEFT RIGHT', 'new a, lpush a, lpush a, rpop a, new b, rpush b, lpop a, del a'],
])('%s', async (script, events) => {
  expect(await eventsOf(script)).toBe(events);
});

test.each([
  ['TYPE list; TYPE none; EXISTS list none none; TOUCH text', 3, 3],
  ['TTL text; PEXPIRETIME none; MGET text list none', 3, 2],
  ['LLEN list; LRANGE none 0 1; COPY none other', 1, 2],
  ['LPOP none; EXPIRE none 1; SETNX text 1; DEL none', 0, 0],
])('%s makes %i hits and %i misses', async (script, hits, misses) => {
  const before = await info(lab, node);
  await eventsOf(`SET text 1; RPUSH list 1; ${script}`);
  const after = await info(lab, node);
  const growth = ['keyspace_hits', 'keyspace_misses'].map((name) => Number(after[name]) - Number(before[name]));
  expect(growth).toEqual([hits, misses]);
});
