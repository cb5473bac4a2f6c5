// Runs the commands of one batch. Transactions, scripts and retries each have their own, so that they can run in the
// middle of a client's batch.
import { EMPTY_BLOCK, type Span } from '../../protocol/bytes.ts';
import { type CommandFacts, refusing } from '../../protocol/commands/command-set.ts';
import { type Refusal, refusals } from '../../protocol/resp/errors.ts';
import { Reply } from '../../protocol/resp/reply.ts';
import { MAX_BATCH_COMMANDS, ParseProgress, RequestBatch } from '../../protocol/resp/request-batch.ts';
import type { NodeCall, Origin } from '../commands/call.ts';
import { NODE_COMMANDS } from '../commands/node-commands.ts';
import { BatchPlan } from './batch-plan.ts';
import type { Client } from './client.ts';
import type { Frontend } from './frontend.ts';

/** For commands that were within the limits when they came. */
const NO_LIMITS = { commands: MAX_BATCH_COMMANDS, arguments: 2 ** 31, bulkBytes: 2 ** 31, verdict: '' };
/** Stored requests are whole, so parsing never changes it. */
const NO_PROGRESS = new ParseProgress();

const TOO_BIG = refusing<NodeCall>(refusals.changeTooBig);

export class Dispatcher {
  readonly batch: RequestBatch;
  readonly plan: BatchPlan;
  /** The one context that every handler gets, pointed at each command in turn. */
  readonly call: { -readonly [Field in keyof NodeCall]: NodeCall[Field] };
  readonly #frontend: Frontend;
  readonly #execute = (index: number): unknown => this.execute(index);

  constructor(frontend: Frontend, origin: Origin, reply = new Reply(), batch = new RequestBatch()) {
    const { node, keyspace } = frontend;
    const session = undefined as unknown as Client;
    this.#frontend = frontend;
    this.batch = batch;
    this.plan = new BatchPlan(batch, NODE_COMMANDS);
    this.call = { args: this.plan.args, reply, db: keyspace.databases[0], session, node, origin };
  }

  /** Call when `batch` has been filled. */
  prepare(client: Client): void {
    this.call.session = client;
    this.plan.prepare(client.db.store, this.#frontend.admission.isSharded);
  }

  /** Prepares each of some stored requests in turn, and visits its index in the plan. */
  forEach(client: Client, { block, start, end }: Span, visit: (index: number) => void): void {
    const { batch } = this;
    for (let at = start; at < end; at = batch.inputOffset[batch.count]) {
      batch.parse(block, at, end, NO_LIMITS, NO_PROGRESS);
      this.prepare(client);
      for (let index = 0; index < batch.count; index++) visit(index);
    }
    // Or a large transaction would keep its memory until the next one.
    batch.block = EMPTY_BLOCK;
  }

  executeAll(client: Client, requests: Span): void {
    this.forEach(client, requests, this.#execute);
  }

  /** Runs a command that has been admitted. Returns the error that it answered with, if any. */
  execute(index: number): Refusal | undefined {
    const { call, plan } = this;
    const { session } = call;
    const frontend = this.#frontend;
    const command = plan.commands[index];
    if (command.touchesData && !command.hasKeys) frontend.keyspace.journal.observeAll();
    plan.select(index);
    call.db = session.db;
    frontend.meter.starting(command, call);
    const replyStart = call.reply.output.end;
    const refusal = session.execute(
      call.origin !== 'client' && this.#overfillsFrame(command) ? TOO_BIG : command,
      call,
    );
    const { inputOffset } = this.batch;
    const requestBytes = inputOffset[index + 1] - inputOffset[index];
    frontend.meter.finished(command, call, refusal, requestBytes, call.reply.output.end - replyStart);
    if (session.isTracking) frontend.tracking.ran(command, call);
    return refusal;
  }

  /** A client's own commands wait for the next frame instead. */
  #overfillsFrame({ writes }: CommandFacts): boolean {
    return writes && !this.#frontend.keyspace.journal.hasRoom(this.call.args.requestBytes);
  }
}
