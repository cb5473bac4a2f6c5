// The wall clock jumps by an hour. Timeouts and leases must not, since they are counted on the monotonic one.
import { beforeAll, expect, test } from 'vitest';
import { killAndAwaitRemoval, startGroup } from '../cluster/incidents.ts';
import { expectNoLoss } from '../cluster/ledger.ts';
import type { Deployment } from '../harness/deployment.ts';
import { sleep } from '../harness/lab.ts';
import { ask } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { MockClock } from './mocks.ts';
import { epochsOf, WATCHFUL_MS } from './staging.ts';

const HOUR_MS = 3_600_000;

const lab = sharedLab();
const clock = new MockClock(lab);
let deployment: Deployment;
beforeAll(async () => {
  const options = { sentinels: 3, environment: clock.environment };
  deployment = await startGroup(lab, 'replicated', { downAfterMs: WATCHFUL_MS }, options);
});

test.each([
  ['forward', 1],
  ['back', -1],
])('a step %s causes no failover, and does not stand in the way of one', async (_direction, hours) => {
  const epochs = await epochsOf(deployment);
  const { master, replicas } = await deployment.roles();
  await expectNoLoss(deployment, async () => {
    clock.shiftTo(hours * HOUR_MS);
    const [seconds] = (await ask(lab, master, 'TIME')) as string[];
    expect((1000 * Number(seconds) - Date.now()) / HOUR_MS).toBeCloseTo(hours, 1);
    await sleep(WATCHFUL_MS);
    expect(await epochsOf(deployment)).toEqual(epochs);
    clock.shiftTo(2 * hours * HOUR_MS);
    await killAndAwaitRemoval(deployment, master);
    expect(await deployment.successorOf(master)).toBe(replicas[0]);
  });
  master.program.start();
  await deployment.healthy();
});
