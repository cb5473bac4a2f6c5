// Every machine loses power, and the master's and one sentinel's do not come back.
import { expect, test } from 'vitest';
import { freeze, startGroup } from '../cluster/incidents.ts';
import { GROUP } from '../harness/deployment.ts';
import { ask } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { losePower, WATCHFUL_MS } from './staging.ts';

test('only a shard whose replicas synced every write elects one; the other says why not, and how to go on', async () => {
  const lab = testLab();
  const cutPower = async (appendfsync: string, sentinels: number) => {
    const declaration = { replicas: 2, downAfterMs: WATCHFUL_MS };
    const deployment = await startGroup(lab, 'replicated', declaration, { sentinels, nodeFlags: { appendfsync } });
    const { master, replicas } = await deployment.roles();
    await ask(lab, master, 'SET', 'key', 'kept');
    const everything = [...deployment.sentinels, ...deployment.nodes];
    await Promise.all(everything.map(freeze));
    await Promise.all(everything.map(({ program }) => program.end()));
    replicas.forEach(losePower);
    for (const { program } of [...deployment.sentinels.slice(0, 2), ...replicas]) program.start();
    await deployment.groupWhere(
      'a seal, and both replicas',
      ({ shards: [shard] }) =>
        shard.epoch > 1 &&
        replicas.every((node) => shard.replicas.some(({ port, keys }) => port === node.port && keys === 1)),
    );
    return { deployment, master };
  };
  // The doubtful one goes first, so that its grace period has run out too when the other elects.
  const doubtful = await cutPower('everysec', 1);
  const safe = await cutPower('always', 3);
  expect(await ask(lab, await safe.deployment.successorOf(safe.master), 'GET', 'key')).toBe('kept');

  const { deployment, master } = doubtful;
  const { status, waitingFor } = await deployment.group();
  expect(status).toBe('down');
  expect(waitingFor.join()).toMatch(new RegExp(`waits for 127.0.0.1:${master.port},.*POST \\S+/accept-data-loss`));
  await deployment.rest('POST', `/groups/${GROUP}/shards/0/accept-data-loss`, {});
  expect(await ask(lab, await deployment.successorOf(master), 'GET', 'key')).toBe('kept');
});
