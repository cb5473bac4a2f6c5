// The systems that chaos is run against, each on machines of its own.
import type { Redis } from 'ioredis';
import { Machine } from '../../bench/machines.ts';
import { SYSTEMS } from '../../bench/systems.ts';
import { formatAddress } from '../../protocol/address.ts';
import type { GroupDeclaration, GroupView, ShardView, TopologyView } from '../../protocol/rest.ts';
import type { Dice } from '../engine/dice.ts';
import { type Lab, PICKET, until } from '../harness/lab.ts';
import { connect, type Flags, toArguments } from '../harness/servers.ts';
import type { MoveKind } from './plan.ts';

const GROUP = 'main';
const TOKEN = 'chaos-token';
const REQUEST_MS = 5000;
/** The declared number of shards goes round this list. */
const SHARD_COUNTS = [2, 3, 2, 1];
/** Slow enough for a fault to come in the middle of a copy. */
const MOVE_BYTES_PER_SECOND = 500_000;

export interface Subject {
  /** For each set of clients, the first of the few neighbouring slots that it uses. */
  readonly slots: readonly number[];
  readonly nodes: readonly Machine[];
  readonly sentinels: readonly Machine[];
  /** Where a client asks for a master. */
  readonly guides: readonly Machine[];
  masterPort(guide: Redis, slot: number): Promise<number>;
  /** Both as of the last check of health. */
  nodesOf(slot: number): readonly Machine[];
  masters(): readonly Machine[];
  /** Rejects if it is refused or given up. */
  switchOver(slot: number, sentinel: Machine): Promise<unknown>;
  /** Sets slots moving, and says how: a single shard can only be split. */
  reassign?(kind: MoveKind, slot: number, sentinel: Machine, dice: Dice): Promise<MoveKind>;
  /** Resolves with the leading sentinel if all is well, and otherwise rejects with the reason. */
  checkHealth(): Promise<Machine>;
}

export const machineAt = (machines: readonly Machine[], port: number | undefined): Machine | undefined =>
  machines.find((machine) => machine.port === port);

async function fromSlotMap(guide: Redis, slot: number): Promise<number> {
  return Number((await guide.cluster('SLOTS')).find(([first, last]) => first <= slot && slot <= last)?.[2][1]);
}

