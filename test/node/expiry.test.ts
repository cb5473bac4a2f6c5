// Deadlines on a real clock: when a key is read, when it is not, and across a restart.
import { expect, test } from 'vitest';
import { until } from '../harness/lab.ts';
import { connect, info, startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { RawConnection } from './raw-connection.ts';
import { restart, startAgain } from './standalone.ts';

const passing = (deadline: number) => until('the deadline to pass', () => Date.now() > deadline);

test('a key is gone for every command as soon as its deadline has passed', async () => {
  const lab = testLab();
  const client = connect(lab, await startNode(lab));
  const keys = ['get', 'exists', 'pttl', 'persist', 'incr', 'setnx', 'listed'];
  const deadline = Date.now() + 50;
  await Promise.all(keys.map((key) => client.set(key, 41, 'PXAT', deadline)));
  await passing(deadline);
  const replies = await Promise.all([
    client.get('get'),
    client.exists('exists'),
    client.pttl('pttl'),
    client.persist('persist'),
    client.keys('*'),
    client.setnx('setnx', 'new'),
    client.incr('incr'),
    client.pttl('incr'),
  ]);
  expect(replies).toEqual([null, 0, -2, 0, [], 1, 1, -1]);
});

test('keys that nobody reads are reclaimed, in every database', async () => {
  const lab = testLab();
  const node = await startNode(lab);
  const connection = await RawConnection.open(lab, node);
  const brief = Array.from({ length: 2000 }, (_, index) => ['SET', `brief:${index}`, 'v', 'PX', 20]);
  await connection.pipeline([...brief, ['SET', 'lasting', 'v', 'EX', 3600], ['SELECT', 15], ...brief]);
  await until('the sweep', async () => (await info(lab, node)).expired_keys === '4000');
  const { db0, db15 } = await info(lab, node);
  expect([db0, db15]).toEqual([expect.stringContaining('keys=1,expires=1'), undefined]);
});

test.each(['the log', 'a snapshot'])('a deadline comes back from %s as the same instant', async (source) => {
  const lab = testLab();
  const node = await startNode(lab);
  const before = connect(lab, node);
  await before.set('lasting', 'v', 'EX', 3600);
  // One write, so that the first deadline cannot pass before it is lifted.
  await before.pipeline().set('reprieved', 'v', 'PX', 200).persist('reprieved').exec();
  await before.pipeline().set('brief', 1, 'PX', 200).incr('brief').exec();
  const [lasting, brief] = [await before.pexpiretime('lasting'), await before.pexpiretime('brief')];
  if (source === 'a snapshot') await before.save();
  await node.program.end();
  await passing(brief);
  await startAgain(lab, node);

  const after = connect(lab, node);
  expect(await after.pexpiretime('lasting')).toBe(lasting);
  expect(await after.mget('lasting', 'reprieved', 'brief')).toEqual(['v', 'v', null]);
});

test('a key that is made again after it expired keeps nothing of its past through a restart', async () => {
  const lab = testLab();
  const node = await startNode(lab);
  const client = connect(lab, node);
  await client.set('note', 'old', 'PX', 10);
  await passing(Date.now() + 10);
  await client.append('note', 'new');
  await restart(lab, node, 'SIGKILL');
  const after = connect(lab, node);
  expect([await after.get('note'), await after.pttl('note')]).toEqual(['new', -1]);
});
