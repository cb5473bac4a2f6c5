// Adding, replacing and removing real sentinels while a group serves.
import { expect, test } from 'vitest';
import { formatAddress } from '../../protocol/address.ts';
import { freeze, thaw } from '../cluster/incidents.ts';
import { expectNoLoss } from '../cluster/ledger.ts';
import { testLab } from '../harness/test-lab.ts';
import { expectVoters, failOver, startShard } from './processes.ts';

test('all three sentinels are replaced one by one, and the nodes follow', async () => {
  const deployment = await startShard(testLab(), 3);
  const added = [];
  for (const old of [...deployment.sentinels]) {
    await expectNoLoss(deployment, async () => {
      await deployment.addSentinel({ replaces: await deployment.idOf(old) });
      await old.program.exited;
    });
    added.push(...deployment.liveSentinels.slice(-1));
    expect(old.program.output).toContain('was removed from its quorum');
  }
  await expectVoters(deployment, added);
  const { program: removed } = deployment.sentinels[0];
  removed.output = '';
  removed.start();
  expect([await removed.exited, removed.output]).toEqual([
    1,
    expect.stringMatching(/^error: this sentinel was removed/),
  ]);
  await expectNoLoss(deployment, async () => {
    await deployment.healthy();
    const { master } = await deployment.roles();
    await master.program.end();
    await deployment.successorOf(master);
  });
});

test('dead members are forgotten: one sentinel loses its disk five times, and three voters remain', async () => {
  const deployment = await startShard(testLab(), 3);
  const { port } = deployment.sentinels[2];
  const ids = new Set<string>();
  for (let count = 0; count < 5; count++) {
    await deployment.liveSentinels[2].program.end();
    ids.add(await deployment.idOf(await deployment.addSentinel({ port })));
    await expectVoters(deployment, deployment.liveSentinels);
  }
  expect(ids.size).toBe(5);
  // The newest is now needed for a majority.
  await deployment.sentinels[0].program.end();
  await failOver(deployment);
});

test('a leader is moved, cannot shrink the quorum while cut off, and hands over when it is stopped', async () => {
  const deployment = await startShard(testLab(), 3);
  const first = await deployment.leader();
  const [leader, other] = deployment.sentinels.filter((each) => each !== first);
  const [firstId, leaderId, otherId] = await Promise.all([first, leader, other].map((each) => deployment.idOf(each)));
  await deployment.rest('POST', '/sentinels/leader', { to: leaderId }, other);
  expect(await deployment.leader()).toBe(leader);

  const { version } = await deployment.topology();
  await Promise.all([first, other].map(freeze));
  const answers = await Promise.all([
    deployment.request('DELETE', `/sentinels/${firstId}`, undefined, leader),
    deployment.request('DELETE', `/sentinels/${otherId}`, undefined, leader),
    deployment.request('POST', '/groups/main/shards/0/switchover', {}, leader),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([503, 503, 503]);
  const read = await deployment.request('GET', '/groups/main', undefined, leader);
  expect([read.status, read.headers.get('picket-stale')]).toEqual([200, 'true']);
  [first, other].forEach(thaw);
  await expectVoters(deployment, deployment.sentinels);
  expect((await deployment.topology()).version).toBe(version);

  const stopped = await deployment.leader();
  const saidBefore = stopped.program.output.length;
  expect(await stopped.program.end('SIGTERM')).toBe(0);
  expect(stopped.program.output.slice(saidBefore)).toContain('leads the quorum');
});

test('one sentinel grows to two and shrinks again, and requests that cannot work say why', async () => {
  const deployment = await startShard(testLab(), 1);
  const [founder] = deployment.sentinels;
  const id = await deployment.idOf(founder);
  const refusals = [
    ['POST', '/sentinels', { address: 'nowhere' }, 400, 'host:port'],
    ['POST', '/sentinels', { address: formatAddress(deployment.nodes[0]) }, 409, 'No sentinel waits'],
    ['POST', '/sentinels/leader', {}, 409, 'no other reachable voter'],
    ['DELETE', '/sentinels/nobody', undefined, 404, 'GET /v1/sentinels'],
    ['DELETE', `/sentinels/${id}`, undefined, 409, 'last voter'],
    ['POST', '/recovery/take-over', {}, 409, 'The quorum works'],
    ['POST', '/recovery/rebuild', {}, 409, 'groups of its own'],
  ] as const;
  for (const [method, path, body, status, detail] of refusals) {
    const problem = await (await deployment.request(method, path, body)).json();
    expect(problem).toMatchObject({ status, detail: expect.stringContaining(detail) });
  }
  const second = await deployment.addSentinel();
  await deployment.rest('POST', '/sentinels', { address: formatAddress(second) });
  await expectVoters(deployment, [founder, second]);
  await deployment.rest('DELETE', `/sentinels/${id}`, undefined, founder);
  await founder.program.exited;
  await expectVoters(deployment, [second]);
  await deployment.healthy();
  founder.program.start();
  expect(await founder.program.exited).toBe(1);
});
