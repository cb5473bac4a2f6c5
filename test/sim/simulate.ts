// One run: start, strike at random while clients work, mend everything, and check how it all ends.
import { createHash } from 'node:crypto';
import { violationsOf } from '../history/linearizability.ts';
import { EXITED } from './builtins/globals.ts';
import { divergenceIn, mismatchIn, troubleIn } from './ending.ts';
import { COUNTED_AS_THEY_STRIKE, FAULTS, type Scene } from './faults.ts';
import { Invariants } from './invariants.ts';
import { Losses } from './losses.ts';
import { aimAtMove, declare, MOVING_FAULTS, OPERATOR_FAULTS } from './move-faults.ts';
import { loseTheQuorum, operate } from './quorum-faults.ts';
import type { Server } from './server.ts';
import { Workload } from './workload.ts';
import { World } from './world.ts';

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
  const [node, other] = [chance.pick(world.nodes), chance.pick(world.servers)];
  return chance.pick([master, master, node, node, world.leader, other]) ?? other;
}

function durationIn({ chance, nodes }: World): number {
  // Long enough for a source that has paused to lose its patience.
  if (nodes.some(({ node }) => node?.frontend.admission.holdsSlots) && chance.of(0.5))
    return chance.between(1200, 2000);
  if (chance.of(0.01)) return LONG_FAULT_MS;
  return chance.of(0.5) ? chance.scale(2, 300) : chance.between(300, 1200);
}

/** Returns when it is mended. */
function inflict(kind: string, scene: Scene): Promise<void> | undefined {
  const { world, backups, target } = scene;
  const { chance, scheduler } = world;
  const mend = FAULTS[kind](scene);
  const copied = chance.pick(world.servers);
  for (const server of world.servers)
    if (server === copied || !backups.has(server)) backups.set(server, server.disk.backUp());
  if (!mend) return undefined;
  if (!COUNTED_AS_THEY_STRIKE.includes(kind)) world.count(kind);
  world.note('fault', `${kind}: ${target.name}`);
  return scheduler.sleep(durationIn(world)).then(() => {
    world.note('fault', `mended ${kind}: ${target.name}`);
    mend();
  });
}

/** A run uses only some kinds of fault, so that each kind also meets itself, and not only whatever masks it. */
async function strike(stage: Omit<Scene, 'target'>): Promise<void> {
  const { world } = stage;
  const { chance, scheduler } = world;
  const share = chance.pick([0.15, 0.3, 1]);
  const actions = Object.keys(OPERATOR_FAULTS);
  const mishaps = Object.keys(FAULTS).filter((kind) => !actions.includes(kind));
  const kinds = [chance.pick(mishaps), ...mishaps.filter(() => chance.of(share))];
  const mended: unknown[] = [];
  const add = (kind: string, target = targetIn(world)): unknown => mended.push(inflict(kind, { ...stage, target }));
  for (let left = 3 + chance.below(8); left > 0; left--) {
    const committed = new Promise<void>((resolve) => world.commitListeners.push(resolve));
    // Half the faults come just after a commit, in the middle of whatever the last one set off.
    if (chance.of(0.5)) await scheduler.sleep(chance.scale(5, 800));
    else await Promise.race([committed.then(() => scheduler.sleep(chance.scale(0.05, 20))), scheduler.sleep(600)]);
    if (world.isOperated && world.declaration.kind === 'sharded' && chance.of(0.5)) {
      if (!world.group?.reassignment)
        add(chance.pick(['move slots', 'move slots', 'change the shards', ...Object.keys(MOVING_FAULTS)]));
      const aim = await aimAtMove(world);
      if (aim) add(aim.kind, aim.target);
    } else {
      add(chance.pick(world.isOperated && chance.of(0.5) ? actions : kinds));
    }
  }
  await Promise.all(mended);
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
    declare(world, declaration);
    return 'the group is not declared';
  });
  const clients = workload.run();
  if (chance.of(0.9)) await until(world, () => troubleIn(world));
  operate(world);
  const losses = new Losses(world, invariants);
  const backups = new Map();
  await strike({ world, workload, losses, backups });

  for (const server of world.servers) server.start();
  for (const { process } of world.servers) Object.assign(process ?? {}, { stallRate: 0 });
  // After a failed sync or a garbled last write a node cannot prove what it holds. It does, so the history must stay valid.
  const patienceMs = counts['failing disk'] ? LONG_FAULT_MS : counts['power cut'] ? RECOVERY_MS / 2 : Infinity;
  world.mayAcceptLossFrom = world.isPromised ? world.now + patienceMs : 0;
  const isPlaced = ({ node }: Server): unknown => node?.supervision?.member[world.isOperated ? 'isNamed' : 'shard'];
  if (chance.of(LOST_QUORUM_SHARE * (world.isOperated ? 2 : 1)) && world.nodes.every(isPlaced)) {
    const stage = { world, workload, losses, backups: new Map() };
    if (world.isOperated && MOVING_FAULTS['move slots']({ ...stage, target: targetIn(world) })) await aimAtMove(world);
    await Promise.all([loseTheQuorum(world, backups), chance.of(0.5) && strike(stage)]);
    for (const server of world.servers) server.start();
  }
  world.isMended = true;
  await until(world, () => troubleIn(world) ?? mismatchIn(world));
  workload.isOver = true;
  for (const listener of world.commitListeners.splice(0)) listener();
  await clients;
  await until(world, async () => ((await workload.audit()) ? undefined : 'a master does not serve'));
  await until(world, () => troubleIn(world) ?? mismatchIn(world) ?? divergenceIn(world));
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
