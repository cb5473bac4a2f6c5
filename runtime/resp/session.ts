// One RESP connection: turns its bytes into batches of commands, and keeps the input that cannot run yet.
import { ByteQueue } from '../../protocol/byte-queue.ts';
import type { Block } from '../../protocol/bytes.ts';
import type { Call, Command } from '../../protocol/commands/command-set.ts';
import type { OutputLimit } from '../../protocol/options.ts';
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import { ParseProgress, type RequestBatch } from '../../protocol/resp/request-batch.ts';
import { OutputWatch } from '../output-watch.ts';
import type { Wire, WireListener } from '../wire.ts';
import { ReadBrake } from './read-brake.ts';
import type { Access, Service } from './service.ts';

/** Replies are sent on before they grow past this, so the shared buffer stays in the processor's cache. */
const DELIVER_BYTES = 256 * 1024;
/** With this much unsent, whether held or unread, a client's commands wait. */
const UNSENT_BYTES = 8 << 20;
/** A client whose commands wait is read no further than this. */
const READ_AHEAD_BYTES = 256 * 1024;

/** By their names in CLIENT LIST. */
export interface ClientDetails {
  readonly flags: string;
  readonly [field: string]: string | number;
}

export abstract class Session implements WireListener {
  readonly id: number;
  readonly wire: Wire;
  readonly service: Service;
  readonly connectedAt = performance.now();
  protocol: 2 | 3 = 2;
  access: Access;
  name = '';
  libraryName = '';
  libraryVersion = '';
  /** No further command runs, and the connection closes once its replies are out. */
  quitting = false;
  readonly #input = new ByteQueue(16 * 1024);
  readonly #progress = new ParseProgress();
  #outputWatch: OutputWatch | undefined;
  #brake: ReadBrake | undefined;
  #paused = false;
  #inputEnded = false;

  constructor(service: Service, wire: Wire) {
    this.id = ++service.connectionCount;
    this.service = service;
    this.wire = wire;
    this.access = service.initialAccess;
  }

  /**
   * Runs commands from the start of the batch, and returns how many. Stopping short gives up the turn; stopping at
   * none pauses the connection until `resume`.
   */
  protected abstract run(batch: RequestBatch): number;

  /** Without one, a client that does not read is only made to wait. */
  protected limitOutput(limit: OutputLimit, exceeded: (how: string) => void): void {
    const close = (how: string): void => {
      this.service.outputOverflowCount++;
      exceeded(how);
      this.quitting = true;
      this.wire.destroy();
    };
    const isLimited = limit.hardBytes + limit.softBytes > 0;
    this.#outputWatch?.stop();
    this.#outputWatch = isLimited ? new OutputWatch(limit, () => this.wire.backlogBytes, close) : undefined;
  }

  /** Replies that have been made and must not be sent yet. */
  get heldBytes(): number {
    return 0;
  }

  /** It waits inside a command, for as long as it chose to. Such a client is let go when its input ends. */
  get isBlocked(): boolean {
    return false;
  }

  get inputBytes(): number {
    return this.#input.length;
  }

  /** RESP2 subscribers may only manage subscriptions, and get PING's reply in another form. */
  get isSubscribed(): boolean {
    return false;
  }

  /** The fields that this kind of connection adds to CLIENT LIST. */
  details(): ClientDetails {
    return { flags: 'N' };
  }

  reset(): void {
    this.protocol = 2;
    this.name = '';
    this.access = this.service.initialAccess;
  }

  /** Runs nothing more, and closes once the replies so far are out. */
  dismiss(): void {
    this.quitting = true;
    this.#settle();
  }

