// The sentinels' quorum as the rest of the control plane sees it: a replicated list of commands, and gossip.
// This shell joins Raft, its disk and the mesh, and decides nothing itself.
import { type Address, formatAddress } from '../../protocol/address.ts';
import { newIdentifier } from '../../runtime/identifier.ts';
import type { Logger } from '../../runtime/logger.ts';
import { Warnings } from '../../runtime/warnings.ts';
import { Mesh } from '../mesh/mesh.ts';
import {
  type Configuration,
  isVoter,
  type Member,
  type Membership,
  majorityOf,
  membersOf,
  NO_MEMBERSHIP,
  withAddress,
} from '../raft/configuration.ts';
import type { Message } from '../raft/messages.ts';
import type { Raft } from '../raft/raft.ts';
import { foundingWrite, JOINING_WRITE, secedingWrite, type Write } from '../raft/records.ts';
import { DEFAULT_SETTINGS } from '../raft/settings.ts';
import type { StoreContent } from '../raft/store.ts';
import { QuorumDirectory, REMOVED } from './directory.ts';
import { Driver, type StateMachine } from './driver.ts';
import {
  FOUNDING_SIZES,
  foundersFrom,
  invitationFor,
  lineageOf,
  objectionTo,
  type Sentinel,
  type Standing,
  showsRemoval,
} from './founding.ts';
import { checkPeers, Peers } from './peers.ts';

export interface QuorumOptions {
  /** Already claimed by the caller. */
  readonly dir: string;
  readonly bind: string;
  /** The port is the sentinel's RESP port, as in every address here. */
  readonly self: Address;
  /** Including `self`. They found a quorum, or are where to look for one. */
  readonly peers: readonly Address[];
  readonly secret: string | undefined;
  readonly logger: Logger;
}

export interface QuorumListener<Command, Gossip> extends StateMachine<Command> {
  /** A getter, or `isConnected`, has a new answer. */
  changed(): void;
  gossiped(from: string, message: Gossip): void;
  /** The quorum has stopped for good, and the process should end with this line. */
  ended(reason: string): void;
}

export class Quorum<Command, Gossip> {
  readonly id: string;
  isRemoved = false;
  /** When this sentinel last won an election, the voters with logs of their own were no majority. */
  wasElectedByCopies = false;
  readonly #options: QuorumOptions;
  readonly #listener: QuorumListener<Command, Gossip>;
  readonly #warnings: Warnings;
  readonly #directory: QuorumDirectory;
  readonly #mesh: Mesh<Standing, Message>;
  readonly #peers: Peers;
  #driver: Driver<Command> | undefined;
  /** What the listener was last told. */
  #membership = NO_MEMBERSHIP;
  #leader: string | undefined;
  #isLeading = false;
  #hasChanged = false;
  #wasCopy = false;
  #starting: Promise<void> | undefined;
  #stopping: Promise<void> | undefined;

