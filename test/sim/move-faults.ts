// What an operator does to a running group, and the moments of a move at which other faults are aimed.
import { planDeclaration } from '../../control-plane/actions/declaration.ts';
import { planDraining, planRemoval } from '../../control-plane/actions/nodes.ts';
import { planCancel, planMove, planPause, planRebalance } from '../../control-plane/actions/slots.ts';
import type { Evidence } from '../../control-plane/health/evidence.ts';
import { type Action, type DeclaredGroup, requireGroup } from '../../control-plane/requests.ts';
import { type GroupLoads, requireAll } from '../../control-plane/surveying.ts';
import type { Change } from '../../control-plane/topology/changes.ts';
import type { GroupDeclaration } from '../../protocol/rest.ts';
import { includesSlot } from '../../protocol/slot-ranges.ts';
import { findShard, type Group, type Move, type Shard } from '../../protocol/topology.ts';
import type { Fault } from './faults.ts';
import type { Server } from './server.ts';
import { ownerOf, slotOfTag } from './tags.ts';
import { GROUP, type World } from './world.ts';

const MAX_SHARDS = 3;
const MEASURES = ['slots', 'memory', 'traffic'] as const;
const PHASE_WAIT_MS = 1500;

type Planner = (group: DeclaredGroup, evidence: Evidence, survey: GroupLoads) => Change | undefined;

const nothing = (): void => {};

function ask(world: World, what: string, action: Action): () => void {
  // To a quorum that has lost every disk and is not rebuilt, a declaration would be of a new group.
  const running = world.sentinels.filter(({ sentinel }) =>
    world.needsRebuildCall ? sentinel?.state.custody : sentinel,
  );
  world.chance.pick(running)?.request(what, (operator) => operator.perform(GROUP, action));
  return nothing;
}

export const actionOf = (plan: Planner): Action => ({
  plan: (topology, evidence, survey) => plan(requireGroup(topology, GROUP), evidence, survey),
});

export const change = (world: World, what: string, plan: Planner): (() => void) => ask(world, what, actionOf(plan));

export function declare(world: World, fields: Partial<GroupDeclaration>): () => void {
  const declaration = { kind: world.declaration.kind, ...fields };
  return ask(world, `declare ${JSON.stringify(fields)}`, {
    plan: (topology) => planDeclaration(topology, GROUP, declaration),
  });
}

/** Any shape that the run's nodes suffice for. */
function reshape(world: World, fits: (shards: number, replicas: number) => boolean): (() => void) | undefined {
  const nodeCount = world.nodes.filter(({ flags }) => !flags.remote).length;
  const shapes = Array.from({ length: 3 * MAX_SHARDS }, (_, index) => ({
    shards: 1 + Math.floor(index / 3),
    replicas: index % 3,
  })).filter(({ shards, replicas }) => shards * (1 + replicas) <= nodeCount && fits(shards, replicas));
  const shape = world.chance.pick(shapes);
  // A shard that is short of copies takes no slots, so it cannot count on the nodes of one that is to go.
  const shardCount = Math.max(world.group?.shards.length ?? 0, world.group?.spec?.shards ?? 0);
  const mayNeedTwo = shape?.replicas > 0 && nodeCount >= 2 * shardCount;
  return shape && declare(world, { ...shape, minInSync: mayNeedTwo && world.chance.of(0.5) ? 2 : 1 });
}

function moveSlots(world: World, tags: string[], to: number): () => void {
  const slots = tags.map(slotOfTag);
  return change(world, `move ${slots} to shard ${to}`, (group) => planMove(group, { slots, to }));
}

function otherShardFor({ chance, group }: World, tag: string): Shard | undefined {
  return chance.pick(group?.shards.filter((shard) => shard !== ownerOf(group, tag)) ?? []);
}

/** Each sets slots moving, if it can. */
export const MOVING_FAULTS: Record<string, Fault> = {
  'move slots'({ world }) {
    const { chance, tags } = world;
    const tag = chance.pick(chance.of(0.7) ? world.busyTags : tags);
    const target = otherShardFor(world, tag);
    return target && moveSlots(world, [tag, ...tags.filter((other) => other !== tag && chance.of(0.2))], target.id);
  },

  /** A run has so few keys that a source deletes them at once, unless its writes are paused. */
  'move slots there and back'({ world, workload }) {
    const tag = world.chance.pick(world.tags);
    const [source, target] = [ownerOf(world.group, tag), otherShardFor(world, tag)];
    if (!source || !target) return undefined;
    void workload.pauseWrites(world.serverOf(source.master), Math.round(world.chance.between(100, 600)));
    void world.scheduler
      .watch(() => ownerOf(world.group, tag)?.id === target.id, PHASE_WAIT_MS)
      .then((hasArrived) => hasArrived && !world.isMended && moveSlots(world, [tag], source.id));
    return moveSlots(world, [tag], target.id);
  },

  'change the shards'({ world }) {
    const { kind, shards: old } = world.group?.spec ?? {};
    return kind === 'sharded' ? reshape(world, (shards) => shards !== old) : undefined;
  },
};

