// Nodes that are alive and cannot write their logs.
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { outcomeOf, startGroup } from '../cluster/incidents.ts';
import { sleep } from '../harness/lab.ts';
import { ask } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';

/** Time for dozens of failovers, were there a loop. */
const WATCH_MS = 1000;

test('when every disk is full the group says so, does not fail over in circles, and recovers with the disks', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { replicas: 2 });
  const limitFiles = (bytes: number | 'unlimited'): void => {
    for (const { program } of deployment.nodes) execFileSync('prlimit', [`--pid=${program.pid}`, `--fsize=${bytes}:`]);
  };
  const { master } = await deployment.roles();
  await ask(lab, master, 'SET', 'key', 'kept');
  limitFiles(64 * 1024);
  const write = outcomeOf(ask(lab, master, 'SET', 'large', 'x'.repeat(128 * 1024)));
  const { shards } = await deployment.groupWhere(
    'an alert for each node',
    ({ waitingFor }) => waitingFor.filter((cause) => cause.includes('cannot write its log')).length === 3,
  );
  await sleep(WATCH_MS);
  expect((await deployment.group()).shards[0].epoch).toBe(shards[0].epoch);
  const current = (await deployment.roles()).master;
  expect(await outcomeOf(ask(lab, current, 'SET', 'key', 'refused'))).toMatch(/^(MISCONF|NOREPLICAS)/);

  limitFiles('unlimited');
  await deployment.healthy();
  await write;
  expect(await ask(lab, (await deployment.roles()).master, 'GETSET', 'key', 'next')).toBe('kept');
});
