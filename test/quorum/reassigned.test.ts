// Rebuilding groups that are being reassigned or have been deleted, with real processes.
import { expect, test } from 'vitest';
import type { RecoveryView } from '../../protocol/rest.ts';
import { PATIENT_MS, startGroup } from '../cluster/incidents.ts';
import type { Deployment } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { testLab } from '../harness/test-lab.ts';
import { expectKeys, writeKeys } from '../operations/keys.ts';
import { restartEmpty } from './processes.ts';

async function loseQuorum(deployment: Deployment): Promise<void> {
  const [sentinel] = deployment.sentinels;
  await sentinel.program.end();
  restartEmpty(sentinel);
  await until('a rebuild', () => deployment.rest('POST', '/recovery/rebuild'));
}

test('a rebuild in the middle of a reassignment loses no key, and one after a deletion brings none back', async () => {
  const deployment = await startGroup(testLab(), 'sharded', { shards: 1, replicas: 0, moveBytesPerSecond: 5000 });
  await writeKeys(deployment);
  await deployment.addSpares(1);
  await deployment.declare({ shards: 2 });
  await deployment.groupWhere('a move', ({ moves }) => moves[0]?.sentKeys > 0);
  await loseQuorum(deployment);
  await until('the group', () => deployment.declare({ moveBytesPerSecond: 0 }));
  await expectKeys(deployment);
  expect((await deployment.group()).shards.map(({ slots }) => slots)).toEqual([[[0, 8191]], [[8192, 16383]]]);

  const [present, stale] = deployment.nodes;
  await stale.program.end();
  await deployment.rest('DELETE', '/groups/main?confirm=main');
  await deployment.rest('PUT', '/groups/main', { kind: 'sharded', shards: 2, replicas: 0, downAfterMs: PATIENT_MS });
  await deployment.groupWhere('the data to go', ({ spares }) =>
    spares.some(({ port, keys }) => port === present.port && keys === 0),
  );
  await loseQuorum(deployment);
  await deployment.groupWhere('the record', ({ status }) => status === 'forming');
  const { generation } = await deployment.rest<RecoveryView>('GET', '/recovery');
  stale.program.start();
  await expectKeys(deployment, []);
  expect(await deployment.rest('GET', '/recovery')).toMatchObject({ generation, groups: [] });
});
