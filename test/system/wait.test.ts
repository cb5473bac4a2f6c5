// WAIT and WAITAOF give Redis 7.2's bytes, alone and on a replica.
import { expect, test } from 'vitest';
import { startGroup } from '../cluster/incidents.ts';
import { freePorts, HOST, type Lab } from '../harness/lab.ts';
import { answering, type Endpoint, type Flags, startNode, toArguments } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { RawConnection, type Words } from '../node/raw-connection.ts';

const HUGE = '9223372036854775807';
const COUNTS = [0, 1, 2, -1, 'x', '1.5', '', HUGE, `${HUGE}0`];
const TIMEOUTS = [1, -1, 'x', '1.5', HUGE, `${HUGE}0`];
const COMMANDS: Words[] = [
  ['WAIT'],
  ['WAIT', 0, 0, 0],
  ['WAITAOF', 0, 0],
  ['WAIT', 0, 0],
  ['WAIT', 0, '999999999999999999'],
  ...COUNTS.flatMap((count) => TIMEOUTS.map((timeout) => ['WAIT', count, timeout])),
  ...COUNTS.flatMap((here) => COUNTS.flatMap((count) => TIMEOUTS.map((timeout) => ['WAITAOF', here, count, timeout]))),
];

async function startRedis(lab: Lab, flags: Flags): Promise<Endpoint> {
  const redis = { host: HOST, port: await freePorts() };
  lab.run(['redis-server', ...toArguments({ bind: HOST, port: redis.port, dir: lab.folder(), save: '', ...flags })]);
  await answering(lab, redis);
  return redis;
}

async function expectSameReplies(lab: Lab, servers: Endpoint[], opening: Words[]): Promise<void> {
  const commands = [...opening, ...COMMANDS];
  const transcripts: string[][] = [];
  for (const server of servers) {
    const replies = await (await RawConnection.open(lab, server)).pipeline(commands);
    transcripts.push(replies.map((reply, index) => `${commands[index].join(' ')}: ${reply}`));
  }
  expect(transcripts[0]).toEqual(transcripts[1]);
}

test.each(['yes', 'no'])('on a standalone node with appendonly %s', async (appendonly) => {
  const lab = testLab();
  const servers = [await startNode(lab, { appendonly }), await startRedis(lab, { appendonly })];
  await expectSameReplies(lab, servers, [
    ['SET', 'key', 1],
    ['WAITAOF', 1, 0, 0],
  ]);
});

test('on a replica', async () => {
  const lab = testLab();
  const { replicas } = await (await startGroup(lab, 'replicated')).roles();
  const redisMaster = await startRedis(lab, {});
  const redisReplica = await startRedis(lab, {});
  await (await RawConnection.open(lab, redisReplica)).call('REPLICAOF', HOST, redisMaster.port);
  await expectSameReplies(lab, [replicas[0], redisReplica], []);
});
