// Real sentinels that are killed, restored, moved, and run out of disk.
import { execFileSync } from 'node:child_process';
import { cpSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readStore } from '../../control-plane/raft/store.ts';
import { Deployment } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { answering } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { expectVoters, killAll, startShard } from './processes.ts';

/** Five runs pass a snapshot. SENTINEL_KILLS=100 asks for more. */
const CHANGES_PER_RUN = 230;

const declare = (deployment: Deployment, name: string): Promise<unknown> =>
  deployment.rest('PUT', `/groups/${name}`, { kind: 'replicated' });

async function currentViews(deployment: Deployment) {
  return until('current views', async () => {
    const views = await Promise.all(deployment.liveSentinels.map((each) => deployment.topology(each)));
    return views.every(({ stale }) => !stale) && views;
  });
}

test('sentinels that restart together, on new addresses, agree on a failover that the first of them missed', async () => {
  const lab = testLab();
  const deployment = await startShard(lab, 3);
  const [lagging, ...others] = deployment.sentinels;
  await lagging.program.end();
  const { master, replicas } = await deployment.roles();
  await master.program.end();
  await deployment.successorOf(master);
  await killAll(others);
  for (const old of [lagging, ...others]) {
    const moved = await deployment.launchSentinel(old.dir);
    await answering(lab, moved);
    deployment.sentinels.push(moved);
  }
  for (const { groups } of await currentViews(deployment))
    expect(groups[0].shards[0].master?.port).toBe(replicas[0].port);
  await expectVoters(deployment, deployment.liveSentinels);
});

test('a sentinel that is killed during changes always restarts, with every change that it confirmed', async () => {
  const deployment = await Deployment.empty(testLab(), { sentinels: 1 });
  const [{ program, dir }] = deployment.sentinels;
  const confirmed = Array<number>(16).fill(0);
  let changeCount = 0;
  const keepChanging = async (writer: number): Promise<void> => {
    for (;;) {
      const downAfterMs = Math.max(50, confirmed[writer] + 1);
      await deployment.rest('PUT', `/groups/g${writer}`, { kind: 'replicated', downAfterMs });
      confirmed[writer] = downAfterMs;
      changeCount++;
    }
  };
  for (let kills = 0; kills < Number(process.env.SENTINEL_KILLS ?? 5); kills++) {
    const writers = Promise.allSettled(confirmed.map((_, writer) => keepChanging(writer)));
    const goal = changeCount + CHANGES_PER_RUN;
    await until('more changes', () => changeCount >= goal);
    await Promise.all([program.end(), writers]);
    program.start();
    const [{ groups }] = await currentViews(deployment);
    const stored = new Map(groups.map(({ name, declared }) => [name, declared.downAfterMs]));
    expect(confirmed.filter((value, writer) => (stored.get(`g${writer}`) ?? 0) < value)).toEqual([]);
  }
  expect(readStore(join(dir, 'raft.log')).writes[0].snapshot).toBeDefined();
}, 600_000);

test('a sentinel restored from an old copy elects nobody with a lagging one, and no change is lost', async () => {
  const lab = testLab();
  const deployment = await Deployment.empty(lab);
  const [holder, restored, lagging] = deployment.sentinels;
  const copy = lab.folder();
  cpSync(restored.dir, copy, { recursive: true });
  await lagging.program.end();
  await declare(deployment, 'forgotten');
  await killAll([holder, restored]);
  rmSync(restored.dir, { recursive: true });
  renameSync(copy, restored.dir);
  for (const { program } of [restored, lagging]) program.start();
  await restored.program.says(/raft.log is a copy/);
  await until(
    'a link',
    async () => (await deployment.topology()).sentinels.filter(({ role }) => role === 'follower')[1],
  );
  // Two waits for a leader outlast the time for which any restarted sentinel is unsure.
  for (const name of ['first', 'second']) await expect(declare(deployment, name)).rejects.toThrow('No quorum');
  holder.program.start();
  for (const { groups } of await currentViews(deployment))
    expect(groups.map(({ name }) => name)).toEqual(['forgotten']);
  await until('the copy to be vouched for', () => !readStore(join(restored.dir, 'raft.log')).isCopy);
});

test('a sentinel whose disk fails ends with one line', async () => {
  const deployment = await Deployment.empty(testLab(), { sentinels: 1 });
  const [{ program }] = deployment.sentinels;
  await program.says(/listening on/);
  const saidBefore = program.output.length;
  execFileSync('prlimit', [`--pid=${program.pid}`, '--fsize=0:']);
  await expect(declare(deployment, 'doomed')).rejects.toThrow();
  expect(await program.exited).toBe(1);
  expect(program.output.slice(saidBefore)).toMatch(/^.*raft\.log cannot be written \(EFBIG.*repair the disk.*\n$/);
});
