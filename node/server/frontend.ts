// What a node's clients share: the rules, the dispatchers, the reply gate, and everything that links one to another.
import { type Refusal, refusals } from '../../protocol/resp/errors.ts';
import { Reply } from '../../protocol/resp/reply.ts';
import type { Position } from '../../protocol/topology.ts';
import { Service } from '../../runtime/resp/service.ts';
import type { Wire, WireListener } from '../../runtime/wire.ts';
import type { NodeFacts } from '../commands/call.ts';
import { NODE_COMMANDS } from '../commands/node-commands.ts';
import type { Keyspace } from '../engine/keyspace.ts';
import { Eviction } from '../memory/eviction.ts';
import { Upkeep } from '../memory/upkeep.ts';
import { PubSub } from '../messaging/pubsub.ts';
import { Tracking } from '../messaging/tracking.ts';
import { Meter } from '../monitoring/meter.ts';
import { Scripts } from '../scripting/scripts.ts';
import { Admission, type Standing } from './admission.ts';
import { Client } from './client.ts';
import { CopyWaits } from './copy-waits.ts';
import { Dispatcher } from './dispatcher.ts';
import { FramePacer } from './frame-pacer.ts';
import { KeyWaits } from './key-waits.ts';
import { Pause } from './pause.ts';
import { ReplyGate } from './reply-gate.ts';
import { Rules } from './rules.ts';
import { Watches } from './watches.ts';

const MAX_ARGUMENTS = 2 ** 23;
/** Longer than it takes to accept every connection that the kernel has queued. */
const LATE_ARRIVALS_MS = 1000;

export interface FrontendParts {
  readonly password: string | undefined;
  readonly standing: Standing;
  readonly node: NodeFacts;
  /** Makes a frame of what commands have logged. Called between turns. */
  flush(): void;
}

export class Frontend {
  readonly node: NodeFacts;
  readonly keyspace: Keyspace;
  readonly service: Service<Client>;
  readonly admission: Admission;
  readonly gate: ReplyGate;
  readonly rules = new Rules(this);
  /** For clients' own batches. */
  dispatcher: Dispatcher;
  readonly transactionDispatcher: Dispatcher;
  readonly copyWaits = new CopyWaits();
  readonly keyWaits: KeyWaits;
  readonly watches: Watches;
  readonly meter: Meter;
  readonly pause: Pause;
  readonly pubsub: PubSub;
  readonly tracking: Tracking;
  readonly eviction: Eviction;
  readonly upkeep: Upkeep;
  readonly scripts: Scripts;
  /** Clients whose next command was told to wait. */
  readonly waiting = new Set<Client>();
  /** Clients that wait inside a command. */
  readonly blocked = new Set<Client>();
  /** The client whose batch is running. */
  running: Client | undefined;
  /** What others are told while they are served in the middle of a script. */
  busy: Refusal | undefined;
  /** Blocked clients may have something to take. */
  isUnsettled = false;
  readonly #pacer: FramePacer;
  readonly #spareReply = new Reply();
  #pushedTo: Client[] = [];
  #isSettling = false;
  #asideDispatcher: Dispatcher | undefined;
  #demotedAt = Number.NEGATIVE_INFINITY;

  constructor({ password, standing, node, flush }: FrontendParts) {
    const { settings, keyspace } = node;
    this.node = node;
    this.keyspace = keyspace;
    this.admission = new Admission(standing, performance.now());
    this.gate = new ReplyGate(settings.clientOutputBufferLimit.replica);
    this.service = new Service({
      password,
      token: undefined,
      maxArguments: MAX_ARGUMENTS,
      ...this.#limits,
      commands: NODE_COMMANDS.commands,
      describe: () => ({
        mode: this.admission.isSharded ? 'cluster' : 'standalone',
        role: node.isMaster ? 'master' : 'replica',
      }),
    });
    this.dispatcher = new Dispatcher(this, 'client', this.service.reply, this.service.batch);
    this.transactionDispatcher = new Dispatcher(this, 'transaction');
    this.#pacer = new FramePacer(keyspace.journal, flush);
    this.keyWaits = new KeyWaits(this);
    this.watches = new Watches(keyspace);
    this.meter = new Meter(this);
    this.pause = new Pause(this);
    this.pubsub = new PubSub(this);
    this.tracking = new Tracking(this);
    this.eviction = new Eviction(this);
    this.upkeep = new Upkeep(keyspace, this.eviction);
    this.scripts = new Scripts(this);
    keyspace.onValueSaved = () => this.resumeWaiting();
  }

