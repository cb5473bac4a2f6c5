// What can befall the sentinels' directories and addresses, and the operator who sees to it.
import { planRemoval } from '../../control-plane/actions/nodes.ts';
import { planDataLoss } from '../../control-plane/actions/shards.ts';
import { isVoter } from '../../control-plane/raft/configuration.ts';
import { requireShard } from '../../control-plane/requests.ts';
import type { Fault } from './faults.ts';
import { actionOf, change, emptyForgottenNodes, endMaintenance } from './move-faults.ts';
import type { Backup } from './os/disk.ts';
import type { Machine } from './os/machine.ts';
import type { Server } from './server.ts';
import { GROUP, type World } from './world.ts';

const PATIENCE_MS = 15_000;

/** A quorum of three or more can bear one member's loss of memory at a time. */
function mayForget(world: World, target: Server): boolean {
  const isSound = ({ sentinel, process }: Server): boolean =>
    sentinel !== undefined &&
    !process?.exposed.raft?.isUnsure &&
    world.sentinels.every((other) => other.sentinel && isVoter(other.sentinel.quorum.membership, sentinel.quorum.id)) &&
    sentinel.quorum.membership.voters.length === world.sentinels.length;
  return (
    !world.isRecovering && target.role === 'sentinel' && world.sentinels.length >= 3 && world.sentinels.every(isSound)
  );
}

function wipe(server: Server): void {
  server.process?.kill();
  server.disk.restore(new Map());
}

export const QUORUM_FAULTS: Record<string, Fault> = {
  'wipe a sentinel'({ world, backups }) {
    const target = world.chance.pick(world.sentinels);
    if (!mayForget(world, target)) return undefined;
    wipe(target);
    backups.delete(target);
    return () => target.start();
  },

  'restore a sentinel'({ world, backups }) {
    const target = world.chance.pick(world.sentinels);
    const backup = backups.get(target);
    if (!backup?.has('/data/raft.log') || !mayForget(world, target)) return undefined;
    target.process?.kill();
    target.disk.restore(backup);
    return () => target.start();
  },

  'move a sentinel'({ world }) {
    // The others stay, so that every node can still find the quorum.
    const [target] = world.sentinels;
    if (!mayForget(world, target)) return undefined;
    target.process?.kill();
    target.port++;
    for (const { flags } of world.sentinels) flags.peers = world.sentinels.map(({ address }) => address).join();
    return () => target.start();
  },

  'move the leadership'({ world }) {
    world.chance
      .pick(world.sentinels)
      .request('move the leadership', ({ membership }) => membership.moveLeadership(undefined));
    return () => {};
  },
};

async function takeOver(world: World, survivor: Server): Promise<void> {
  while (!survivor.sentinel?.state.custody) {
    survivor.request('take over', ({ recovery }) => recovery.takeOver());
    await world.scheduler.sleep(700);
  }
}

/** Destroys the quorum in one of four ways, and takes the documented way back. */
export async function loseTheQuorum(world: World, backups: Map<Server, Backup>): Promise<void> {
  const { chance, scheduler, sentinels, network } = world;
  const [first, ...others] = sentinels;
  const isWhole = mayForget(world, first);
  const hasBackups = sentinels.every((server) => backups.get(server)?.has('/data/raft.log'));
  const ways = ['every disk is lost', ...(isWhole ? ['one survives', 'one is cut off, and takes over'] : [])];
  const way =
    hasBackups && (isWhole || others.length === 0) && chance.of(0.5) ? 'every disk is restored' : chance.pick(ways);
  const isCut = (from: Machine, to: Machine): boolean =>
    [from, to].includes(first.machine) && others.some(({ machine }) => machine === from || machine === to);
  world.note('fault', `the quorum is lost: ${way}`);
  world.count('lose the quorum');
  world.isRecovering = true;
  world.wasRestored = way === 'every disk is restored';
  world.needsRebuildCall = way === 'every disk is lost';
  if (way === 'one is cut off, and takes over') network.cuts.add(isCut);
  else for (const server of way === 'one survives' ? others : sentinels) wipe(server);
  if (world.wasRestored) for (const server of sentinels) server.disk.restore(backups.get(server) as Backup);
  for (const node of world.nodes) if (world.isPromised && chance.of(0.3)) node.process?.kill();
  await scheduler.sleep(chance.scale(5, 500));
  for (const node of world.nodes) node.start();
  if (way.startsWith('one')) await takeOver(world, first);
  await scheduler.sleep(chance.scale(1, 1000));
  network.cuts.delete(isCut);
  for (const server of sentinels) server.start();
  // Copies from before and after a replacement can never all agree, which is a lost majority.
  const takeOverIfLeaderless = (): void => {
    const member = sentinels.find(({ sentinel }) => sentinel?.quorum.membership.index);
    if (member && sentinels.every(({ sentinel }) => !sentinel?.quorum.leader)) void takeOver(world, member);
  };
  if (world.wasRestored) scheduler.at(world.now + PATIENCE_MS, takeOverIfLeaderless);
}

/** What only an operator can do: add a new sentinel, forget a node that is gone, go on without one that is waited for. */
export function operate(world: World): void {
  const members = world.sentinels.filter(({ sentinel }) => sentinel?.quorum.leader !== undefined);
  const asked = world.chance.pick(members);
  world.scheduler.at(world.now + 300, () => operate(world));
  if (!asked?.sentinel) return;
  const { quorum, state } = asked.sentinel;
  const newcomer = world.sentinels.find(({ sentinel }) => sentinel && !isVoter(quorum.membership, sentinel.quorum.id));
  const replaces = quorum.members.find(({ id }) =>
    world.sentinels.every((each) => each.sentinel && each.sentinel.quorum.id !== id),
  );
  if (newcomer)
    asked.request(`add ${newcomer.name}`, ({ membership }) =>
      membership.add({ address: newcomer.address, replaces: replaces?.id }),
    );
  if (!world.isMended) return;

  const gone = world.group?.nodes.flatMap(({ id }) => (world.serverOf(id) ? [] : [id])) ?? [];
  if ((world.needsRebuildCall && !state.custody) || asked.sentinel.rebuildings().length > 0) {
    const without = asked.sentinel
      .rebuildings()
      .flatMap(({ missing }) => missing.flatMap(({ id }) => (world.serverOf(id) ? [] : [id])));
    asked.request('rebuild', ({ recovery }) => recovery.rebuild({ without }));
    return;
  }
  endMaintenance(world);
  if (world.isOperated) emptyForgottenNodes(world);
  for (const id of gone) change(world, 'remove a node', (group, evidence) => planRemoval(group, id, evidence));
  for (const { id, master, nodes } of world.now >= world.mayAcceptLossFrom ? (world.group?.shards ?? []) : []) {
    // With all its nodes running, only what a remote one holds can keep a shard from electing.
    const mayWait = nodes.some((node) => gone.includes(node) || world.serverOf(node)?.flags.remote);
    const action = actionOf((group, evidence) => planDataLoss(group, requireShard(group, id), undefined, evidence));
    if (master === null && mayWait)
      asked.request('accept the loss', (operator) => operator.acceptDataLoss(GROUP, id, action));
  }
}
