// Many shards that lose their masters in the same instant.
import { expect, test } from 'vitest';
import { NumberedKeys } from '../../bench/numbered-keys.ts';
import { startGroup } from '../cluster/incidents.ts';
import { until } from '../harness/lab.ts';
import { connect } from '../harness/servers.ts';
import { slotOwners } from '../harness/slots.ts';
import { testLab } from '../harness/test-lab.ts';

const SHARDS = 6;

test('every shard fails over, once and with all its keys, when all masters and the leader die together', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'sharded', { shards: SHARDS }, { sentinels: 3 });
  const { shards } = await deployment.group();
  const heirs = shards.map(({ replicas }) => deployment.serverOf(replicas[0]));
  const keys = new NumberedKeys(lab, 5000);
  await keys.load(await slotOwners(connect(lab, heirs[0])));

  const victims = [await deployment.leader(), ...shards.map(({ master }) => deployment.serverOf(master))];
  await Promise.all(victims.map(({ program }) => program.end()));
  const after = await deployment.groupWhere('new masters', (group) =>
    group.shards.every(({ master }, index) => master?.port === heirs[index].port),
  );
  // One for the seal, and one for the appointment.
  expect(after.shards.map(({ epoch }) => epoch)).toEqual(shards.map(({ epoch }) => epoch + 2));

  const owners = heirs.map(({ port }) => ({ port, replicaPorts: [], slots: [] }));
  for (const heir of heirs) {
    await until('every node to name the new masters', async () => {
      const named = await slotOwners(connect(lab, heir));
      return named.every(({ port }, index) => port === heirs[index].port);
    });
  }
  expect(await keys.audit(owners)).toEqual({ missing: 0, doubled: 0, wrong: 0 });
});
