// What clients send when they connect, in each dialect of the protocol.
import { once } from 'node:events';
import { Redis } from 'ioredis';
import { createClient } from 'redis';
import { beforeAll, describe, expect, test } from 'vitest';
import { ask, type Server, startNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { bulk, encode, itemsOf, RawConnection } from './raw-connection.ts';

const lab = sharedLab();
let node: Server;
const open = () => RawConnection.open(lab, node);

beforeAll(async () => {
  node = await startNode(lab);
});

describe('ioredis', () => {
  test.each([
    ['its defaults', {}, /name= .* db=0 .* resp=3 lib-name=ioredis/],
    ['RESP2, a name and a database', { protocol: 2, connectionName: 'shop', db: 3 }, /name=shop .* db=3 .* resp=2/],
  ] as const)('connects with %s', async (_, options, description) => {
    const errors: Error[] = [];
    const client = new Redis({ host: node.host, port: node.port, ...options });
    client.on('error', (error) => errors.push(error));
    lab.defer(() => client.disconnect());
    await once(client, 'ready');
    const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    await client.set(everyByte, everyByte);
    expect(await client.getBuffer(everyByte)).toEqual(everyByte);
    expect(await client.client('INFO')).toMatch(description);
    expect(await client.quit()).toBe('OK');
    expect(errors).toEqual([]);
  });
});

describe('node-redis', () => {
  test.each([
    ['its defaults', {}, { name: '', db: 0, resp: 3 }],
    ['RESP2, a name and a database', { RESP: 2, name: 'shop', database: 3 }, { name: 'shop', db: 3, resp: 2 }],
  ] as const)('connects with %s', async (_, options, description) => {
    const errors: Error[] = [];
    const client = createClient({ url: `redis://${node.host}:${node.port}`, ...options });
    client.on('error', (error) => errors.push(error));
    lab.defer(() => client.isOpen && client.destroy());
    await client.connect();
    await client.set('greeting', 'grüß dich');
    expect(await client.mGet(['greeting', 'absent'])).toEqual(['grüß dich', null]);
    expect(await client.clientInfo()).toMatchObject(description);
    expect(errors).toEqual([]);
  });
});

describe('HELLO', () => {
  test('changes the form of replies from its own onward, within one pipeline', async () => {
    const probes = [
      ['GET', 'absent'],
      ['CONFIG', 'GET', 'appendonly'],
    ];
    const setting = bulk('appendonly') + bulk('yes');
    const inResp2 = ['$-1\r\n', `*2\r\n${setting}`];
    const replies = await (await open()).pipeline([...probes, ['HELLO', 3], ...probes, ['HELLO', 2], ...probes]);
    expect(replies).toEqual([
      ...inResp2,
      expect.stringMatching(/^%7\r\n/),
      '_\r\n',
      `%1\r\n${setting}`,
      expect.stringMatching(/^\*14\r\n/),
      ...inResp2,
    ]);
  });

  test('has the fields that clients read', async () => {
    const connection = await open();
    const id = await connection.call('CLIENT', 'ID');
    const reply = await connection.call('HELLO', 3);
    const fields = { server: bulk('redis'), proto: ':3\r\n', id, mode: bulk('standalone'), role: bulk('master') };
    for (const [name, value] of Object.entries(fields)) expect(reply).toContain(bulk(name) + value);
    expect(itemsOf(reply)[3]).toMatch(/^\$\d+\r\n\d+\.\d+\.\d+\r\n$/);
  });

  test('changes nothing when it is refused, and nothing for other clients', async () => {
    const [refused, other] = [await open(), await open()];
    await other.call('HELLO', 3);
    expect(await refused.call('HELLO', 4)).toMatch(/^-NOPROTO /);
    expect(await refused.call('HELLO', 3, 'SETNAME', 'a b')).toMatch(/^-ERR Client names /);
    expect(await refused.call('GET', 'absent')).toBe('$-1\r\n');
    expect(await other.call('GET', 'absent')).toBe('_\r\n');
  });

  test('is undone by RESET, as are the name and the database', async () => {
    const connection = await open();
    await connection.pipeline([['HELLO', 3, 'SETNAME', 'shop'], ['SELECT', 2], ['RESET']]);
    expect(await connection.call('CLIENT', 'INFO')).toMatch(/^\$.* name= .* db=0 .* resp=2/s);
  });
});

describe('requests', () => {
  test('may be inline, with quotes, blank lines and either line end', async () => {
    const connection = await open();
    connection.send(`\r\n  set  "a b"  'it\\'s'\n\nGET "a\\x20b"\r\n${encode(['PING'])}ECHO "\\r\\n"\nQUIT\nPING\n`);
    expect(await connection.untilClosed()).toBe(`+OK\r\n${bulk("it's")}+PONG\r\n${bulk('\r\n')}+OK\r\n`);
  });

  test('may be split at any byte', async () => {
    const [connection, other] = [await open(), await open()];
    for (const byte of `${encode(['SET', 'split', 'a\r\nb'])}*0\r\nGET split\r\n`) {
      connection.send(byte);
      // A round trip elsewhere makes the node read each byte alone, and reuse its buffers in between.
      await other.call('PING');
    }
    expect([await connection.reply(), await connection.reply()]).toEqual(['+OK\r\n', bulk('a\r\nb')]);
  });

  test('are all answered, in order, to a client that has finished sending', async () => {
    const connection = await open();
    connection.socket.end(encode(['INCR', 'counter']).repeat(20_000));
    const counts = Array.from({ length: 20_000 }, (_, index) => `:${index + 1}\r\n`);
    expect(await connection.untilClosed()).toBe(counts.join(''));
  });

  test('that are refused leave the connection usable', async () => {
    const replies = await (await open()).pipeline([
      ['NO\r\nSUCH'],
      ['GET'],
      ['CLIENT', 'MAINT_NOTIFICATIONS'],
      ['PING'],
    ]);
    expect(replies).toEqual([
      expect.stringMatching(/^-ERR unknown command 'NO {2}SUCH'/),
      "-ERR wrong number of arguments for 'get' command\r\n",
      expect.stringMatching(/^-ERR unknown subcommand /),
      '+PONG\r\n',
    ]);
  });
});

describe('databases', () => {
  test('are sixteen, and are chosen by each connection', async () => {
    const connection = await open();
    await connection.pipeline([
      ['SELECT', 15],
      ['SET', 'where', 'last'],
    ]);
    for (const index of [16, -1]) expect(await connection.call('SELECT', index)).toMatch(/^-ERR DB index is out of/);
    expect(await connection.call('GET', 'where')).toBe(bulk('last'));
    expect(await ask(lab, node, 'GET', 'where')).toBeNull();
    expect(await ask(lab, node, 'INFO', 'keyspace')).toContain('db15:keys=1,expires=0');
  });

  test('are swapped under the clients that use them, and flushed one at a time', async () => {
    const [left, right] = [await open(), await open()];
    for (const [index, connection] of [left, right].entries()) {
      await connection.call('SELECT', 8 + index);
      await connection.call('SET', 'born', 8 + index);
    }
    await left.call('SWAPDB', 8, 9);
    expect(await left.call('GET', 'born')).toBe(bulk('9'));
    await left.call('FLUSHDB');
    expect([await left.call('DBSIZE'), await right.call('GET', 'born')]).toEqual([':0\r\n', bulk('8')]);
  });
});
