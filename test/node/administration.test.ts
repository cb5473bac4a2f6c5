// What one connection can do to others, and to the node: CLIENT and SHUTDOWN.
import { beforeAll, describe, expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { ask, info, type Server, startNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { bulk, encode, RawConnection, type Words } from './raw-connection.ts';
import { startAgain } from './standalone.ts';

const lab = sharedLab();
let node: Server;
const open = () => RawConnection.open(lab, node);
const idOf = async (connection: RawConnection): Promise<number> =>
  Number((await connection.call('CLIENT', 'ID')).slice(1));
const untilBlocked = (count: number) =>
  until('blocked clients', async () => (await info(lab, node)).blocked_clients === `${count}`);

beforeAll(async () => {
  node = await startNode(lab, { appendonly: 'no' });
});

describe('CLIENT', () => {
  test('LIST shows the state of each connection, and KILL closes the chosen ones', async () => {
    const [admin, subscriber, queuer] = [await open(), await open(), await open()];
    const id = await idOf(queuer);
    await subscriber.call('PSUBSCRIBE', '*');
    await queuer.pipeline([
      ['CLIENT', 'NO-EVICT', 'ON'],
      ['CLIENT', 'NO-TOUCH', 'ON'],
      ['SELECT', 4],
      ['MULTI'],
      ['GET', 'k'],
    ]);
    expect(await admin.call('CLIENT', 'LIST', 'ID', id, 1e9)).toMatch(
      /^\S+\r\nid=.* flags=xeT db=4 .* multi=1 .* cmd=get .*\n\r\n$/,
    );
    expect(await admin.call('CLIENT', 'LIST', 'TYPE', 'pubsub')).toMatch(
      /^\S+\r\nid=.* flags=P db=0 sub=0 psub=1 .*\n\r\n$/,
    );
    const kills = [
      ['TYPE', 'pubsub', 'ID', id],
      ['TYPE', 'pubsub'],
      ['TYPE', 'pubsub'],
      [`127.0.0.1:${queuer.socket.localPort}`],
      ['ID', await idOf(admin)],
    ];
    const replies = await admin.pipeline(kills.map((words) => ['CLIENT', 'KILL', ...words]));
    expect(replies.join('')).toBe(':0\r\n:1\r\n:0\r\n+OK\r\n:0\r\n');
    admin.send(encode(['CLIENT', 'KILL', 'ID', await idOf(admin), 'SKIPME', 'no']) + encode(['PING']));
    expect(await Promise.all([admin, subscriber, queuer].map((one) => one.untilClosed()))).toEqual([':1\r\n', '', '']);
  });

  test('UNBLOCK ends a wait as a timeout or as an error', async () => {
    const blocked = await open();
    const id = await idOf(blocked);
    for (const [how, answer] of [
      ['TIMEOUT', /^\*-1/],
      ['ERROR', /^-UNBLOCKED/],
    ] as const) {
      blocked.send(encode(['BLPOP', 'queue', 0]));
      await untilBlocked(1);
      expect(await ask(lab, node, 'CLIENT', 'UNBLOCK', id, how)).toBe(1);
      expect(await blocked.reply()).toMatch(answer);
    }
    expect(await ask(lab, node, 'CLIENT', 'UNBLOCK', id)).toBe(0);
  });

  test('REPLY drops replies, and their commands still run', async () => {
    const count = ['INCR', 'muted'];
    const commands = [
      ['CLIENT', 'REPLY', 'SKIP'],
      count,
      count,
      ['CLIENT', 'REPLY', 'OFF'],
      ['CLIENT', 'REPLY', 'SKIP'],
      count,
      count,
      ['CLIENT', 'REPLY', 'ON'],
      count,
      ['QUIT'],
    ];
    expect(await (await open()).send(commands.map(encode).join('')).untilClosed()).toBe(':2\r\n+OK\r\n:5\r\n+OK\r\n');
  });

  test('PAUSE WRITE holds writes, transactions and expiry until UNPAUSE', async () => {
    const [admin, writer, queuer] = [await open(), await open(), await open()];
    await queuer.pipeline([['MULTI'], ['INCR', 'held']]);
    await admin.pipeline([
      ['CONFIG', 'RESETSTAT'],
      ['SET', 'brief', 'v', 'PX', 1],
      ['CLIENT', 'PAUSE', 600_000, 'WRITE'],
    ]);
    writer.send(encode(['INCR', 'held']));
    queuer.send(encode(['EXEC']));
    await untilBlocked(2);
    await until('the deadline', async () => (await admin.call('EXISTS', 'brief', 'held')) === ':0\r\n');
    expect((await info(lab, node)).expired_keys).toBe('0');
    const script = ['EVAL', '#!lua flags=no-writes\nreturn 7', 0];
    expect((await admin.pipeline([script, ['MULTI'], script, ['EXEC']])).join('')).toMatch(/^:7.*:7/s);
    await admin.call('CLIENT', 'UNPAUSE');
    await Promise.all([writer.reply(), queuer.reply()]);
    expect(await admin.call('GET', 'held')).toBe(bulk('2'));
    await until('the expiry', async () => (await info(lab, node)).expired_keys === '1');
  });

  test('PAUSE ends by itself, and no sooner than asked', async () => {
    const [before, , after] = await (await open()).pipeline([['TIME'], ['CLIENT', 'PAUSE', 50], ['TIME']]);
    const msOf = (time: string): number => 1000 * Number(time.split('\r\n')[2]) + Number(time.split('\r\n')[4]) / 1000;
    expect(msOf(after) - msOf(before)).toBeGreaterThan(48);
  });
});

test('what is left out says what to do instead', async () => {
  for (const [name, ...words] of [['DEBUG', 'SLEEP', 0], ['CONFIG', 'REWRITE'], ['ACL', 'LIST'], ['SYNC']])
    await expect(ask(lab, node, `${name}`, ...words)).rejects.toThrow(new RegExp(`^ERR ${name}.* is left out: .{20}`));
});

test("SHUTDOWN NOSAVE ends a busy script, and keeps earlier writes and none of the script's", async () => {
  const logged = await startNode(lab, { 'busy-reply-threshold': 1 });
  const [runner, admin] = [await RawConnection.open(lab, logged), await RawConnection.open(lab, logged)];
  await admin.call('SET', 'before', 'v');
  runner.send(encode(['EVAL', 'redis.call("set", "half", "v") while true do end', 0]));
  await until('the script', async () => (await admin.call('PING')).startsWith('-BUSY'));
  expect(await admin.call('SHUTDOWN')).toMatch(/^-BUSY/);
  admin.send(encode(['SHUTDOWN', 'NOSAVE']));
  expect(await logged.program.exited).toBe(0);
  await startAgain(lab, logged);
  expect(await ask(lab, logged, 'KEYS', '*')).toEqual(['before']);
});

test('SHUTDOWN saves as the options say, unless it is told otherwise', async () => {
  const survives = async (key: string, ...commands: Words[]): Promise<unknown> => {
    const connection = await open();
    connection.send([['SET', key, 'v'], ...commands, ['PING']].map(encode).join(''));
    expect(await connection.untilClosed()).toBe('+OK\r\n'.repeat(commands.length));
    expect(await node.program.exited).toBe(0);
    await startAgain(lab, node);
    return ask(lab, node, 'EXISTS', key);
  };
  const noRules = ['CONFIG', 'SET', 'save', ''];
  expect(await survives('a', ['SHUTDOWN'])).toBe(1);
  expect(await survives('b', ['SHUTDOWN', 'NOSAVE', 'NOW'])).toBe(0);
  expect(await survives('c', noRules, ['SHUTDOWN'])).toBe(0);
  expect(await survives('d', noRules, ['SHUTDOWN', 'SAVE'])).toBe(1);
});