export const OPERATOR_FAULTS: Record<string, Fault> = {
  ...MOVING_FAULTS,

  'change the replicas'({ world }) {
    const old = world.group?.spec;
    return reshape(world, (shards, replicas) => shards === old?.shards && replicas !== old.replicas);
  },

  rebalance({ world }) {
    const by = world.chance.pick(MEASURES);
    const action = actionOf((group, _, survey) => planRebalance(group, by, by === 'slots' ? [] : requireAll(survey)));
    return ask(world, `rebalance by ${by}`, {
      ...action,
      isMet: ({ reassignment }) => reassignment?.cause !== 'operator',
    });
  },

  'keep a balance': ({ world }) => declare(world, { balance: world.chance.pick(MEASURES) }),

  'cancel the moves': ({ world }) => change(world, 'cancel the moves', planCancel),

  'limit the rate': ({ world }) => declare(world, { moveBytesPerSecond: world.pickMoveRate() }),

  drain({ world, target }) {
    if (target.role !== 'node' || !target.id) return undefined;
    const which = world.chance.of(0.5) ? { node: target.id } : { host: target.flags.machine ?? target.machine.host };
    change(world, `drain ${target.name}`, (group) => planDraining(group, which, true));
    return () => change(world, `undrain ${target.name}`, (group) => planDraining(group, which, false));
  },

  'forget a node'({ world, target }) {
    const { id } = target;
    if (!id || target.node?.isMaster !== false) return undefined;
    target.process?.kill();
    const forget = (): unknown =>
      change(world, `forget ${target.name}`, (group, evidence) => planRemoval(group, id, evidence));
    world.scheduler.at(world.now + 100, forget);
    return () => target.start();
  },

  pause({ world }) {
    change(world, 'pause', (group) => planPause(group, true));
    return () => change(world, 'resume', (group) => planPause(group, false));
  },

  flush({ workload, target }) {
    if (!target.node?.isMaster) return undefined;
    void workload.flush(target);
    return nothing;
  },
};

/** A node that was forgotten or abandoned comes back with its data, and is of no use until its directory is emptied. */
export function emptyForgottenNodes(world: World): void {
  for (const server of world.nodes) {
    const { isNamed, shard, group } = server.node?.supervision?.member ?? {};
    if (!isNamed || shard || !server.node?.keyspace.keyCount || group?.released.some(({ id }) => id === server.id))
      continue;
    world.note('fault', `${server.name} is emptied`);
    server.process?.kill();
    server.disk.restore(new Map());
    server.start();
  }
}

/** Takes back whatever would keep the group from its declaration. */
export function endMaintenance(world: World): void {
  const { isPaused, draining, spec } = world.group as Group;
  if (isPaused) change(world, 'resume', (group) => planPause(group, false));
  for (const node of draining) change(world, 'undrain', (group) => planDraining(group, { node }, false));
  if (spec?.moveBytesPerSecond || spec?.balance !== 'off') declare(world, { moveBytesPerSecond: 0, balance: 'off' });
}

export const PHASES = ['begun', 'copying', 'paused', 'ready', 'decided'] as const;

/** Those that end an epoch, lose a message or hold one back. */
const AIMED_KINDS = [
  ...['kill', 'kill', 'power cut', 'stop', 'freeze', 'long command', 'switch over', 'isolate', 'cut from sentinels'],
  ...['cut from sentinels', 'cut the shards apart', 'cut one way', 'break links', 'slow disk', 'full disk'],
  ...['step the clock', 'flush', 'flush', 'cancel the moves'],
];

function hasReached(world: World, move: Move, phase: (typeof PHASES)[number]): boolean {
  if (phase === 'decided') return !world.group?.moves.some(({ id }) => id === move.id);
  const reports = world.nodes.flatMap(({ node }) => node?.supervision?.moves.reports ?? []);
  return phase === 'begun' || reports.some(({ id, stage }) => id === move.id && stage === phase);
}

/** Waits for a move of keys to reach some phase, and chooses a fault for one of its parties. */
export async function aimAtMove(world: World): Promise<{ kind: string; target: Server } | undefined> {
  const { chance } = world;
  const phase = chance.pick(PHASES);
  let move: Move | undefined;
  const hasKeys = ({ slots }: Move): boolean => world.tags.some((tag) => includesSlot(slots, slotOfTag(tag)));
  const isDue = (): boolean => {
    move ??= world.group?.moves.find(hasKeys);
    return move !== undefined && (hasReached(world, move, phase) || hasReached(world, move, 'decided'));
  };
  if (!(await world.scheduler.watch(isDue, PHASE_WAIT_MS)) || !move) return undefined;
  if (hasReached(world, move, phase)) world.count(`aimed at ${phase}`);
  if (phase === 'copying' && chance.of(0.7)) await world.scheduler.sleep(chance.scale(0.5, 100));
  const [source, target] = [move.from, move.to].map((id) => findShard(world.group as Group, id));
  const ids = [source?.master, source?.master, target?.master, target?.master, chance.pick(target?.nodes ?? [])];
  const victim = chance.pick([...ids.map((id) => world.serverOf(id)), world.leader]);
  return victim && { kind: chance.pick(AIMED_KINDS), target: victim };
}
