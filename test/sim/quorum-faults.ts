// What can befall the sentinels' directories and addresses, and the operator who sees to it.
import { isVoter } from '../../control-plane/raft/configuration.ts';
import type { Fault } from './faults.ts';
import type { Server } from './server.ts';
import { GROUP, type World } from './world.ts';

/** A quorum of three or more can bear one member's loss of memory at a time. */
function mayForget(world: World, target: Server): boolean {
  const isSound = ({ sentinel, process }: Server): boolean =>
    sentinel !== undefined &&
    !process?.exposed.raft?.isUnsure &&
    world.sentinels.every((other) => other.sentinel && isVoter(other.sentinel.quorum.membership, sentinel.quorum.id)) &&
    sentinel.quorum.membership.voters.length === world.sentinels.length;
  return target.role === 'sentinel' && world.sentinels.length >= 3 && world.sentinels.every(isSound);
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

/** Loses the disks of all sentinels, or of all but one, and takes the documented way back. */
export async function loseTheQuorum(world: World): Promise<void> {
  const { chance, scheduler, sentinels } = world;
  const [first] = sentinels;
  const survives = sentinels.length > 1 && first.sentinel?.quorum.membership.index && chance.of(0.5);
  const lost = survives ? sentinels.slice(1) : sentinels;
  world.note('fault', `${survives ? 'all sentinels but one' : 'all sentinels'} lose their disks`);
  world.isRecovering = true;
  for (const server of lost) wipe(server);
  for (const node of world.nodes) if (world.isPromised && chance.of(0.3)) node.process?.kill();
  await scheduler.sleep(chance.scale(5, 500));
  for (const node of world.nodes) node.start();
  while (survives && !first.sentinel?.state.custody) {
    first.request('take over', ({ recovery }) => recovery.takeOver());
    await scheduler.sleep(2000);
  }
  for (const server of lost) server.start();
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
  if (world.isRecovering && (!state.custody || asked.sentinel.rebuildings().length > 0)) {
    const without = asked.sentinel
      .rebuildings()
      .flatMap(({ missing }) => missing.flatMap(({ id }) => (world.serverOf(id) ? [] : [id])));
    asked.request('rebuild', ({ recovery }) => recovery.rebuild({ without }));
    return;
  }
  for (const id of gone) asked.request('remove a node', (operator) => operator.removeNode(GROUP, id));
  for (const { id, master } of world.now >= world.mayAcceptLossFrom ? (world.group?.shards ?? []) : [])
    if (master === null) asked.request('accept the loss', (operator) => operator.acceptDataLoss(GROUP, id, undefined));
}
