// What a shard makes of a member whose files are damaged, or come from an old copy.
import { cpSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { RESTART_GRACE_MS } from '../../control-plane/failover/election.ts';
import { sleep } from '../harness/lab.ts';
import { ask, type Server } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { flipByte, IDENTITY, identityIn } from '../node/harm.ts';
import { filesOf } from '../node/standalone.ts';
import { contentsOf, fill, freeze, killAndAwaitRemoval, startGroup } from './incidents.ts';

const IN_THE_HEADER = 20;

function keptAs({ dir }: Server, path: string): Buffer[] {
  const paths = readdirSync(dir).map((name) => join(dir, name));
  return paths.filter((kept) => kept.startsWith(`${path}.damaged-`)).map((kept) => readFileSync(kept));
}

test('a damaged node keeps its files, says which and where, and refills from its shard', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated');
  const { master, replicas } = await deployment.roles();
  await fill(lab, master, 'key', 100);
  const contents = await contentsOf(lab, master);
  const refill = async (node: Server, path: string, harm: () => void, finding: string): Promise<void> => {
    const { id } = identityIn(node.dir);
    await killAndAwaitRemoval(deployment, node);
    harm();
    const damaged = readFileSync(path);
    node.program.start();
    await deployment.healthy();
    expect(node.program.output).toContain(`${path} ${finding}`);
    expect(keptAs(node, path)).toContainEqual(damaged);
    expect(identityIn(node.dir).id).not.toBe(id);
    expect(await contentsOf(lab, node)).toEqual(contents);
  };
  const [log] = filesOf(master, 'log');
  await refill(master, log, () => flipByte(log, 2000), 'is damaged at byte');
  const [snapshot] = filesOf(master, 'snapshot');
  await refill(master, snapshot, () => flipByte(snapshot, IN_THE_HEADER), 'is damaged at byte 0');
  const identity = join(replicas[0].dir, IDENTITY);
  await refill(replicas[0], identity, () => writeFileSync(identity, '{'), 'cannot be read');
});

test('the only copy is damaged: neither its node nor a stale replica becomes master unasked', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated');
  const { master, replicas } = await deployment.roles();
  const [stale] = replicas;
  await ask(lab, master, 'SET', 'early', 1);
  await killAndAwaitRemoval(deployment, stale);
  await ask(lab, master, 'SET', 'late', 1);
  await master.program.end();
  flipByte(filesOf(master, 'log')[0], IN_THE_HEADER);
  // As a crash leaves it, once the node has begun to set its files aside.
  renameSync(join(master.dir, IDENTITY), join(master.dir, `${IDENTITY}.damaged`));
  for (const { program } of [master, stale]) program.start();
  await master.program.says(/starting empty[\s\S]*spare, waiting/);
  const { status } = await deployment.groupWhere(
    "the stale replica's answer",
    ({ shards, waitingFor }) =>
      shards[0].replicas.some(({ port, keys }) => port === stale.port && keys === 1) &&
      /accept-data-loss/.test(waitingFor[0]),
  );
  expect(status).toBe('down');

  await deployment.rest('POST', '/groups/main/shards/0/accept-data-loss', {});
  await deployment.healthy();
  expect(await ask(lab, master, 'KEYS', '*')).toEqual(['early']);
});

test('a member restored from an old copy is not elected, and the shard waits for the one with every write', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', {}, { nodeFlags: { appendfsync: 'always' } });
  const { master, replicas } = await deployment.roles();
  const [restored] = replicas;
  const backup = lab.folder();
  await ask(lab, master, 'SET', 'early', 1);
  cpSync(restored.dir, backup, { recursive: true });
  await ask(lab, master, 'SET', 'late', 1);
  await freeze(master);
  for (const { program } of [restored, master]) await program.end();
  cpSync(backup, restored.dir, { recursive: true });
  restored.program.start();
  await deployment.groupWhere(
    'its answer',
    ({ shards }) =>
      shards[0].replicas.some(({ port, keys }) => port === restored.port && keys === 1) &&
      restored.program.output.includes('copied or restored'),
  );
  // The time after which a whole log would have been enough.
  await sleep(RESTART_GRACE_MS + 500);
  expect((await deployment.group()).shards[0].master).toBeNull();

  master.program.start();
  await deployment.healthy();
  expect(await ask(lab, restored, 'MGET', 'early', 'late')).toEqual(['1', '1']);
});