  get #limits(): Record<'maxClients' | 'maxBulkBytes' | 'maxInputBytes', number> {
    const { maxclients, protoMaxBulkLen, clientQueryBufferLimit } = this.node.settings;
    return { maxClients: maxclients, maxBulkBytes: protoMaxBulkLen, maxInputBytes: clientQueryBufferLimit };
  }

  accept(wire: Wire): WireListener {
    return this.service.admit(
      wire,
      () => new Client(this, wire, performance.now() < this.#demotedAt + LATE_ARRIVALS_MS),
    );
  }

  settingsChanged(): void {
    this.service.reconfigure(this.#limits);
    for (const client of this.service.clients) client.setSubscriber(client.isSubscriber);
    for (const part of [this.meter, this.pubsub, this.tracking, this.eviction]) part.settingsChanged();
  }

  /** For a client that has closed or been reset. */
  forget(client: Client): void {
    for (const part of [this.watches, this.meter, this.pubsub, this.tracking]) part.forget(client);
  }

  /** An empty writer for something to push, valid until the next call. */
  spareReply(protocol: 2 | 3): Reply {
    this.#spareReply.output.clear();
    this.#spareReply.protocol = protocol;
    return this.#spareReply;
  }

  /** Lets `serve` feed other clients their input in the middle of a script. Nearly all that they ask is refused. */
  whileBusy(refusal: Refusal, serve: () => void): void {
    const { dispatcher, service } = this;
    const use = (next: Dispatcher): void => {
      this.dispatcher = next;
      service.batch = next.batch;
      service.reply = next.call.reply;
    };
    this.#asideDispatcher ??= new Dispatcher(this, 'client');
    use(this.#asideDispatcher);
    this.busy = refusal;
    serve();
    this.busy = undefined;
    use(dispatcher);
  }

  logGrew(): void {
    this.#pacer.logGrew();
  }

  flushSoon(client: Client): void {
    this.#pushedTo.push(client);
    this.#scheduleSettling();
  }

  /** For a change that blocked clients were waiting for, which may have come from no command. */
  settleSoon(): void {
    this.isUnsettled = true;
    this.#scheduleSettling();
  }

  /** Call between commands. */
  serveWoken(): void {
    if (this.busy !== undefined) return;
    this.keyWaits.serve();
    this.isUnsettled = false;
  }

  /** Call when more of the log may be safe, or a lease may have come. */
  advance(safeOffset: number): void {
    const { gate } = this;
    const { endOffset } = this.keyspace.journal;
    const wasBackedUp = endOffset > gate.writableUntil;
    this.#pacer.advance(safeOffset);
    gate.advance(safeOffset, endOffset);
    if (wasBackedUp && endOffset <= gate.writableUntil) this.resumeWaiting();
    this.copyWaits.check();
  }

  /** Nothing that is held or blocked now will ever be confirmed. */
  abandonUnconfirmed(): void {
    this.#flushPushes();
    this.gate.abandonAll();
    for (const client of this.blocked) {
      client.interrupt(refusals.unblocked);
      client.dismiss();
    }
  }

  endEpoch(end: Position | null): void {
    this.abandonUnconfirmed();
    if (end) for (const client of this.service.clients) client.epochEnded(end);
  }

  /** After the present event, since commands must not run in the middle of a change of state. */
  resumeSoon(client: Client): void {
    process.nextTick(() => client.resume());
  }

  /** The first goes last, so that no client can keep all the room in the log's window for itself. */
  resumeWaiting(): void {
    const [first, ...rest] = this.waiting;
    this.waiting.clear();
    if (first) for (const client of [...rest, first]) this.resumeSoon(client);
  }

  /** Connections that were made to the master, and are still waiting to be accepted, must be sent away too. */
  noteDemotion(wasAnnounced: boolean): void {
    if (wasAnnounced) this.#demotedAt = performance.now();
    this.dismissAll();
  }

  dismissAll(): void {
    for (const client of this.service.clients) client.dismiss();
  }

  #scheduleSettling(): void {
    if (this.#isSettling) return;
    this.#isSettling = true;
    process.nextTick(() => this.#settle());
  }

  #settle(): void {
    const { keyspace } = this;
    if (this.isUnsettled) {
      keyspace.tick();
      this.serveWoken();
    }
    this.#isSettling = false;
    this.#flushPushes();
    if (keyspace.journal.effects.pendingBytes > 0) this.logGrew();
  }

  #flushPushes(): void {
    const clients = this.#pushedTo;
    this.#pushedTo = [];
    for (const client of clients) client.flushPushes();
  }
}
