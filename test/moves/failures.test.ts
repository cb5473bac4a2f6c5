// Processes that die during a move, under a ledger that writes to the moving slot. Each move is the last one's way back.
import { beforeAll, describe, expect, test } from 'vitest';
import { freeze, startGroup, thaw } from '../cluster/incidents.ts';
import { expectNoLoss, TAGS } from '../cluster/ledger.ts';
import type { Deployment } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { answering, ask, type Server } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { Passage } from './passage.ts';

const shared = sharedLab();
let deployment: Deployment;
beforeAll(async () => {
  deployment = await startGroup(shared, 'sharded', {}, { sentinels: 3 });
});

type Victim = (passage: Passage) => Promise<Server>;

const VICTIMS: [string, Victim][] = [
  ["the source's master", async ({ source }) => source.master],
  ["the target's master", async ({ target }) => target.master],
  ['the leader', () => deployment.leader()],
];

/** The incident resolves with what it killed, which comes back once the move has finished without it. */
async function expectArrival(incident: (passage: Passage) => Promise<Server[]>, tag = TAGS[0]): Promise<void> {
  const passage = await Passage.prepare(deployment, tag);
  await expectNoLoss(deployment, async (ledger) => {
    const killed = await incident(passage);
    await passage.release();
    await passage.arrival();
    await ledger.progress();
    for (const { program } of killed) program.start();
    for (const server of killed) await answering(shared, server);
    await deployment.healthy();
  });
  await passage.expectBallast('target');
}

/** Leaves the target ready and the source paused, with a leader that cannot commit until the returned function is called. */
async function holdAtHandover(passage: Passage): Promise<() => void> {
  const leader = await deployment.leader();
  const followers = deployment.sentinels.filter((sentinel) => sentinel !== leader);
  const thawAll = (): void => [passage.target.master, ...followers].forEach(thaw);
  await passage.holdOpen();
  passage.lab.defer(thawAll);
  await freeze(passage.target.master);
  await passage.release();
  await Promise.all(followers.map(freeze));
  thaw(passage.target.master);
  await deployment.groupWhere('a ready target', ({ moves }) => moves[0]?.stage === 'ready', leader);
  return thawAll;
}

async function kill(victim: Server): Promise<Server[]> {
  await victim.program.end();
  return [victim];
}

describe.each(VICTIMS)('a move finishes when %s is killed', (_, victimOf) => {
  test('during the copy', () =>
    expectArrival(async (passage) => {
      await passage.holdOpen();
      return kill(await victimOf(passage));
    }));

  test('as the handover is being committed', () =>
    expectArrival(async (passage) => {
      const victim = await victimOf(passage);
      const letCommit = await holdAtHandover(passage);
      return kill(victim).finally(letCommit);
    }));
});

test("a move finishes when the source's master is killed just after the request", () =>
  expectArrival(async (passage) => {
    await passage.loadBallast();
    await passage.request();
    return kill(passage.source.master);
  }));

test('a source that missed the handover, whose leader then died, serves nothing more of the slot', () =>
  expectArrival(async (passage) => {
    const { lab, source, target } = passage;
    const key = passage.key('contested');
    await ask(lab, source.master, 'SET', key, 'old');
    const [reader, writer] = [await passage.open(source.master), await passage.open(source.master)];
    const letCommit = await holdAtHandover(passage);
    lab.defer(() => thaw(source.master));
    await freeze(source.master);
    letCommit();
    await until('the target to serve', () => ask(lab, target.master, 'SET', key, 'new'));
    const killed = await kill(await deployment.leader());
    const replies = Promise.all([reader.call('GET', key), writer.call('SET', key, 'stale')]);
    thaw(source.master);
    expect(await replies).toEqual([passage.redirection, passage.redirection]);
    return killed;
  }));

test("the slot stays with the source until the target's replica holds it too", () =>
  expectArrival(async (passage) => {
    const { lab, target } = passage;
    const [replica] = target.replicas;
    const { id } = await passage.holdOpen();
    lab.defer(() => thaw(replica));
    await freeze(replica);
    await passage.release();
    // A key that is about to change is sent at once, however much is still unconfirmed.
    await passage.loadBallast();
    await passage.moveWhere('all keys to be sent', ({ keys, sentKeys }) => sentKeys >= keys);
    // Each takes a commit, as a handover would.
    for (const busyAfterMs of [20_001, 20_002, 20_000]) await deployment.declare({ busyAfterMs });
    expect((await deployment.group()).moves).toMatchObject([{ id, stage: expect.stringMatching(/copying|paused/) }]);
    return kill(target.master).finally(() => thaw(replica));
  }, '{quiet}'));

test('a move finishes when both masters switch over during the copy', () =>
  expectArrival(async (passage) => {
    await passage.holdOpen();
    for (const { id, master } of [passage.source, passage.target]) {
      await deployment.switchOver(id);
      await deployment.successorOf(master, id);
    }
    return [];
  }));
