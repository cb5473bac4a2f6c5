// A replica that dies before it has asked its new master for the log.
import { expect, test } from 'vitest';
import { freeze, startGroup } from '../cluster/incidents.ts';
import { until } from '../harness/lab.ts';
import { ask } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';

test('a replica that dies during a switchover is dropped without a timeout', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { replicas: 2, downAfterMs: 600_000 });
  const [target, doomed] = (await deployment.roles()).replicas;
  const to = (await deployment.group()).shards[0].replicas[0].id;
  await freeze(doomed);
  await deployment.switchOver(0, { to });
  await doomed.program.end();
  let reply: unknown;
  void ask(lab, target, 'SET', 'key', 'value').then(
    (answer) => (reply = answer),
    () => {},
  );
  expect(await until('the write to be acknowledged', () => reply, 10_000)).toBe('OK');
});