  constructor(options: QuorumOptions, listener: QuorumListener<Command, Gossip>) {
    checkPeers(options.self, options.peers);
    this.#options = options;
    this.#listener = listener;
    this.#warnings = new Warnings(options.logger);
    this.#directory = new QuorumDirectory(options.dir);
    this.id = this.#directory.id;
    this.#peers = new Peers({ id: this.id, ...options.self });
    this.#mesh = new Mesh(
      { ...options, id: this.id, keySeed: this.#directory.keySeed },
      {
        greeting: () => this.#self.greeting,
        members: () => membersOf(this.#membership),
        objection: (peer) => objectionTo(this.#self, peer),
        greeted: (peer) => this.#greeted(peer),
        disconnected: (id) => this.#disconnected(id),
        received: (from, message) => this.#driver?.step((raft, nowMs) => raft.receive(from, message, nowMs)),
        gossiped: (from, body) => this.#gossiped(from, body as Gossip),
      },
    );
    const stored = this.#directory.readLog();
    if (stored) this.#open(stored, true);
  }

  /** Names this quorum. Undefined until the sentinel has founded or joined one. */
  get lineage(): string | undefined {
    return this.#driver?.header.lineage;
  }

  /** The latest that is known to be committed. */
  get membership(): Membership {
    return this.#membership;
  }

  /** The voters, each at the address that it announces if it is connected. */
  get members(): readonly Member[] {
    return this.#membership.voters.map((voter) => this.#peers.locate(voter));
  }

  /** Connected sentinels that wait to be added. */
  get applicants(): readonly Member[] {
    return this.#peers.applicants;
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
    return id === this.id || (this.#driver !== undefined && this.#peers.hasLog(id));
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
    const text = JSON.stringify(command);
    if (text.length > DEFAULT_SETTINGS.commandLength) {
      this.#options.logger.error(`a command of ${text.length} characters is too long for the Raft log and was dropped`);
      return false;
    }
    return this.#ask((raft) => raft.propose(text)) ?? false;
  }

  /** Returns a test of whether everything that was committed before this call has been applied here. */
  read(): () => boolean {
    return (this.#starting && this.#driver?.read()) || (() => false);
  }

  /** Best effort, and only from the membership as it is now. */
  reconfigure(configuration: Configuration): void {
    this.#ask((raft) => raft.reconfigure(this.#membership.index, configuration));
  }

  /** Best effort. */
  handOver(to?: string): void {
    this.#ask((raft) => raft.handOver(to));
  }

  /** Leaves the other members behind, and becomes a new quorum of one that starts from `state`. */
  secede(state: string): void {
    if (this.#stopping) return;
    this.#driver?.stop().catch(() => undefined);
    this.#begin(newIdentifier(), 1, secedingWrite({ id: this.id, ...this.#options.self }, state), false);
  }

  gossip(message: Gossip): void {
    if (this.#driver) this.#mesh.gossip(message);
  }

  /** The listener hears nothing more from the moment of this call. */
  stop(): Promise<void> {
    this.#stopping ??= this.#stop();
    return this.#stopping;
  }

  get #self(): Sentinel {
    const { lineage } = this;
    const { index } = this.#membership;
    const roll = lineage ? { lineage, index, ids: membersOf(this.#membership).map(({ id }) => id) } : undefined;
    const peers = this.#options.peers.map(formatAddress).sort();
    return { id: this.id, address: this.#options.self, greeting: { peers, roll, isCopy: this.#driver?.isCopy } };
  }

  #ask<Result>(request: (raft: Raft) => Result): Result | undefined {
    return this.#starting && this.#driver?.step(request);
  }

  async #start(): Promise<void> {
    this.#driver?.step();
    await this.#mesh.start();
    this.#enterIfReady();
    if (!this.#driver && !FOUNDING_SIZES.includes(this.#options.peers.length))
      this.#warnings.warn('only 1, 3 or 5 --peers found a quorum, so this sentinel waits to be added to one');
  }

  async #stop(): Promise<void> {
    this.#leader = undefined;
    this.#isLeading = false;
    this.#peers.clear();
    const started = this.#starting?.catch(() => undefined) ?? Promise.resolve();
    await Promise.all([this.#driver?.stop(), started.then(() => this.#mesh.stop())]);
  }

  #open(content: StoreContent, mayHaveForgotten: boolean): void {
    const { logPath } = this.#directory;
    const { logger } = this.#options;
    if (content.isTorn) logger.warn(`${logPath} ended in an unfinished write, cut at byte ${content.intactBytes}`);
    if (content.isCopy)
      logger.warn(`${logPath} is a copy, so this sentinel counts toward no majority until it has caught up`);
    this.#driver = new Driver(logPath, content, mayHaveForgotten, this.#listener, {
      send: (to, message) => this.#mesh.send(to, message),
      stepped: (raft) => this.#stepped(raft),
      failed: (reason) => this.#end(reason),
    });
    this.#adopt(this.#driver.raft.committedConfiguration);
  }

  #enterIfReady(): void {
    if (this.#driver || this.#stopping) return;
    const others = this.#peers.all;
    const invitation = invitationFor(this.id, others);
    const founders = foundersFrom(this.#self, others);
    const { logger, self } = this.#options;
    if (invitation) {
      logger.info(`joining quorum ${invitation.lineage}`);
      this.#begin(invitation.lineage, invitation.index, JOINING_WRITE, true);
    } else if (founders) {
      logger.info(`founded deployment ${lineageOf(founders)} with a quorum of ${founders.length}`);
      this.#begin(lineageOf(founders), 1, foundingWrite(founders), false);
    } else if (others.some(({ greeting }) => greeting.roll)) {
      const call = `POST /v1/sentinels {"address": "${formatAddress(self)}"}`;
      this.#warnings.warn(`this sentinel is not a member, and waits to be added: ${call} on one that is`);
    }
  }

  #begin(lineage: string, joinedIndex: number, first: Write, mayHaveForgotten: boolean): void {
    try {
      this.#open(this.#directory.createLog({ lineage, joinedIndex }, first), mayHaveForgotten);
    } catch (error) {
      this.#end(`${this.#directory.logPath} cannot be created: ${(error as Error).message}`);
      return;
    }
    this.#connectionsChanged();
  }

  #greeted(peer: Sentinel): void {
    if (this.#stopping) return;
    const wasConnected = this.isConnected(peer.id);
    this.#peers.greeted(peer);
    if (!this.#driver) this.#enterIfReady();
    else if (showsRemoval(peer.greeting.roll, this.id, this.#driver.header.joinedIndex)) this.#leave();
    else if (wasConnected || !this.isConnected(peer.id)) this.#connectionsChanged();
    else this.#connectionsChanged((raft, nowMs) => raft.connected(peer.id, nowMs));
  }

  #disconnected(id: string): void {
    this.#peers.lost(id);
    this.#connectionsChanged((raft, nowMs) => raft.disconnected(id, nowMs));
  }

  #connectionsChanged(event?: (raft: Raft, nowMs: number) => void): void {
    this.#hasChanged = true;
    this.#driver?.step(event);
  }

  #gossiped(from: string, message: Gossip): void {
    if (!this.#stopping && from !== this.id && isVoter(this.#membership, from)) this.#listener.gossiped(from, message);
  }

  #adopt(membership: Membership): void {
    this.#membership = membership;
    this.#hasChanged = true;
    this.#mesh.greetAgain();
  }

  #stepped(raft: Raft): void {
    const { leader, isLeading, term, committedConfiguration } = raft;
    if (committedConfiguration.index !== this.#membership.index) this.#adopt(committedConfiguration);
    if (leader === this.id && this.#leader !== leader) this.wasElectedByCopies = this.#areMostlyCopies(raft);
    if (this.#wasCopy && !this.#driver?.isCopy) this.#mesh.greetAgain();
    this.#wasCopy = this.#driver?.isCopy === true;
    if (isLeading) this.#recordMoves(raft);
    if (!this.#hasChanged && leader === this.#leader && isLeading === this.#isLeading) return;
    const elected = leader === this.#leader ? undefined : this.members.find(({ id }) => id === leader);
    if (elected)
      this.#options.logger.info(`the sentinel at ${formatAddress(elected)} leads the quorum in term ${term}`);
    this.#leader = leader;
    this.#isLeading = isLeading;
    this.#hasChanged = false;
    this.#listener.changed();
    // A leader that removed itself first sees a successor in.
    if (leader !== this.id && showsRemoval(this.#self.greeting.roll, this.id, this.#driver?.header.joinedIndex ?? 0))
      this.#leave();
  }

  #areMostlyCopies({ configuration }: Raft): boolean {
    const copies = [this.#self, ...this.#peers.all].filter(
      ({ id, greeting }) => greeting.isCopy && isVoter(configuration, id),
    );
    return configuration.voters.length - copies.length < majorityOf(configuration);
  }

  /** Commits the new address of a member that has moved, so that nodes and restarted sentinels find it. */
  #recordMoves(raft: Raft): void {
    const before = raft.configuration;
    const moved = membersOf(before).find((member) => this.#peers.locate(member) !== member);
    if (moved) raft.reconfigure(before.index, withAddress(before, this.#peers.locate(moved)));
    if (raft.configuration !== before) this.#driver?.step();
  }

  #leave(): void {
    this.isRemoved = true;
    this.#directory.noteRemoval();
    this.#end(REMOVED);
  }

  #end(reason: string): void {
    if (this.#stopping) return;
    this.stop().catch(() => undefined);
    this.#listener.ended(reason);
  }
}
