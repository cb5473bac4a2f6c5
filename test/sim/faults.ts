// The faults. Each strikes a server, and returns the way to mend it.
import type { Losses } from './losses.ts';
import { OPERATOR_FAULTS } from './move-faults.ts';
import type { Backup } from './os/disk.ts';
import type { Machine } from './os/machine.ts';
import { QUORUM_FAULTS } from './quorum-faults.ts';
import type { Server } from './server.ts';
import type { Workload } from './workload.ts';
import { GROUP, type World } from './world.ts';

export interface Scene {
  readonly world: World;
  readonly losses: Losses;
  readonly workload: Workload;
  readonly backups: Map<Server, Backup>;
  readonly target: Server;
}

type Mend = () => void;
/** Undefined if it cannot strike now. */
export type Fault = (scene: Scene) => Mend | undefined;

const nothing: Mend = () => {};

function restart(servers: Server[]): Mend {
  return () => {
    for (const server of servers) {
      server.process?.defuse();
      server.start();
    }
  };
}

/** Now, or in the middle of what the process does next. */
function atAnyStep({ world, target }: Scene, strike: () => void): void {
  if (world.chance.of(0.5) || !target.isRunning) strike();
  else target.process?.strikeAfter(Math.ceil(world.chance.scale(1, 40)), strike);
}

function cutPower({ world, losses }: Scene, machine: Machine): void {
  const servers = world.servers.filter((server) => server.machine === machine);
  if (!servers.every((server) => losses.mayLosePower(server))) return;
  world.note('fault', `${machine.host} loses power`);
  world.count('power cut');
  for (const server of servers) losses.notePowerLoss(server);
  machine.losePower();
}

function cut({ network }: World, isCut: (from: Machine, to: Machine) => boolean): Mend {
  network.cuts.add(isCut);
  return () => network.cuts.delete(isCut);
}

function setFor<Owner>(owner: Owner, field: keyof Owner, value: Owner[keyof Owner], usual: Owner[keyof Owner]): Mend {
  owner[field] = value;
  return () => {
    owner[field] = usual;
  };
}

function replaceDisk({ losses, target }: Scene, backup: Backup | undefined): Mend | undefined {
  if (target.role !== 'node' || !backup || !losses.mayLoseDisk(target)) return undefined;
  const { self, isInSync } = target.node?.supervision?.member ?? {};
  // Nothing can tell a rollback to an earlier moment of the same run.
  const isRollback = isInSync && !backup.get('/data/node.json')?.content.includes(`${self?.incarnation}`);
  target.process?.kill();
  losses.noteLoss(target);
  target.disk.restore(backup, isRollback);
  return restart([target]);
}

const someOf = ({ chance, servers }: World): Server[] =>
  chance.of(0.5) ? servers : servers.filter(() => chance.of(0.5));

const isServer = ({ host }: Machine): boolean => !host.startsWith('10.0.2.');

/** These may be put off until it is too late, or be held back for the promise's sake. */
export const COUNTED_AS_THEY_STRIKE = ['kill', 'power cut', 'power cut for many'];

