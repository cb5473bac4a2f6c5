// What a node's clients share: the command set, the plan of the running batch, admission and the reply gate.
import { formatAddress } from '../../protocol/address.ts';
import type { Settings } from '../../protocol/options.ts';
import type { Position } from '../../protocol/topology.ts';
import type { Logger } from '../../runtime/logger.ts';
import { Service } from '../../runtime/resp/service.ts';
import type { Wire, WireListener } from '../../runtime/wire.ts';
import type { NodeCall, NodeFacts } from '../commands/call.ts';
import { NODE_COMMANDS } from '../commands/node-commands.ts';
import type { Keyspace } from '../engine/keyspace.ts';
import { Admission, type Standing } from './admission.ts';
import { BatchPlan } from './batch-plan.ts';
import { Client } from './client.ts';
import { CopyWaits } from './copy-waits.ts';
import { FramePacer } from './frame-pacer.ts';
import { ReplyGate } from './reply-gate.ts';

const MAX_ARGUMENTS = 2 ** 23;
/** Longer than it takes to accept every connection that the kernel has queued. */
const LATE_ARRIVALS_MS = 1000;

export interface FrontendParts {
  readonly settings: Settings<'node'>;
  readonly password: string | undefined;
  readonly keyspace: Keyspace;
  readonly standing: Standing;
  readonly node: NodeFacts;
  readonly logger: Logger;
  /** Makes a frame of what commands have logged. Called between turns. */
  flush(): void;
}

export class Frontend {
  readonly keyspace: Keyspace;
  readonly service: Service<Client>;
  readonly plan: BatchPlan;
  readonly admission: Admission;
  readonly gate: ReplyGate;
  /** Clients whose next command was told to wait. */
  readonly waiting = new Set<Client>();
  readonly copyWaits = new CopyWaits();
  /** The one context that every handler gets, pointed at each command in turn. */
  readonly call: { -readonly [Field in keyof NodeCall]: NodeCall[Field] };
  readonly #pacer: FramePacer;
  #demotedAt = Number.NEGATIVE_INFINITY;

  constructor({ settings, password, keyspace, standing, node, logger, flush }: FrontendParts) {
    this.keyspace = keyspace;
    this.admission = new Admission(standing, performance.now());
    this.gate = new ReplyGate(settings.clientOutputBufferLimit.replica);
    this.service = new Service({
      password,
      token: undefined,
      maxClients: settings.maxclients,
      maxArguments: MAX_ARGUMENTS,
      maxBulkBytes: settings.protoMaxBulkLen,
      maxInputBytes: settings.clientQueryBufferLimit,
      output: {
        limit: settings.clientOutputBufferLimit.normal,
        exceeded({ wire: { socket } }, how) {
          const client = formatAddress({ host: socket.remoteAddress ?? '', port: socket.remotePort ?? 0 });
          logger.warn({ client }, `closed a client with ${how} (client-output-buffer-limit normal)`);
        },
      },
      commands: NODE_COMMANDS.commands,
      describe: () => ({
        mode: this.admission.isSharded ? 'cluster' : 'standalone',
        role: node.isMaster ? 'master' : 'replica',
      }),
    });
    this.plan = new BatchPlan(this.service.batch, NODE_COMMANDS);
    const session = undefined as unknown as Client;
    this.call = { args: this.plan.args, reply: this.service.reply, db: keyspace.databases[0], session, node };
    this.#pacer = new FramePacer(keyspace.journal, flush);
  }

  accept(wire: Wire): WireListener {
    return this.service.admit(
      wire,
      () => new Client(this, wire, performance.now() < this.#demotedAt + LATE_ARRIVALS_MS),
    );
  }

  logGrew(): void {
    this.#pacer.logGrew();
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
    this.gate.abandonAll();
    this.copyWaits.abandonAll();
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
}
