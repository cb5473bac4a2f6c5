// Real sentinel processes with one small group, and what their tests do to them.
import { rmSync } from 'node:fs';
import { expect } from 'vitest';
import { startGroup } from '../cluster/incidents.ts';
import type { Deployment } from '../harness/deployment.ts';
import { type Lab, until } from '../harness/lab.ts';
import type { Server } from '../harness/servers.ts';

/** Sharded, so that clients find the master without knowing any sentinel. */
export function startShard(lab: Lab, sentinels: number): Promise<Deployment> {
  return startGroup(lab, 'sharded', { shards: 1 }, { sentinels });
}

export function killAll(servers: readonly Server[]): Promise<unknown> {
  return Promise.all(servers.map(({ program }) => program.end()));
}

export function restartEmpty({ dir, program }: Server): void {
  rmSync(dir, { recursive: true });
  program.start();
}

export async function expectVoters(deployment: Deployment, expected: readonly Server[]): Promise<void> {
  const { sentinels } = await until('a current view', async () => {
    const view = await deployment.topology();
    return !view.stale && view;
  });
  expect(sentinels.map(({ port }) => port).sort()).toEqual(expected.map(({ port }) => port).sort());
  expect(sentinels.filter(({ role }) => role === 'learner')).toEqual([]);
}

/** Kills the master, sees it replaced, and brings it back. */
export async function failOver(deployment: Deployment): Promise<void> {
  await deployment.healthy();
  const { master } = await deployment.roles();
  await master.program.end();
  await deployment.successorOf(master);
  master.program.start();
  await deployment.healthy();
}
