// Nodes that restart in any order and any number at once: stopped, killed, emptied, moved, or restored from a copy.
import { cpSync, rmSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { contentsOf, freeze, startGroup, thaw } from '../cluster/incidents.ts';
import type { Deployment } from '../harness/deployment.ts';
import { freePorts, until } from '../harness/lab.ts';
import { ask, type Server } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { peek, startElsewhere, WATCHFUL_MS } from './staging.ts';

type Fate = 'spared' | 'stopped' | 'killed' | 'emptied' | 'moved';
/** The places of the nodes in the order that they come back, with the master at 0. */
type Order = number[] | 'together';

describe('a master and two replicas', () => {
  const lab = sharedLab();
  let deployment: Deployment;
  const acknowledged: Record<string, unknown> = {};
  beforeAll(async () => {
    deployment = await startGroup(lab, 'replicated', { replicas: 2, downAfterMs: 3 * WATCHFUL_MS });
  });

  async function write(master: Server): Promise<void> {
    const key = `key:${Object.keys(acknowledged).length}`;
    await ask(lab, master, 'SET', key, 'kept');
    acknowledged[`0 ${key}`] = ['kept', -1];
  }

  async function bringBack(node: Server, fate: Fate): Promise<void> {
    node.program.output = '';
    if (fate === 'emptied') rmSync(node.dir, { recursive: true });
    if (fate === 'moved') startElsewhere(deployment, node, { port: await freePorts() });
    else node.program.start();
    await node.program.says(/listening/);
  }

  test.each<[Fate, Fate, Fate, Order]>([
    ['stopped', 'stopped', 'stopped', 'together'],
    ['killed', 'killed', 'killed', [0, 1, 2]],
    ['killed', 'stopped', 'killed', [2, 1, 0]],
    ['moved', 'moved', 'moved', 'together'],
    ['killed', 'emptied', 'emptied', [1, 2, 0]],
    ['emptied', 'emptied', 'moved', [0, 1, 2]],
    ['emptied', 'moved', 'spared', 'together'],
    ['stopped', 'spared', 'emptied', [2, 0]],
    ['spared', 'emptied', 'moved', 'together'],
  ])('lose nothing when %s, %s and %s, and back in the order %j', async (first, second, third, order) => {
    const fates = [first, second, third];
    const { master, replicas } = await deployment.roles();
    const nodes = [master, ...replicas];
    const struck = [0, 1, 2].filter((place) => fates[place] !== 'spared');
    await write(master);
    // Else a node that is about to be emptied could become the only one in sync, and then its loss is a real one.
    await Promise.all(struck.filter((place) => fates[place] !== 'stopped').map((place) => freeze(nodes[place])));
    const endings = struck.map((place) => nodes[place].program.end(fates[place] === 'stopped' ? 'SIGTERM' : 'SIGKILL'));
    expect(await Promise.all(endings)).toEqual(struck.map((place) => (fates[place] === 'stopped' ? 0 : 'SIGKILL')));
    await deployment.groupWhere('the loss to be seen', ({ status }) => status !== 'healthy');

    if (order === 'together') await Promise.all(struck.map((place) => bringBack(nodes[place], fates[place])));
    else for (const place of order) await bringBack(nodes[place], fates[place]);
    expect((await deployment.healthy()).spares).toEqual([]);
    await write((await deployment.roles()).master);
    for (const node of deployment.nodes) expect(await contentsOf(lab, node)).toEqual(acknowledged);
  });
});

describe('a master that comes back on an old copy of its directory', () => {
  async function restoreMaster(isSupervised: boolean) {
    const lab = testLab();
    const deployment = await startGroup(lab, 'replicated');
    const { master, replicas } = await deployment.roles();
    const copy = lab.folder();
    await ask(lab, master, 'SET', 'key', 'old');
    await ask(lab, master, 'SAVE');
    await freeze(master);
    cpSync(master.dir, copy, { recursive: true });
    thaw(master);
    await ask(lab, master, 'SET', 'key', 'new');
    if (!isSupervised) await deployment.sentinels[0].program.end();
    await master.program.end();
    rmSync(master.dir, { recursive: true });
    cpSync(copy, master.dir, { recursive: true });
    master.program.output = '';
    master.program.start();
    await master.program.says(/listening/);
    return { lab, deployment, master, replica: replicas[0] };
  }

  test.each([
    ['under the eyes of a sentinel', true],
    ['while no sentinel is up', false],
  ])('%s is refilled from its replica', async (_when, isSupervised) => {
    const { lab, deployment, master, replica } = await restoreMaster(isSupervised);
    expect(await ask(lab, replica, 'GET', 'key')).toBe('new');
    if (!isSupervised) deployment.sentinels[0].program.start();
    expect(await deployment.successorOf(master)).toBe(replica);
    await deployment.healthy();
    expect(await peek(lab, master, 'GET', 'key')).toBe('new');
  });
});

test('with async durability an emptied master still wipes nobody, though its replica restarted too', async () => {
  const lab = testLab();
  const deployment = await startGroup(lab, 'replicated', { durability: 'async' });
  const { master, replicas } = await deployment.roles();
  const [replica] = replicas;
  await ask(lab, master, 'SET', 'key', 'kept');
  await until('the write to reach the replica', () => ask(lab, replica, 'GET', 'key'));
  await freeze(replica);
  await master.program.end();
  await replica.program.end();
  rmSync(master.dir, { recursive: true });
  master.program.start();
  await deployment.groupWhere('the empty node', ({ spares }) => spares.length === 1);
  replica.program.start();
  await deployment.healthy();
  for (const node of [master, replica]) expect(await peek(lab, node, 'GET', 'key')).toBe('kept');
});
