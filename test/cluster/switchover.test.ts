// Planned changes of master: every command runs exactly once, and a switch that cannot finish is given up.
import { beforeAll, describe, expect, test } from 'vitest';
import type { Deployment } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { connect } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { KINDS, LIBRARIES, withApplication } from './clients.ts';
import { freeze, startGroup, thaw } from './incidents.ts';
import { expectNoLoss } from './ledger.ts';

describe.each(KINDS)('a %s group', (kind) => {
  const lab = sharedLab();
  let deployment: Deployment;
  beforeAll(async () => {
    deployment = await startGroup(lab, kind, { shards: 1 });
  });

  test.each(LIBRARIES)('%s counts exactly through many switchovers', (library) =>
    withApplication(deployment, library, async (application) => {
      const counts: number[] = [];
      const errors: unknown[] = [];
      let isCounting = true;
      const counters = Array.from({ length: 8 }, async () => {
        while (isCounting) counts.push(await application.incr(library));
      }).map((counter) => counter.catch((error) => errors.push(error)));
      const [{ epoch }] = (await deployment.group()).shards;
      const rounds = 12;
      try {
        for (let round = 0; round < rounds; round++) {
          await deployment.healthy();
          await deployment.switchOver();
          const goal = counts.length + 50;
          await until('the counting to go on', () => counts.length >= goal || errors.length > 0);
        }
      } finally {
        isCounting = false;
      }
      await Promise.all(counters);
      expect(errors).toEqual([]);
      expect(counts.sort((left, right) => left - right).filter((count, index) => count !== index + 1)).toEqual([]);
      expect(await application.getAll([library])).toEqual([`${counts.length}`]);
      expect((await deployment.healthy()).shards[0].epoch).toBe(epoch + rounds);
    }),
  );

  test('a switchover to a frozen replica is given up, and the master resumes', async () => {
    const [{ epoch }] = (await deployment.healthy()).shards;
    const { master, replicas } = await deployment.roles();
    await expectNoLoss(deployment, async () => {
      await freeze(replicas[0]);
      const response = await deployment.request('POST', '/groups/main/shards/0/switchover', {});
      thaw(replicas[0]);
      expect(await response.json()).toMatchObject({ status: 409, detail: expect.stringContaining('given up') });
    });
    expect((await deployment.healthy()).shards[0]).toMatchObject({ epoch, master: { port: master.port } });
  });

  test('an idle client of the old master is redirected or closed', async () => {
    const { master, replicas } = await deployment.roles();
    const client = connect(lab, master);
    await client.set('key', 'before');
    await deployment.switchOver();
    const sentAway = kind === 'sharded' ? `MOVED 12539 127.0.0.1:${replicas[0].port}` : 'Connection is closed.';
    await expect(client.get('key')).rejects.toThrow(sentAway);
  });
});
