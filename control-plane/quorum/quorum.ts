// The sentinels' quorum as the rest of the control plane sees it: a replicated list of commands, and gossip.
// This shell joins Raft, its disk and the mesh, and decides nothing itself.
import { type Address, formatAddress, MESH_PORT_OFFSET, sameAddress } from '../../protocol/address.ts';
import type { Logger } from '../../runtime/logger.ts';
import { StartupError } from '../../runtime/startup-error.ts';
import { Mesh } from '../mesh/mesh.ts';
import type { Message } from '../raft/messages.ts';
import type { Entry } from '../raft/records.ts';
import { DEFAULT_SETTINGS } from '../raft/settings.ts';
import type { StoreContent } from '../raft/store.ts';
import { QuorumDirectory } from './directory.ts';
import { Driver } from './driver.ts';
import { deploymentOf, foundersFrom, objectionTo, type Sentinel, type Standing } from './founding.ts';

/** The port is the sentinel's RESP port. */
export interface QuorumMember extends Address {
  readonly id: string;
}

export interface QuorumOptions {
  /** Already claimed by the caller. */
  readonly dir: string;
  readonly bind: string;
  readonly self: Address;
  /** One, three or five, including `self`. */
  readonly peers: readonly Address[];
  readonly secret: string | undefined;
  readonly logger: Logger;
}

export interface QuorumListener<Command, Gossip> {
  /** Committed commands in order, once per process. A restart replays them from the first. */
  applied(commands: readonly Command[]): void;
  /** A getter, or `isConnected`, has a new answer. */
  changed(): void;
  gossiped(from: string, message: Gossip): void;
}

function checkPeers({ self, peers }: QuorumOptions): void {
  if (![1, 3, 5].includes(peers.length) || new Set(peers.map(formatAddress)).size < peers.length) {
    throw new StartupError('--peers must list 1, 3 or 5 different addresses');
  }
  if (!peers.some((peer) => sameAddress(peer, self))) {
    throw new StartupError(`--peers must include this sentinel's own address, ${formatAddress(self)}`);
  }
  const highestPort = 65535 - MESH_PORT_OFFSET;
  if (peers.some(({ port }) => port > highestPort)) {
    throw new StartupError(
      `a sentinel also listens on its port + ${MESH_PORT_OFFSET}, so use ports up to ${highestPort}`,
    );
  }
}

export class Quorum<Command, Gossip> {
  readonly id: string;
  readonly #options: QuorumOptions;
  readonly #listener: QuorumListener<Command, Gossip>;
  readonly #directory: QuorumDirectory;
  readonly #mesh: Mesh<Standing, Message>;
  /** Connected sentinels, whether or not they have founded yet. */
  readonly #present = new Map<string, Sentinel>();
  #standing: Standing;
  #driver: Driver | undefined;
  #deployment: string | undefined;
  #members: readonly QuorumMember[] = [];
  /** What the listener was last told. */
  #leader: string | undefined;
  #isLeading = false;
  #hasChanged = false;
  #starting: Promise<void> | undefined;
  #stopping: Promise<void> | undefined;

