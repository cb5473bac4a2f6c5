// WAIT and WAITAOF in a group. `test/system/wait.test.ts` compares their replies and errors with Redis's.
import { beforeAll, describe, expect, test } from 'vitest';
import type { Deployment } from '../harness/deployment.ts';
import { type Lab, until } from '../harness/lab.ts';
import { ask, info, type Server } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { RawConnection } from '../node/raw-connection.ts';
import { freeze, startGroup, thaw } from './incidents.ts';

const OK = '+OK\r\n';
const counts = (here: number, replicas: number): string => `*2\r\n:${here}\r\n:${replicas}\r\n`;

function untilBlocked(lab: Lab, node: Server, count: number): Promise<unknown> {
  const blocked = async (): Promise<number> => `${await ask(lab, node, 'CLIENT', 'LIST')}`.split('flags=b').length - 1;
  return until(`${count} blocked`, async () => (await blocked()) === count);
}

describe.each(['sync', 'async'] as const)('with durability %s', (durability) => {
  const lab = sharedLab();
  let deployment: Deployment;
  let master: Server;
  let replica: Server;
  beforeAll(async () => {
    deployment = await startGroup(lab, 'replicated', { durability }, { nodeFlags: { appendfsync: 'no' } });
    [master, replica] = await deployment.roles().then((roles) => [roles.master, ...roles.replicas]);
  });

  test('WAIT blocks its own client alone, until the replica has the write', async () => {
    const [writer, other] = [await RawConnection.open(lab, master), await RawConnection.open(lab, master)];
    await freeze(replica);
    const replies = writer.pipeline([
      ['SET', 'key', 1],
      ['WAIT', 1, 0],
      ['ECHO', 'after'],
    ]);
    await untilBlocked(lab, master, 1);
    expect(await other.call('WAIT', 1, 0)).toBe(':1\r\n');
    thaw(replica);
    expect(await replies).toEqual([OK, ':1\r\n', '$5\r\nafter\r\n']);
  });

  test('a timeout gives the copies that there were', async () => {
    const writer = await RawConnection.open(lab, master);
    await freeze(replica);
    const replies = writer.pipeline([
      ['SET', 'key', 2],
      ['WAIT', 1, 20],
      ['WAITAOF', 0, 1, 20],
      ['WAIT', 1, 0],
    ]);
    await until('the last wait', async () =>
      / qbuf=0 /.test(/flags=b.*/.exec(`${await ask(lab, master, 'CLIENT', 'LIST')}`)?.[0] ?? ''),
    );
    thaw(replica);
    expect(await replies).toEqual([OK, ':0\r\n', counts(0, 0), ':1\r\n']);
    expect(await writer.call('WAIT', 2, 20)).toBe(':1\r\n');
    // The sync that was asked for above must be over, or it could take in the next test's write.
    expect(await writer.call('WAITAOF', 0, 1, 0)).toBe(counts(0, 1));
  });

  test('WAITAOF counts a disk only once the write has been forced to it', async () => {
    const writer = await RawConnection.open(lab, master);
    await writer.pipeline([
      ['SET', 'key', 3],
      ['WAIT', 1, 0],
    ]);
    expect(await writer.call('WAITAOF', 0, 0, 0)).toBe(counts(0, 0));
    expect(await writer.call('WAITAOF', 0, 1, 0)).toBe(counts(0, 1));
    expect(await writer.call('WAITAOF', 1, 1, 0)).toBe(counts(1, 1));
  });

  test('a blocked client that leaves is forgotten', async () => {
    const leaver = (await RawConnection.open(lab, master)).send('WAIT 2 0\r\nSET left 1\r\n');
    await untilBlocked(lab, master, 1);
    leaver.socket.destroy();
    await untilBlocked(lab, master, 0);
    expect(await ask(lab, master, 'EXISTS', 'left')).toBe(0);
  });

  test('a demoted master unblocks and closes its waiting clients, and runs no more of their commands', async () => {
    const waiter = (await RawConnection.open(lab, master)).send('WAIT 2 0\r\nPING\r\n');
    await untilBlocked(lab, master, 1);
    await deployment.switchOver();
    expect(await waiter.untilClosed()).toMatch(/^-UNBLOCKED force unblock .*\r\n$/);
    await expect(ask(lab, master, 'WAIT', 0, 0)).rejects.toThrow(/^ERR WAIT cannot be used with replica/);
  });
});

test('a replica without a log counts for WAIT and never for WAITAOF', async () => {
  const lab = testLab();
  const { master } = await (await startGroup(lab, 'replicated', {}, { nodeFlags: { appendonly: 'no' } })).roles();
  const replies = await (await RawConnection.open(lab, master)).pipeline([
    ['SET', 'key', 1],
    ['WAIT', 1, 0],
    ['WAITAOF', 0, 1, 100],
  ]);
  expect(replies).toEqual([OK, ':1\r\n', counts(0, 0)]);
});

test('WAIT does not vouch for a write that a failover lost, though its node is master again', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'sharded', { shards: 1, durability: 'async', downAfterMs: 1000 });
  const { master, replicas } = await deployment.roles();
  const [kept, lost, bulk] = [
    await RawConnection.open(lab, master),
    await RawConnection.open(lab, master),
    await RawConnection.open(lab, master),
  ];
  await kept.pipeline([
    ['SET', 'kept', 1],
    ['WAIT', 1, 0],
  ]);
  await freeze(replicas[0]);
  // More than the sockets between the two can hold, so that the next write stays on the master.
  await bulk.call('SETRANGE', 'filler', 0, 'x'.repeat(24 << 20));
  expect(await lost.call('SET', 'lost', 1)).toBe(OK);
  await freeze(master);
  thaw(replicas[0]);
  await deployment.successorOf(master);
  thaw(master);
  await until('its full sync', async () => (await info(lab, replicas[0])).sync_full === '1');
  await deployment.healthy();
  await deployment.switchOver();
  await deployment.healthy();
  expect(await kept.call('WAIT', 1, 0)).toBe(':1\r\n');
  expect(await lost.call('WAIT', 1, 0)).toMatch(/^-ERR a write of this connection was lost/);
});
