// A real quorum with many shards of two stand-ins. Half of the shards have their masters in one process, to be killed.
import { fileURLToPath } from 'node:url';
import type { GroupDeclaration } from '../protocol/rest.ts';
import { Deployment } from '../test/harness/deployment.ts';
import { freePorts, type Lab, type Program, sleep, until } from '../test/harness/lab.ts';
import type { HostNews, HostOrders } from './stand-in-host.ts';

const HOST_PROGRAM = [process.execPath, '--import', 'tsx', fileURLToPath(new URL('stand-in-host.ts', import.meta.url))];
/** Thousands of links at once starve a small machine, which must not pass for failures. */
const STARTING_DOWN_AFTER_MS = 30_000;
const START_LIMIT_MS = 180_000;
/** A view of everything is dear. */
const LOOK_MS = 250;
const DECLARED_AT_ONCE = 50;

function newsOf({ output }: Program): HostNews {
  return JSON.parse(output.match(/^\{.*\}$/gm)?.at(-1) ?? '{"promotions": 0}');
}

export class Fleet {
  readonly deployment: Deployment;
  /** The doomed masters, the other masters and the replicas. */
  readonly hosts: Program[] = [];
  /** Of each shard. */
  readonly #groups: readonly string[];

  private constructor(deployment: Deployment, groups: readonly string[]) {
    this.deployment = deployment;
    this.#groups = groups;
  }

  /** Healthy, with all but the last group of the same size. */
  static async start(lab: Lab, shardCount: number, shardsPerGroup: number, downAfterMs: number): Promise<Fleet> {
    const groups = Array.from({ length: shardCount }, (_, shard) => `g${Math.floor(shard / shardsPerGroup)}`);
    const fleet = new Fleet(await Deployment.empty(lab), groups);
    await fleet.#declare({ replicas: 0, downAfterMs: STARTING_DOWN_AFTER_MS });
    const firstPort = await freePorts(2 * shardCount);
    const [doomed, spared] = [0, 1].map((half) => groups.filter((_, shard) => shard % 2 === half));
    fleet.#launch(firstPort, doomed);
    fleet.#launch(firstPort + doomed.length, spared);
    await fleet.#healthy();
    fleet.#launch(firstPort + shardCount, groups);
    await fleet.#declare({ replicas: 1 });
    await fleet.#healthy();
    await fleet.#declare({ downAfterMs });
    await fleet.#healthy();
    return fleet;
  }

  get doomedCount(): number {
    return Math.ceil(this.#groups.length / 2);
  }

  startWrites(): void {
    for (const host of this.hosts) host.signal('SIGUSR2');
  }

  /** Resolves with how long it took until the last replica knew that it was master. */
  async killMasters(): Promise<{ killedAt: number; failoverMs: number }> {
    const [doomed, , replicas] = this.hosts;
    if (newsOf(replicas).promotions > 0) throw new Error('a shard failed over with no fault');
    const killedAt = Date.now();
    await doomed.end();
    await until('new masters', () => newsOf(replicas).promotions >= this.doomedCount);
    return { killedAt, failoverMs: newsOf(replicas).promotedAt - killedAt };
  }

  /** Of the stand-ins that survive. */
  get news(): Pick<HostNews, 'promotions' | 'updatedAt'> {
    const [masters, replicas] = this.hosts.slice(1).map(newsOf);
    return { promotions: replicas.promotions, updatedAt: Math.max(masters.updatedAt, replicas.updatedAt) };
  }

  #launch(firstPort: number, groups: readonly string[]): void {
    const sentinels = this.deployment.sentinels.map(({ host, port }) => ({ host, port }));
    const orders: HostOrders = { sentinels, firstPort, groups };
    this.hosts.push(this.deployment.lab.run([...HOST_PROGRAM, JSON.stringify(orders)]));
  }

  async #declare(fields: Partial<GroupDeclaration>): Promise<void> {
    const declare = (name: string): Promise<unknown> => {
      const shards = this.#groups.filter((group) => group === name).length;
      const kind = shards > 1 ? 'sharded' : 'replicated';
      return this.deployment.rest('PUT', `/groups/${name}`, { kind, shards, ...fields });
    };
    for (const names = [...new Set(this.#groups)]; names.length > 0; )
      await Promise.all(names.splice(0, DECLARED_AT_ONCE).map(declare));
  }

  async #healthy(): Promise<void> {
    const isHealthy = async (): Promise<boolean> => {
      await sleep(LOOK_MS);
      const laggard = (await this.deployment.topology()).groups.find(({ status }) => status !== 'healthy');
      if (laggard) throw new Error(`${laggard.name} is ${laggard.status}: ${laggard.waitingFor[0]}`);
      return true;
    };
    await until('healthy groups', isHealthy, START_LIMIT_MS);
  }
}
