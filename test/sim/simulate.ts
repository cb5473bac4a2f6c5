// One run: start, strike at random while clients work, mend everything, and check how it all ends.
import { createHash } from 'node:crypto';
import type { Ref } from '../../node/engine/arena.ts';
import type { Node } from '../../node/node.ts';
import { textOf } from '../../protocol/bytes.ts';
import { savedFormOf } from '../engine/saved-form.ts';
import { violationsOf } from '../history/linearizability.ts';
import { EXITED } from './builtins/globals.ts';
import { COUNTED_AS_THEY_STRIKE, FAULTS } from './faults.ts';
import { Invariants } from './invariants.ts';
import { Losses } from './losses.ts';
import type { Backup } from './os/disk.ts';
import { loseTheQuorum, operate } from './quorum-faults.ts';
import type { Server } from './server.ts';
import { Workload } from './workload.ts';
import { GROUP, World } from './world.ts';

const LOST_QUORUM_SHARE = 0.04;
const RECOVERY_MS = 30_000;
/** Longer than a restarted member waits for the others. */
const LONG_FAULT_MS = 6500;

export interface Outcome {
  readonly failure: string | undefined;
  /** Of the whole trace. */
  readonly digest: string;
  readonly counts: Record<string, number>;
}

function targetIn(world: World): Server {
  const { chance, group } = world;
  const master = group?.shards.length ? world.serverOf(chance.pick(group.shards).lastMaster) : undefined;
  const leader = world.sentinels.find(({ sentinel }) => sentinel?.quorum.isLeading);
  const [node, other] = [chance.pick(world.nodes), chance.pick(world.servers)];
  return chance.pick([master, master, node, node, leader, other]) ?? other;
}

/** A run uses only some kinds of fault, so that each kind also meets itself, and not only whatever masks it. */
async function strike(world: World, losses: Losses, backups: Map<Server, Backup>): Promise<void> {
  const { chance, scheduler } = world;
  const share = chance.pick([0.15, 0.3, 1]);
  const kinds = [chance.pick(Object.keys(FAULTS)), ...Object.keys(FAULTS).filter(() => chance.of(share))];
  const mended: Promise<void>[] = [];
  for (let left = 3 + chance.below(8); left > 0; left--) {
    const committed = new Promise<void>((resolve) => world.commitListeners.push(resolve));
    // Half the faults come just after a commit, in the middle of whatever the last one set off.
    if (chance.of(0.5)) await scheduler.sleep(chance.scale(5, 800));
    else await Promise.race([committed.then(() => scheduler.sleep(chance.scale(0.05, 20))), scheduler.sleep(600)]);
    const [kind, target, copied] = [chance.pick(kinds), targetIn(world), chance.pick(world.servers)];
    const mend = FAULTS[kind]({ world, losses, backups, target });
    for (const server of world.servers)
      if (server === copied || !backups.has(server)) backups.set(server, server.disk.backUp());
    if (!mend) continue;
    if (!COUNTED_AS_THEY_STRIKE.includes(kind)) world.count(kind);
    world.note('fault', `${kind}: ${target.name}`);
    const durationMs = chance.of(0.01)
      ? LONG_FAULT_MS
      : chance.of(0.5)
        ? chance.scale(2, 300)
        : chance.between(300, 1200);
    mended.push(
      scheduler.sleep(durationMs).then(() => {
        world.note('fault', `mended ${kind}: ${target.name}`);
        mend();
      }),
    );
  }
  await Promise.all(mended);
}

/** Why the group is not healthy, as the first sentinel to think so says. */
function troubleIn(world: World): string | undefined {
  for (const { name, sentinel } of world.sentinels) {
    const { stale, groups: [group] = [] } = sentinel?.topologyView() ?? {};
    if (stale !== false || !group) return `${name} has no leader or no group`;
    if (
      sentinel.quorum.members.length !== world.sentinels.length ||
      !sentinel.quorum.members.every(({ id }) => sentinel.quorum.isConnected(id))
    )
      return `${name} lacks a fellow voter`;
    if (group.status !== 'healthy') return `${name} says ${group.status}: ${group.waitingFor.join(' ')}`;
  }
  return world.nodes.find(({ node }) => !node)?.name.concat(' is not running');
}