async function fromSentinel(guide: Redis): Promise<number> {
  return Number(((await guide.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', GROUP)) as string[])[1]);
}

async function rest<Body>({ host, port }: Machine, method: string, path: string, body?: object): Promise<Body> {
  const response = await fetch(`http://${host}:${port + 1}/v1${path}`, {
    method,
    headers: { authorization: `Bearer ${TOKEN}`, ...(body && { 'content-type': 'application/json' }) },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(REQUEST_MS),
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as Body;
}

/** A sentinel that has just come back can still believe in an earlier health, so all must give the same version. */
async function healthyTopology(sentinels: readonly Machine[]): Promise<TopologyView> {
  const views: TopologyView[] = [];
  for (const sentinel of sentinels) {
    const view = await rest<TopologyView>(sentinel, 'GET', '/topology');
    const [{ status, waitingFor }] = view.groups;
    const name = `the sentinel at ${formatAddress(sentinel)}`;
    if (status !== 'healthy') throw new Error(`${name} calls the group ${status}: ${waitingFor.join(' ')}`);
    if (view.stale || view.sentinels.some(({ role }) => role === 'unreachable'))
      throw new Error(`${name} lacks a peer`);
    if (views.push(view) > 1 && view.version !== views[0].version) throw new Error(`${name} has another topology`);
  }
  return views[0];
}

const ownerIn = ({ shards }: GroupView, slot: number): ShardView =>
  shards.find(({ slots }) => slots.some(([first, last]) => first <= slot && slot <= last)) as ShardView;

function reassignerFor(declaration: GroupDeclaration): Subject['reassign'] {
  let reshardCount = 0;
  return async (kind, slot, sentinel, dice) => {
    const group = await rest<GroupView>(sentinel, 'GET', `/groups/${GROUP}`);
    const others = group.shards.filter((shard) => shard !== ownerIn(group, slot));
    if (kind === 'move' && others.length > 0) {
      await rest(sentinel, 'POST', `/groups/${GROUP}/moves`, {
        slots: [[slot - 50, slot + 50]],
        to: dice.pick(others).id,
      });
      return 'move';
    }
    const shards = SHARD_COUNTS[(reshardCount + 1) % SHARD_COUNTS.length];
    await rest(sentinel, 'PUT', `/groups/${GROUP}`, { ...declaration, shards });
    reshardCount++;
    return 'reshard';
  };
}

async function startPicket(lab: Lab, nodeCount: number, declaration: GroupDeclaration): Promise<Subject> {
  const [sentinels, nodes] = [await Machine.several(lab, 3), await Machine.several(lab, nodeCount)];
  const peers = sentinels.map(formatAddress).join();
  const launch = (machine: Machine, role: string, flags: Flags): void => {
    const { dir, host, port, password } = machine;
    const environment = { PICKET_SECRET: 'chaos-secret', PICKET_TOKEN: TOKEN, PICKET_PASSWORD: password };
    machine.run([...PICKET, role, ...toArguments({ dir, bind: host, port, ...flags })], environment);
  };
  // Small enough that faults also land in log rewrites and full syncs.
  const sizes = { 'auto-aof-rewrite-min-size': '128kb', 'repl-backlog-size': '16kb' };
  for (const sentinel of sentinels) launch(sentinel, 'sentinel', { 'http-port': sentinel.port + 1, peers });
  for (const node of nodes) launch(node, 'node', { group: GROUP, sentinels: peers, ...sizes });
  await until('a quorum', () => rest(sentinels[0], 'PUT', `/groups/${GROUP}`, declaration));
  let [group] = (await until('a healthy group', () => healthyTopology(sentinels))).groups;
  const machinesOf = (views: ShardView['master'][]): Machine[] =>
    views.flatMap((view) => machineAt(nodes, view?.port) ?? []);
  const isSharded = declaration.kind === 'sharded';
  return {
    // At opposite ends of their shards, so that one is among the slots that a new shard gets.
    slots: isSharded ? [8000, 8400] : [0],
    nodes,
    sentinels,
    guides: isSharded ? nodes : sentinels,
    masterPort: isSharded ? fromSlotMap : fromSentinel,
    nodesOf: (slot) => machinesOf([ownerIn(group, slot).master, ...ownerIn(group, slot).replicas]),
    masters: () => machinesOf(group.shards.map(({ master }) => master)),
    switchOver: (slot, sentinel) =>
      rest(sentinel, 'POST', `/groups/${GROUP}/shards/${ownerIn(group, slot).id}/switchover`, {}),
    reassign: isSharded ? reassignerFor(declaration) : undefined,
    async checkHealth() {
      const view = await healthyTopology(sentinels);
      [group] = view.groups;
      return machineAt(sentinels, view.sentinels.find(({ role }) => role === 'leader')?.port) as Machine;
    },
  };
}

/** It is here to show that the checks can fail, so agreement on a master passes for health. */
async function startStockSentinel(lab: Lab, downAfterMs: number): Promise<Subject> {
  const system = await SYSTEMS['valkey-sentinel'](lab, downAfterMs);
  const { nodes, guides } = system;
  const opinionOf = (sentinel: Machine): Promise<number> => {
    const client = connect(lab, sentinel, { protocol: 2 });
    return fromSentinel(client).finally(() => client.disconnect());
  };
  return {
    slots: [0],
    nodes,
    nodesOf: () => nodes,
    masters: () => [],
    sentinels: guides,
    guides,
    masterPort: fromSentinel,
    switchOver: () => system.switchOver(nodes[0]),
    async checkHealth() {
      if (new Set(await Promise.all(guides.map(opinionOf))).size > 1) throw new Error('the sentinels disagree');
      return guides[0];
    },
  };
}

export const SUBJECTS: Record<string, (lab: Lab, downAfterMs: number) => Promise<Subject>> = {
  sharded: (lab, downAfterMs) =>
    startPicket(lab, 6, {
      kind: 'sharded',
      shards: SHARD_COUNTS[0],
      replicas: 1,
      downAfterMs,
      moveBytesPerSecond: MOVE_BYTES_PER_SECOND,
    }),
  replicated: (lab, downAfterMs) => startPicket(lab, 3, { kind: 'replicated', replicas: 2, downAfterMs }),
  'valkey-sentinel': startStockSentinel,
};
