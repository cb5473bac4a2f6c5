// Three shards become four under load, beside Valkey's atomic migration; then again with a process killed midway.
// Picket's time includes forming the fourth shard from spares. Valkey's has joined its cluster before the clock starts.
import { fileURLToPath } from 'node:url';
import { SLOT_COUNT } from '../protocol/slot.ts';
import { countSlots, firstSlots } from '../protocol/slot-ranges.ts';
import { LIBRARIES, openApplication } from '../test/cluster/clients.ts';
import { Deployment } from '../test/harness/deployment.ts';
import { HOST, type Lab, type Program, sleep, until } from '../test/harness/lab.ts';
import { ask, connect, type Server } from '../test/harness/servers.ts';
import { type SlotOwner, slotOwners } from '../test/harness/slots.ts';
import { type Findings, NumberedKeys } from './numbered-keys.ts';
import { inLab, median, printHead, printRow, spread } from './report.ts';
import { LOG } from './servers.ts';
import { addEmptyShard, formCluster, startClusterNodes } from './valkey-cluster.ts';

const DOWN_AFTER_MS = 500;
const SHARE = SLOT_COUNT / 4;
const WARM_UP_MS = 1500;
const BASELINE_MS = 2000;
/** The sources delete what they gave away, and clients find the new shard: both count. */
const AFTERMATH_MS = 2000;
const PATIENCE_MS = 120_000;
/** A key with its value, as it travels. */
const KEY_BYTES = 52;
const PROBE = fileURLToPath(new URL('./delay-probe.ts', import.meta.url));

interface Contender {
  readonly nodes: Server[];
  /** Resolves when nothing is left to do but wait. */
  grow(owners: SlotOwner[]): Promise<unknown>;
}

interface Outcome extends Findings {
  readonly servedMs: number;
  readonly baselineMs: number;
  readonly delayMs: number;
  /** By library. */
  readonly errors: unknown[][];
}

type Victim = (deployment: Deployment, move: { from: number; to: number }) => Promise<Server>;

const VICTIMS: Record<string, Victim> = {
  "a source's master": async (deployment, { from }) => (await deployment.roles(from)).master,
  "the target's master": async (deployment, { to }) => (await deployment.roles(to)).master,
  'the leading sentinel': (deployment) => deployment.leader(),
};

async function startPicket(lab: Lab, replicas: number): Promise<Contender & { deployment: Deployment }> {
  // A master with no replica would otherwise sync its disk before each reply, which Valkey does once a second.
  const durability = replicas === 0 ? 'async' : 'sync';
  const declaration = { kind: 'sharded', shards: 3, replicas, durability, downAfterMs: DOWN_AFTER_MS } as const;
  const deployment = await Deployment.start(lab, declaration, { nodeFlags: LOG });
  await deployment.addSpares(1 + replicas);
  return { deployment, nodes: deployment.nodes, grow: () => deployment.declare({ shards: 4 }) };
}

/** A rate limit makes the moves last a second, so that there is a middle to strike in at any size. */
async function startDoomedPicket(lab: Lab, keyCount: number, victim: Victim): Promise<Contender> {
  const { deployment, nodes } = await startPicket(lab, 1);
  async function grow(): Promise<void> {
    await deployment.declare({ shards: 4, moveBytesPerSecond: Math.ceil((keyCount / 12) * KEY_BYTES) });
    const move = await until('the middle of a move', async () =>
      (await deployment.group()).moves.find(({ keys, sentKeys }) => keys / 4 < sentKeys && sentKeys < keys),
    );
    await (await victim(deployment, move)).program.end();
  }
  return { nodes, grow };
}

async function startValkey(lab: Lab, replicas: number): Promise<Contender> {
  const nodes = await startClusterNodes(lab, 4 * (1 + replicas), DOWN_AFTER_MS);
  const [founders, added] = [nodes.slice(0, -1 - replicas), nodes.slice(-1 - replicas)];
  await formCluster(lab, founders, replicas);
  const id = await addEmptyShard(lab, founders, added);
  const migrate = ({ port, slots }: SlotOwner): Promise<unknown> => {
    const ranges = firstSlots(slots, countSlots(slots) - SHARE).flat();
    return ask(lab, { host: HOST, port }, 'CLUSTER', 'MIGRATESLOTS', 'SLOTSRANGE', ...ranges, 'NODE', id);
  };
  return { nodes, grow: (owners) => Promise.all(owners.map(migrate)) };
}

