// Sentinels that are gone, stalled, or killed in the middle of their work.
import { beforeAll, describe, expect, test } from 'vitest';
import { freeze, startGroup, thaw } from '../cluster/incidents.ts';
import { expectNoLoss } from '../cluster/ledger.ts';
import { type Deployment, GROUP } from '../harness/deployment.ts';
import { sleep } from '../harness/lab.ts';
import { connect, info, type Server } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { declare, epochsOf, WATCHFUL_MS } from './staging.ts';

const STALL_MS = 5000;
/** One epoch is sealed, and the next has the new master. */
const EPOCHS_PER_FAILOVER = 2;

const lab = sharedLab();
let deployment: Deployment;
beforeAll(async () => {
  deployment = await startGroup(lab, 'replicated', {}, { sentinels: 3 });
});

async function restart(...servers: Server[]): Promise<number> {
  for (const { program } of servers) program.start();
  return (await epochsOf(deployment))[0];
}

describe('the next leader finishes the work of one that is killed', () => {
  test.each(['before the seal', 'after the seal', 'after the election'])('%s, with one promotion', async (moment) => {
    const [epoch] = await epochsOf(deployment);
    const { master, replicas } = await deployment.roles();
    const leader = await deployment.leader();
    await expectNoLoss(deployment, async () => {
      // A frozen process holds the failover at that step.
      const holder = { 'before the seal': leader, 'after the seal': replicas[0] }[moment];
      if (holder) await freeze(holder);
      await master.program.end();
      if (moment === 'after the seal') await deployment.groupWhere(moment, ({ shards }) => !shards[0].master, leader);
      if (moment === 'after the election') await deployment.successorOf(master);
      await leader.program.end();
      thaw(replicas[0]);
      expect(await deployment.successorOf(master)).toBe(replicas[0]);
    });
    expect(await restart(master, leader)).toBe(epoch + EPOCHS_PER_FAILOVER);
  });

  test('or undoes it, in a switchover that the master had yet to hear of', async () => {
    const [epoch] = await epochsOf(deployment);
    const { master } = await deployment.roles();
    const leader = await deployment.leader();
    await expectNoLoss(deployment, async () => {
      const isSwitching = (waitingFor: string[]): boolean => waitingFor.join().includes('switching over');
      await freeze(master);
      deployment.request('POST', `/groups/${GROUP}/shards/0/switchover`, {}, leader).catch(() => {});
      const witness = deployment.sentinels.find((sentinel) => sentinel !== leader);
      await deployment.groupWhere('the start', ({ waitingFor }) => isSwitching(waitingFor), witness);
      await leader.program.end();
      await deployment.groupWhere('the end', ({ waitingFor }) => !isSwitching(waitingFor), witness);
      thaw(master);
    });
    expect(await restart(leader)).toBe(epoch);
  });
});

describe('where silence counts', () => {
  beforeAll(() => declare(deployment, { downAfterMs: WATCHFUL_MS }));

  test('a leader that was stopped for five seconds fails nothing over', async () => {
    const epochs = await epochsOf(deployment);
    const leader = await deployment.leader();
    await expectNoLoss(deployment, async () => {
      await freeze(leader);
      await sleep(STALL_MS);
      thaw(leader);
      await sleep(WATCHFUL_MS);
    });
    expect(await epochsOf(deployment)).toEqual(epochs);
  });

  test('a master that dies while the leader is stopped is replaced once, and the leader does not do it again', async () => {
    const [epoch] = await epochsOf(deployment);
    const { master } = await deployment.roles();
    const leader = await deployment.leader();
    await expectNoLoss(deployment, async (ledger) => {
      await freeze(leader);
      await master.program.end();
      const witness = deployment.sentinels.find((sentinel) => sentinel !== leader);
      await deployment.groupWhere('a new master', ({ shards }) => shards[0].epoch > epoch + 1, witness);
      thaw(leader);
      await ledger.progress();
    });
    expect(await restart(master)).toBe(epoch + EPOCHS_PER_FAILOVER);
  });

  test.each(['sync', 'async'] as const)(
    'with %s durability a shard does not notice the sentinels stop',
    async (durability) => {
      await declare(deployment, { durability, downAfterMs: WATCHFUL_MS });
      const [epoch] = await epochsOf(deployment);
      const { master } = await deployment.roles();
      const syncsOf = async () => info(lab, master).then((fields) => [fields.sync_full, fields.sync_partial_ok]);
      const syncs = await syncsOf();
      // It never reconnects or retries, so one refusal or one closed connection fails the test.
      const client = connect(lab, master);
      let count = 0;
      const countFor = async (spanMs: number): Promise<void> => {
        for (const end = performance.now() + spanMs; performance.now() < end; await sleep(5)) {
          expect(await client.incr(durability)).toBe(++count);
          expect(await client.get(durability)).toBe(`${count}`);
        }
      };
      const [last, ...others] = deployment.sentinels;
      await Promise.all(others.map(({ program }) => program.end()));
      await countFor(WATCHFUL_MS / 2);
      await last.program.end();
      await countFor(2 * WATCHFUL_MS);
      expect(await restart(...deployment.sentinels)).toBe(epoch);
      expect(await client.incr(durability)).toBe(count + 1);
      expect(await syncsOf()).toEqual(syncs);
    },
  );
});
