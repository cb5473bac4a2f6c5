// What a node's clients share: the command set, the plan of the running batch, admission and the reply gate.
import type { Settings } from '../../protocol/options.ts';
import { Service } from '../../runtime/resp/service.ts';
import type { Wire, WireListener } from '../../runtime/wire.ts';
import type { NodeCall, NodeFacts } from '../commands/call.ts';
import { NODE_COMMANDS } from '../commands/node-commands.ts';
import type { Keyspace } from '../engine/keyspace.ts';
import { Admission, type Standing } from './admission.ts';
import { BatchPlan } from './batch-plan.ts';
import { Client } from './client.ts';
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
  /** Called once at the end of a turn in which commands were logged. */
  flush(): void;
}

export class Frontend {
  readonly keyspace: Keyspace;
  readonly service: Service<Client>;
  readonly plan: BatchPlan;
  readonly admission: Admission;
  readonly gate = new ReplyGate();
  /** Clients whose next command was told to wait. */
  readonly waiting = new Set<Client>();
  /** The one context that every handler gets, pointed at each command in turn. */
  readonly call: { -readonly [Field in keyof NodeCall]: NodeCall[Field] };
  readonly #flush: () => void;
  #flushQueued = false;
  #demotedAt = Number.NEGATIVE_INFINITY;

  constructor({ settings, password, keyspace, standing, node, flush }: FrontendParts) {
    this.keyspace = keyspace;
    this.admission = new Admission(standing, performance.now());
    this.service = new Service({
      password,
      token: undefined,
      maxClients: settings.maxclients,
      maxArguments: MAX_ARGUMENTS,
      maxBulkBytes: settings.protoMaxBulkLen,
      maxInputBytes: settings.clientQueryBufferLimit,
      commands: NODE_COMMANDS.commands,
      describe: () => ({
        mode: this.admission.isSharded ? 'cluster' : 'standalone',
        role: node.isMaster ? 'master' : 'replica',
      }),
    });
    this.plan = new BatchPlan(this.service.batch, NODE_COMMANDS);
    const session = undefined as unknown as Client;
    this.call = { args: this.plan.args, reply: this.service.reply, db: keyspace.databases[0], session, node };
    this.#flush = () => {
      this.#flushQueued = false;
      flush();
    };
  }

  accept(wire: Wire): WireListener {
    return this.service.admit(
      wire,
      () => new Client(this, wire, performance.now() < this.#demotedAt + LATE_ARRIVALS_MS),
    );
  }

  /** Everything logged in one turn of the event loop shares a frame, a write and a round trip. */
  logGrew(): void {
    if (this.#flushQueued) return;
    this.#flushQueued = true;
    setImmediate(this.#flush);
  }

  /** After the present event, since commands must not run in the middle of a change of state. */
  resumeSoon(client: Client): void {
    process.nextTick(() => client.resume());
  }

  resumeWaiting(): void {
    for (const client of this.waiting) this.resumeSoon(client);
    this.waiting.clear();
  }

  /** Connections that were made to the master, and are still waiting to be accepted, must be sent away too. */
  noteDemotion(): void {
    this.#demotedAt = performance.now();
    this.dismissAll();
  }

  dismissAll(): void {
    for (const client of this.service.clients) client.dismiss();
  }
}
