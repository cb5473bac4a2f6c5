// Sentinels and the nodes of one group, driven through the REST API.
import { formatAddress } from '../../protocol/address.ts';
import type { GroupDeclaration, GroupView, NodeView, SentinelsView, TopologyView } from '../../protocol/rest.ts';
import { type Environment, freePorts, HOST, type Lab, PICKET, until } from './lab.ts';
import { type Flags, launchNode, launchSentinels, type SentinelServer, type Server, toArguments } from './servers.ts';

export const GROUP = 'main';
export const CREDENTIALS = {
  PICKET_SECRET: 'test-secret',
  PICKET_PASSWORD: 'test-password',
  PICKET_TOKEN: 'test-token',
};

export interface DeploymentOptions {
  readonly sentinels?: number;
  readonly environment?: Environment;
  readonly nodeFlags?: Flags;
}

export class Deployment {
  readonly lab: Lab;
  readonly sentinels: SentinelServer[];
  readonly nodes: Server[] = [];
  readonly #options: DeploymentOptions;

  private constructor(lab: Lab, sentinels: SentinelServer[], options: DeploymentOptions) {
    this.lab = lab;
    this.sentinels = sentinels;
    this.#options = options;
  }

  /** Only sentinels: no group is declared, and no node started. */
  static async empty(lab: Lab, options: DeploymentOptions = {}): Promise<Deployment> {
    const deployment = new Deployment(
      lab,
      await launchSentinels(lab, options.sentinels ?? 3, options.environment),
      options,
    );
    for (const sentinel of deployment.sentinels)
      await until('a quorum', async () => !(await deployment.topology(sentinel)).stale);
    return deployment;
  }

  /** A group with all the nodes that it needs, healthy on every sentinel. */
  static async start(lab: Lab, declaration: GroupDeclaration, options: DeploymentOptions = {}): Promise<Deployment> {
    const deployment = await Deployment.empty(lab, options);
    const { shards, replicas } = (await deployment.rest<GroupView>('PUT', `/groups/${GROUP}`, declaration)).declared;
    for (let count = 0; count < shards * (1 + replicas); count++) await deployment.addNode();
    await deployment.healthy();
    return deployment;
  }

  get liveSentinels(): SentinelServer[] {
    return this.sentinels.filter(({ program }) => program.isRunning);
  }

  async addNode(flags: Flags = {}): Promise<Server> {
    const membership = { group: GROUP, sentinels: this.sentinels.map(formatAddress).join() };
    const node = await launchNode(
      this.lab,
      { ...membership, ...this.#options.nodeFlags, ...flags },
      this.#options.environment,
    );
    this.nodes.push(node);
    return node;
  }

  /** A sentinel that knows the running ones as its peers. It is not one of `sentinels` until it is added there. */
  async launchSentinel(dir = this.lab.folder(), at?: number): Promise<SentinelServer> {
    const httpPort = await freePorts(2);
    const self = { host: HOST, port: at ?? httpPort + 1 };
    const peers = [...this.liveSentinels, self].map(formatAddress).join();
    const { environment } = this.#options;
    const flags = toArguments({ dir, port: self.port, 'http-port': httpPort, peers });
    const program = this.lab.run([...PICKET, 'sentinel', ...flags], environment);
    return { ...self, dir, program, password: environment?.PICKET_PASSWORD, url: `http://${HOST}:${httpPort}` };
  }

  /** Starts a sentinel with an empty directory, and adds it to the quorum with one call. */
  async addSentinel({ port, replaces }: { port?: number; replaces?: string } = {}): Promise<SentinelServer> {
    const added = await this.launchSentinel(undefined, port);
    await until('the sentinel to wait', async () =>
      (await this.rest<SentinelsView>('GET', '/sentinels')).waiting.some((each) => each.port === added.port),
    );
    await this.rest('POST', '/sentinels', { address: formatAddress(added), replaces });
    this.sentinels.push(added);
    return added;
  }

  async idOf(sentinel: SentinelServer): Promise<string> {
    return (await until('an answer', () => this.topology(sentinel))).servedBy;
  }

  request(method: string, path: string, body?: unknown, sentinel = this.liveSentinels[0]): Promise<Response> {
    const token = this.#options.environment?.PICKET_TOKEN;
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(body !== undefined && { 'content-type': 'application/json' }),
    };
    return fetch(`${sentinel.url}/v1${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(10_000),
    });
  }

  /** Throws unless the answer is a success. */
  async rest<Body>(method: string, path: string, body?: unknown, sentinel?: SentinelServer): Promise<Body> {
    const response = await this.request(method, path, body, sentinel);
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return (await response.json()) as Body;
  }

  topology(sentinel?: SentinelServer): Promise<TopologyView> {
    return this.rest('GET', '/topology', undefined, sentinel);
  }

  group(sentinel?: SentinelServer): Promise<GroupView> {
    return this.rest('GET', `/groups/${GROUP}`, undefined, sentinel);
  }

  /** Waits until a sentinel's view of the group passes the test. */
  groupWhere(what: string, test: (group: GroupView) => unknown, sentinel?: SentinelServer): Promise<GroupView> {
    return until(what, async () => {
      const group = await this.group(sentinel);
      if (!test(group)) throw new Error(`it is ${group.status}: ${group.waitingFor.join(' ')}`);
      return group;
    });
  }

  async healthy(): Promise<GroupView> {
    const isHealthy = ({ status }: GroupView): boolean => status === 'healthy';
    const views = await Promise.all(
      this.liveSentinels.map((sentinel) => this.groupWhere('health', isHealthy, sentinel)),
    );
    return views[0];
  }

  /** Changes these fields of the declaration, and keeps the others. */
  async declare(changes: Partial<GroupDeclaration>): Promise<GroupView> {
    return this.rest('PUT', `/groups/${GROUP}`, { ...(await this.group()).declared, ...changes });
  }

  /** Starts nodes, and waits until the group has them as spares. */
  async addSpares(count: number): Promise<void> {
    const ports: number[] = [];
    while (ports.length < count) ports.push((await this.addNode()).port);
    await this.groupWhere('the spares', ({ spares }) =>
      ports.every((port) => spares.some((spare) => spare.port === port && spare.health === 'up')),
    );
  }

  /** The latest process that was started on the node's port. */
  serverOf(node: NodeView | null): Server {
    const server = this.nodes.findLast(({ port }) => port === node?.port);
    if (!server) throw new Error(`no node was started on port ${node?.port}`);
    return server;
  }

  async roles(shard = 0): Promise<{ master: Server; replicas: Server[] }> {
    const { shards } = await this.groupWhere('a master', (group) => group.shards[shard]?.master);
    return {
      master: this.serverOf(shards[shard].master),
      replicas: shards[shard].replicas.map((node) => this.serverOf(node)),
    };
  }

  async successorOf(old: Server, shard = 0): Promise<Server> {
    const { shards } = await this.groupWhere(
      'a new master',
      (group) => (group.shards[shard].master?.port ?? old.port) !== old.port,
    );
    return this.serverOf(shards[shard].master);
  }

  async leader(): Promise<SentinelServer> {
    const { port } = await until('a leader', async () =>
      (await this.topology()).sentinels.find(({ role }) => role === 'leader'),
    );
    return this.sentinels.findLast((sentinel) => sentinel.port === port) as SentinelServer;
  }

  switchOver(shard = 0, body: object = {}): Promise<unknown> {
    return this.rest('POST', `/groups/${GROUP}/shards/${shard}/switchover`, body);
  }
}