function contentsOf({ keyspace }: Node): string {
  const [store] = keyspace.stores;
  const { records } = store;
  const refs: Ref[] = [];
  records.collect(0, records.count + 1, refs);
  return refs
    .map((ref) => `${textOf(records.nameOf(ref))} ${records.deadlineOf(ref)} ${savedFormOf(keyspace, store, ref)}`)
    .sort()
    .join('\n');
}

/** Why the replicas are not copies of their masters. */
function divergenceIn(world: World): string | undefined {
  for (const { master, nodes } of world.group?.shards ?? []) {
    const contents = new Set(nodes.map((id) => world.serverOf(id)?.node).map((node) => node && contentsOf(node)));
    if (contents.size > 1) return `the replicas of ${world.serverOf(master)?.name} hold other data than it does`;
  }
  return undefined;
}

async function until(world: World, obstacle: () => Promise<string | undefined> | string | undefined): Promise<void> {
  const deadline = world.now + RECOVERY_MS;
  for (let reason = await obstacle(); reason !== undefined; reason = await obstacle()) {
    if (world.now > deadline) throw new Error(`${RECOVERY_MS} ms after the last fault, ${reason}`);
    await world.scheduler.sleep(50);
  }
}

async function play(world: World): Promise<void> {
  const { chance, scheduler, declaration, counts } = world;
  const invariants = new Invariants(world);
  const workload = new Workload(world, invariants);
  world.note('run', JSON.stringify({ ...declaration, appendfsync: world.appendfsync, isPromised: world.isPromised }));
  for (const server of world.servers) scheduler.at(chance.scale(0.1, 30), () => server.start());
  await until(world, async () => {
    if (world.group?.spec) return undefined;
    await scheduler.sleep(50);
    chance.pick(world.sentinels).request('declare', (operator) => operator.declare(GROUP, declaration));
    return 'the group is not declared';
  });
  const clients = workload.run();
  if (chance.of(0.9)) await until(world, () => troubleIn(world));
  operate(world);
  const losses = new Losses(world, invariants);
  const backups = new Map();
  await strike(world, losses, backups);

  for (const server of world.servers) server.start();
  for (const { process } of world.servers) Object.assign(process ?? {}, { stallRate: 0 });
  // After a failed sync or a garbled last write a node cannot prove what it holds. It does, so the history must stay valid.
  const patienceMs = counts['failing disk'] ? LONG_FAULT_MS : counts['power cut'] ? RECOVERY_MS / 2 : Infinity;
  world.mayAcceptLossFrom = world.isPromised ? world.now + patienceMs : 0;
  if (chance.of(LOST_QUORUM_SHARE) && world.nodes.every(({ node }) => node?.supervision?.member.shard)) {
    await Promise.all([loseTheQuorum(world, backups), chance.of(0.5) && strike(world, losses, new Map())]);
    for (const server of world.servers) server.start();
  }
  world.isMended = true;
  await until(world, () => troubleIn(world));
  workload.isOver = true;
  for (const listener of world.commitListeners.splice(0)) listener();
  await clients;
  await until(world, async () => ((await workload.audit()) ? undefined : 'a master does not serve'));
  await until(world, () => troubleIn(world) ?? divergenceIn(world));
  const [violation] = world.isPromised ? violationsOf(workload.history) : [];
  if (violation) throw new Error(`the history is not linearizable: ${violation}`);
  counts.operations = workload.history.length;
  counts['changes of master'] = invariants.successionCount;
}

export async function simulate(seed: number, print?: (line: string) => void): Promise<Outcome> {
  const lines: string[] = [];
  const world = new World(seed, (time, who, what) => {
    lines.push(`${time} ${what}`);
    print?.(`${time.toFixed(2).padStart(9)}  ${who.padEnd(9)}  ${what}`);
  });
  const { scheduler, counts } = world;
  const rejected = (error: Error): unknown => error === EXITED || scheduler.fail(error);
  process.on('unhandledRejection', rejected);
  await scheduler.run(play(world));
  await new Promise(setImmediate);
  process.off('unhandledRejection', rejected);
  Object.assign(counts, { events: scheduler.eventCount, seconds: world.now / 1000 });
  const digest = createHash('sha1').update(lines.join('\n')).digest('hex');
  const { failure } = scheduler;
  return { failure: failure && (failure.name === 'Error' ? failure.message : failure.stack), digest, counts };
}