/** Until four masters have their shares, and each says so itself. */
async function untilEven(lab: Lab, nodes: Server[]): Promise<SlotOwner[]> {
  const live = nodes.filter(({ program }) => program.isRunning);
  const clients = new Map<number, ReturnType<typeof connect>>();
  const evenOwners = async (port: number): Promise<SlotOwner[]> => {
    const client = clients.get(port) ?? connect(lab, { host: HOST, port });
    clients.set(port, client);
    const owners = await slotOwners(client).finally(() => client.status === 'end' && clients.delete(port));
    if (owners.some(({ slots }) => countSlots(slots) !== SHARE)) throw new Error(`port ${port} sees uneven shards`);
    return owners;
  };
  const agreed = async (): Promise<SlotOwner[]> => {
    const owners = await evenOwners(live[0].port);
    await Promise.all(owners.map(({ port }) => evenOwners(port)));
    return owners;
  };
  const owners = await until('four even shards', agreed, PATIENCE_MS);
  const isLive = (port: number): boolean => live.some((node) => node.port === port);
  return owners.map((owner) => ({ ...owner, replicaPorts: owner.replicaPorts.filter(isLive) }));
}

async function longestDelayMs(probe: Program): Promise<number> {
  probe.output = '';
  probe.signal('SIGUSR2');
  return Number((await probe.says(/longest (.*)\n/))[1]);
}

async function measure(lab: Lab, { nodes, grow }: Contender, keyCount: number): Promise<Outcome> {
  const keys = new NumberedKeys(lab, keyCount);
  const before = await slotOwners(connect(lab, nodes[0]));
  await keys.load(before);
  const probe = lab.run([process.execPath, ...process.execArgv, PROBE, before[0].port]);
  await probe.says(/probing/);
  const seeds = { nodes: before.map(({ port }) => ({ host: HOST, port })), sentinels: [] };
  const applications = await Promise.all(LIBRARIES.map((library) => openApplication(seeds, 'sharded', library)));
  const work = new AbortController();
  for (const application of applications) lab.defer(() => application.close());
  lab.defer(() => work.abort());
  const working = Promise.all(applications.map((application) => keys.keepBusy(application, work.signal)));

  await sleep(WARM_UP_MS);
  await longestDelayMs(probe);
  await sleep(BASELINE_MS);
  const baselineMs = await longestDelayMs(probe);
  const askedAt = performance.now();
  await grow(before);
  const after = await untilEven(lab, nodes);
  const servedMs = performance.now() - askedAt;
  await sleep(AFTERMATH_MS);
  const delayMs = await longestDelayMs(probe);

  work.abort();
  await probe.end();
  return { servedMs, baselineMs, delayMs, errors: await working, ...(await keys.audit(after)) };
}

/** Prints a row, and resolves with the outcomes. */
async function sample(
  title: string,
  start: (lab: Lab) => Promise<Contender>,
  keyCount: number,
  runs: number,
): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  while (outcomes.length < runs) outcomes.push(await inLab(async (lab) => measure(lab, await start(lab), keyCount)));
  const times = (['servedMs', 'delayMs', 'baselineMs'] as const).map((field) =>
    spread(outcomes.map((outcome) => outcome[field])),
  );
  const errors = LIBRARIES.map((_, library) => {
    const all = outcomes.flatMap((outcome) => outcome.errors[library]);
    return all.length > 0 ? `${all.length} (${all[0]})` : 0;
  });
  const findings = (['missing', 'doubled', 'wrong'] as const).map((field) =>
    outcomes.reduce((sum, outcome) => sum + outcome[field], 0),
  );
  printRow(title, ...times, ...errors, findings.join(', '));
  if (title.startsWith('Picket') && findings.some((count) => count > 0)) process.exitCode = 1;
  return outcomes;
}

export async function benchReshard(keyCount: number, runs: number): Promise<void> {
  printHead(
    `3 shards become 4, with ${keyCount} keys`,
    'ms until served: median (range)',
    'longest delay, ms',
    'the same with no reshard',
    ...LIBRARIES.map((library) => `${library} errors`),
    'keys missing, doubled, wrong',
  );
  for (const [replicas, layout] of ['no replicas', 'a replica each'].entries()) {
    const picket = await sample(`Picket, ${layout}`, (lab) => startPicket(lab, replicas), keyCount, runs);
    const valkey = await sample(`Valkey, ${layout}`, (lab) => startValkey(lab, replicas), keyCount, runs);
    const ratios = (['servedMs', 'delayMs'] as const).map((field) => {
      const [ours, theirs] = [picket, valkey].map((outcomes) => median(outcomes.map((outcome) => outcome[field])));
      return (ours / theirs).toFixed(2);
    });
    printRow('Picket / Valkey', ...ratios, '', '', '', '');
    if (picket.some(({ errors }) => errors.flat().length > 0)) process.exitCode = 1;
  }
  for (const [name, victim] of Object.entries(VICTIMS))
    await sample(`Picket, ${name} killed`, (lab) => startDoomedPicket(lab, keyCount, victim), keyCount, 1);
}