  received(block: Block, length: number): void {
    this.service.receivedBytes += length;
    if (this.quitting) return;
    const input = this.#input;
    if (input.length === 0) {
      const stop = this.#serve(block, 0, length);
      if (stop < length && !this.quitting) input.append(block, stop, length);
    } else if (input.length + length > this.service.maxInputBytesFor(this.access)) {
      input.clear();
      this.service.inputOverflowCount++;
      this.#abandon('unprocessed input exceeds client-query-buffer-limit');
      this.deliver();
      // It may never read what it was sent, so that is not waited for.
      if (this.wire.backlogBytes > 0) this.wire.finish();
    } else {
      input.append(block, 0, length);
      if (!this.#paused) this.resume();
    }
    this.#settle();
  }

  /** Tries the input that was kept. Never call it from inside a command. */
  resume(): void {
    const input = this.#input;
    this.#paused = false;
    if (input.length > 0 && this.wire.isOpen)
      input.consume(this.#serve(input.block, input.start, input.end) - input.start);
    this.#settle();
  }

  ended(): void {
    this.#inputEnded = true;
    this.finishIfDone();
  }

  drained(): void {
    if (this.#paused) this.resume();
    else this.finishIfDone();
  }

  closed(): void {
    this.service.clients.delete(this);
    this.#outputWatch?.stop();
    this.#brake?.release();
  }

  protected get isPaused(): boolean {
    return this.#paused;
  }

  /** Whether `run` must stop before its next command. */
  protected get mustYield(): boolean {
    return this.quitting || this.service.reply.output.end >= DELIVER_BYTES;
  }

  /** Sends the replies that `run` has written. */
  protected deliver(): void {
    const { output } = this.service.reply;
    if (output.end > 0) this.send(output.block.bytes, 0, output.end);
    output.clear();
  }

  protected send(bytes: Buffer, start: number, end: number): void {
    const { wire } = this;
    this.service.sentBytes += end - start;
    if (wire.isOpen && this.#outputWatch?.admits(end - start) !== false) wire.write(bytes, start, end);
  }

  protected finishIfDone(): void {
    const noMoreCommands = this.quitting || (this.#inputEnded && (!this.#paused || this.isBlocked));
    if (noMoreCommands && this.heldBytes === 0 && this.wire.backlogBytes === 0) this.wire.finish();
  }

  /** Returns the error that it answered with, if any. */
  execute<Context extends Call>(command: Command<Context>, context: Context): Refusal | undefined {
    const { reply } = context;
    const replyStart = reply.output.end;
    this.service.commandCount++;
    try {
      if (this.access === 'none' && command.needsAuth) throw refusals.noAuth;
      command.handler(context);
      return undefined;
    } catch (thrown) {
      if (!(thrown instanceof Refusal)) throw thrown;
      reply.output.end = replyStart;
      reply.error(thrown);
      return thrown;
    }
  }

  /** A blocked client is still read, since its leaving would otherwise go unnoticed. */
  #settle(): void {
    if (this.#paused && this.#input.length >= READ_AHEAD_BYTES && !this.quitting && !this.isBlocked) {
      this.#brake ??= new ReadBrake(this.wire);
      this.#brake.apply();
    } else {
      this.#brake?.release();
    }
    this.finishIfDone();
  }

  #abandon(reason: string): void {
    this.service.reply.error(refusals.protocol(reason));
    this.quitting = true;
  }

  /** Returns where the input that has not run starts. */
  #serve(block: Block, start: number, end: number): number {
    const { service } = this;
    const { batch, reply } = service;
    reply.protocol = this.protocol;
    let at = start;
    while (at < end && !this.quitting) {
      if (this.mustYield) this.deliver();
      batch.parse(block, at, end, service.limitsFor(this.access), this.#progress);
      const congested = this.wire.backlogBytes + this.heldBytes >= UNSENT_BYTES;
      const ran = congested || batch.count === 0 ? 0 : this.run(batch);
      at = batch.inputOffset[ran];
      if (batch.error !== undefined && ran === batch.count && !this.quitting && !this.isBlocked)
        this.#abandon(batch.error);
      if (ran > 0) continue;
      this.#paused = batch.count > 0;
      break;
    }
    this.deliver();
    return at;
  }
}