export const FAULTS: Record<string, Fault> = {
  ...QUORUM_FAULTS,
  ...OPERATOR_FAULTS,

  kill(scene) {
    const { world, target } = scene;
    atAnyStep(scene, () => {
      world.note('fault', `${target.name} is killed`);
      if (target.isRunning) world.count('kill');
      target.process?.kill();
    });
    return restart([target]);
  },

  'kill many'({ world }) {
    const servers = someOf(world);
    for (const { process } of servers) process?.kill();
    return restart(servers);
  },

  stop({ target }) {
    target.terminate();
    const { process } = target;
    return () => {
      process?.kill();
      target.start();
    };
  },

  'power cut'(scene) {
    const { machine } = scene.target;
    atAnyStep(scene, () => cutPower(scene, machine));
    return restart(scene.world.servers.filter((server) => server.machine === machine));
  },

  'power cut for many'(scene) {
    const machines = new Set(someOf(scene.world).map(({ machine }) => machine));
    for (const machine of machines) cutPower(scene, machine);
    return restart(scene.world.servers.filter(({ machine }) => machines.has(machine)));
  },

  wipe: (scene) => replaceDisk(scene, new Map()),
  'restore an old copy': (scene) => {
    const backup = scene.backups.get(scene.target);
    // Data under an identity that has since been replaced is rightly refused as a stranger's.
    return backup?.get('/data/node.json')?.content.includes(`${scene.target.id}`)
      ? replaceDisk(scene, backup)
      : undefined;
  },

  damage({ world, losses, target }) {
    const [, file] = [...target.disk.files].findLast(([path]) => path.endsWith('.log')) ?? [];
    const isSettled = target.node?.supervision?.member.isInSync;
    if (!file?.syncedSize || !isSettled || !losses.mayLoseDisk(target)) return undefined;
    target.process?.kill();
    losses.noteLoss(target);
    file.bytes[world.chance.below(file.syncedSize / 2)] ^= 1 << world.chance.below(8);
    return restart([target]);
  },

  move({ target }) {
    if (target.role !== 'node') return undefined;
    target.process?.kill();
    target.port++;
    return restart([target]);
  },

  freeze({ target: { process } }) {
    if (!process) return undefined;
    process.isFrozen = true;
    return () => process.thaw();
  },

  'long command'({ world, target: { process } }) {
    process?.soon(() => {
      process.main.time += world.chance.scale(50, 2500);
    });
    return nothing;
  },

  isolate({ world, target: { machine } }) {
    const sparesClients = world.chance.of(0.8);
    return cut(
      world,
      (from, to) => (from === machine || to === machine) && (!sparesClients || [from, to].every(isServer)),
    );
  },

  'cut from sentinels'({ world, target: { machine } }) {
    const isSentinel = (other: Machine): boolean => world.sentinels.some((server) => server.machine === other);
    return cut(world, (from, to) => (from === machine && isSentinel(to)) || (to === machine && isSentinel(from)));
  },

  'cut one way'({ world, target: { machine } }) {
    const isOutward = world.chance.of(0.5);
    return cut(world, (from, to) => (isOutward ? from : to) === machine && isServer(from) && isServer(to));
  },

  'cut a pair'({ world, target }) {
    const pair = [target.machine, world.chance.pick(world.servers).machine];
    return cut(world, (from, to) => pair.includes(from) && pair.includes(to));
  },

  'cut the shards apart'({ world, target }) {
    const side = world.nodes.filter((server) => world.shardOf(server)?.id === world.shardOf(target)?.id);
    const others = world.nodes.filter((server) => !side.includes(server));
    const isBetween = (one: Machine, other: Machine): boolean =>
      side.some(({ machine }) => machine === one) && others.some(({ machine }) => machine === other);
    return cut(world, (from, to) => isBetween(from, to) || isBetween(to, from));
  },

  split({ world }) {
    const side = new Set(world.servers.flatMap(({ machine }) => (world.chance.of(0.5) ? [machine] : [])));
    return cut(world, (from, to) => side.has(from) !== side.has(to) && isServer(from) && isServer(to));
  },

  'break links'({ world, target }) {
    for (const endpoint of target.process?.endpoints ?? []) if (world.chance.of(0.5)) endpoint.break();
    return nothing;
  },

  'lose packets': ({ world }) => setFor(world.network, 'lossRate', world.chance.scale(0.005, 0.2), 0),
  'slow disk': ({ world, target }) => setFor(target.disk, 'slowdown', world.chance.scale(5, 200), 1),
  'full disk': ({ target }) => setFor(target.disk, 'isFull', true, false),
  'failing disk': ({ target }) => setFor(target.disk, 'isFailing', true, false),

  'step the clock'({ world: { chance }, target }) {
    target.machine.wallOffsetMs += chance.pick([-1, 1]) * chance.scale(100, 3_600_000);
    return nothing;
  },

  'switch over'({ world, target }) {
    const shard = (world.shardOf(target) ?? world.chance.pick(world.group?.shards ?? []))?.id ?? 0;
    world.chance
      .pick(world.sentinels)
      .request('switch over', (operator) => operator.switchOver(GROUP, shard, undefined));
    return nothing;
  },
};