  constructor(options: QuorumOptions, listener: QuorumListener<Command, Gossip>) {
    checkPeers(options);
    this.#options = options;
    this.#listener = listener;
    this.#directory = new QuorumDirectory(options.dir);
    this.id = this.#directory.id;
    this.#standing = { peers: options.peers.map(formatAddress).sort() };
    this.#mesh = new Mesh(
      { ...options, id: this.id, keySeed: this.#directory.keySeed },
      {
        greeting: () => this.#standing,
        objection: (peer) => objectionTo(this.#self, peer),
        greeted: (peer) => this.#greeted(peer),
        disconnected: (id) => this.#disconnected(id),
        received: (from, message) => this.#driver?.step((raft, nowMs) => raft.receive(from, message, nowMs)),
        gossiped: (from, body) => this.#gossiped(from, body as Gossip),
      },
    );
    const stored = this.#directory.readLog();
    if (stored) this.#open(stored);
  }

  /** Undefined until founded. */
  get deployment(): string | undefined {
    return this.#deployment;
  }

  /** Empty until founded. A member that has moved is listed at the address it last connected with. */
  get members(): readonly QuorumMember[] {
    return this.#members;
  }

  get leader(): string | undefined {
    return this.#leader;
  }

  /** Leader, and `applied` has returned from everything that earlier leaders committed. */
  get isLeading(): boolean {
    return this.#isLeading && this.#driver?.raft.isLeading === true;
  }

  /** True of this sentinel itself. Gossip sent from the moment this turns true reaches the member. */
  isConnected(id: string): boolean {
    if (id === this.id) return true;
    return this.#deployment !== undefined && this.#present.get(id)?.greeting.founders !== undefined;
  }

  /** Resolves once listening. By then the commands known to be committed have been replayed. */
  start(): Promise<void> {
    this.#starting ??= this.#start();
    return this.#starting.catch(async (error) => {
      await this.stop();
      throw error;
    });
  }

  /** Best effort: true means only that the command is on its way to a leader. */
  propose(command: Command): boolean {
    if (!this.#starting) return false;
    const text = JSON.stringify(command);
    if (text.length > DEFAULT_SETTINGS.batchLength) {
      this.#options.logger.error(`a command of ${text.length} characters is too long for the Raft log and was dropped`);
      return false;
    }
    let isTaken = false;
    this.#driver?.step((raft) => {
      isTaken = raft.propose(text);
    });
    return isTaken;
  }

  gossip(message: Gossip): void {
    if (this.#deployment !== undefined) this.#mesh.gossip(message);
  }

  /** The listener hears nothing more from the moment of this call. */
  stop(): Promise<void> {
    this.#stopping ??= this.#stop();
    return this.#stopping;
  }

  get #self(): Sentinel {
    return { id: this.id, address: this.#options.self, greeting: this.#standing };
  }

  async #start(): Promise<void> {
    this.#driver?.step();
    await this.#mesh.start();
    this.#foundIfReady();
  }

  async #stop(): Promise<void> {
    this.#leader = undefined;
    this.#isLeading = false;
    this.#present.clear();
    const started = this.#starting?.catch(() => undefined) ?? Promise.resolve();
    await Promise.all([this.#driver?.stop(), started.then(() => this.#mesh.stop())]);
  }

  #open(content: StoreContent): void {
    const { logPath } = this.#directory;
    if (content.isTorn)
      this.#options.logger.warn(`${logPath} ended in an unfinished write, cut at byte ${content.intactBytes}`);
    this.#driver = new Driver(logPath, content, {
      send: (to, message) => this.#mesh.send(to, message),
      stepped: (committed) => this.#stepped(committed),
      failed: (error) => this.#fail(error),
    });
    this.#standing = { ...this.#standing, founders: content.header.founders };
    this.#deployment = deploymentOf(content.header.founders);
    this.#members = this.#driver.raft.configuration.voters;
    this.#locate(this.#self);
  }

  #foundIfReady(): void {
    if (this.#driver || this.#stopping) return;
    const founders = foundersFrom(this.#self, [...this.#present.values()]);
    if (!founders) return;
    try {
      this.#open(this.#directory.createLog(founders));
    } catch (error) {
      this.#fail(new Error(`${this.#directory.logPath} cannot be created: ${(error as Error).message}`));
      return;
    }
    this.#options.logger.info(`founded deployment ${this.#deployment} with a quorum of ${founders.length}`);
    this.#connectionsChanged();
    this.#mesh.greetAgain();
  }

  #greeted(peer: Sentinel): void {
    if (this.#stopping) return;
    this.#present.set(peer.id, peer);
    if (!this.#driver) {
      this.#foundIfReady();
    } else if (this.isConnected(peer.id)) {
      this.#locate(peer);
      this.#connectionsChanged((raft, nowMs) => raft.connected(peer.id, nowMs));
    }
  }

  #disconnected(id: string): void {
    const wasConnected = this.isConnected(id);
    this.#present.delete(id);
    if (wasConnected) this.#connectionsChanged((raft, nowMs) => raft.disconnected(id, nowMs));
  }

  #connectionsChanged(event?: Parameters<Driver['step']>[0]): void {
    this.#hasChanged = true;
    this.#driver?.step(event);
  }

  #locate({ id, address }: Sentinel): void {
    if (!this.#members.some((member) => member.id === id && !sameAddress(member, address))) return;
    const moved = { id, host: address.host, port: address.port };
    this.#members = this.#members.map((member) => (member.id === id ? moved : member));
  }

  #gossiped(from: string, message: Gossip): void {
    if (this.#stopping || from === this.id || !this.#members.some(({ id }) => id === from)) return;
    this.#listener.gossiped(from, message);
  }

  #stepped(committed: readonly Entry[]): void {
    const commands = committed.flatMap((entry): Command[] =>
      entry.type === 'command' ? [JSON.parse(entry.command)] : [],
    );
    if (commands.length > 0) this.#listener.applied(commands);
    if (!this.#driver || this.#stopping) return;
    const { leader, isLeading, term } = this.#driver.raft;
    if (!this.#hasChanged && leader === this.#leader && isLeading === this.#isLeading) return;
    const elected = leader === this.#leader ? undefined : this.#members.find(({ id }) => id === leader);
    if (elected)
      this.#options.logger.info(`the sentinel at ${formatAddress(elected)} leads the quorum in term ${term}`);
    this.#leader = leader;
    this.#isLeading = isLeading;
    this.#hasChanged = false;
    this.#listener.changed();
  }

  /** A member that cannot keep its promises on disk must not go on making them, so this ends the process. */
  #fail(error: Error): void {
    if (this.#stopping) return;
    this.#options.logger.fatal(error.message);
    void this.stop().catch(() => undefined);
    process.nextTick(() => {
      throw error;
    });
  }
}
