// One client of a node: runs the commands that the rules admit, and keeps its replies in order while they are held.
import { formatAddress } from '../../protocol/address.ts';
import { ByteQueue } from '../../protocol/byte-queue.ts';
import type { Span } from '../../protocol/bytes.ts';
import type { Command, CommandFacts } from '../../protocol/commands/command-set.ts';
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import type { Reply } from '../../protocol/resp/reply.ts';
import type { RequestBatch } from '../../protocol/resp/request-batch.ts';
import type { Position } from '../../protocol/topology.ts';
import { type ClientDetails, Session } from '../../runtime/resp/session.ts';
import type { Wire } from '../../runtime/wire.ts';
import type { NodeCall } from '../commands/call.ts';
import type { Database } from '../engine/database.ts';
import { WAIT } from './admission.ts';
import { detailsOf } from './client-details.ts';
import type { Frontend } from './frontend.ts';
import { HeldReplies } from './held-replies.ts';
import { type Holder, NO_READ } from './reply-gate.ts';
import { isQueued, type Transaction } from './transaction.ts';

/** What a blocked client waits for. */
export interface Blocker {
  /** The answer if the wait is cut short. */
  giveUp(reply: Reply): void;
  /** That answer says what keys hold, so it is a read. */
  readonly showsData?: boolean;
  end(): void;
}

const SHOW_THE_ROLE = ['role', 'info', 'readonly'];
/** These send the client elsewhere, so they reach it as they are even from EXEC. */
const REDIRECTION = /^(?:MOVED|CROSSSLOT|CLUSTERDOWN|TRYAGAIN) /;

export class Client extends Session implements Holder {
  db: Database;
  /** It has sent READONLY. */
  readsReplica = false;
  /** The end of its last write in an epoch that is over. */
  earlierWrite: Position | undefined;
  transaction: Transaction | undefined;
  isTracking = false;
  /** Its commands do not count as uses of their keys. */
  isUntouching = false;
  /** It has sent CLIENT NO-EVICT ON. */
  isUnevictable = false;
  /** How many of its next commands go unanswered; infinite after CLIENT REPLY OFF. */
  mutedCount = 0;
  lastCommand: CommandFacts | undefined;
  /** When its last batch ran, in Unix milliseconds. */
  activeAt = Date.now();
  readonly #frontend: Frontend;
  readonly #held = new HeldReplies();
  /** What it gets apart from the replies to its running batch. */
  readonly #pushes = new ByteQueue(16 * 1024);
  #pushesShow: 'nothing' | 'log' | 'data' = 'nothing';
  /** The end of the log before its first data command since the last delivery; negative if there was none. */
  #logEndBefore = -1;
  /** It may have dialled while this node was still master, and has not asked since. */
  #expectsMaster: boolean;
  #writtenOffset = 0;
  #blocker: Blocker | undefined;
  /** The command that it is blocked in came under CLIENT REPLY OFF or SKIP. */
  #isBlockedMute = false;
  #isSubscriber = false;
  #hasEnded = false;

  constructor(frontend: Frontend, wire: Wire, expectsMaster: boolean) {
    super(frontend.service, wire);
    this.#frontend = frontend;
    this.#expectsMaster = expectsMaster;
    this.db = frontend.keyspace.databases[0];
    this.setSubscriber(false);
  }

  override get heldBytes(): number {
    return this.#held.usedBytes + this.#pushes.length;
  }

  override get isBlocked(): boolean {
    return this.#blocker !== undefined;
  }

  override get isSubscribed(): boolean {
    return this.#isSubscriber && this.protocol === 2;
  }

  get isSubscriber(): boolean {
    return this.#isSubscriber;
  }

  get isLeaving(): boolean {
    return this.quitting || this.#hasEnded || !this.wire.isOpen;
  }

  /** One that only watched keys counts, since its answer says whether they changed. */
  get isInDataTransaction(): boolean {
    if (this.transaction === undefined) return false;
    return this.transaction.touchesData || this.#frontend.watches.has(this);
  }

  /** The end of its last write in this epoch, which may be in the batch that is running. */
  get writtenOffset(): number {
    const { endOffset } = this.#frontend.keyspace.journal;
    return this.#logEndBefore >= 0 && endOffset > this.#logEndBefore ? endOffset : this.#writtenOffset;
  }

  /** This also chooses its class of `client-output-buffer-limit`. */
  setSubscriber(isSubscriber: boolean): void {
    const { settings, logger } = this.#frontend.node;
    const kind = isSubscriber ? 'pubsub' : 'normal';
    this.#isSubscriber = isSubscriber;
    this.limitOutput(settings.clientOutputBufferLimit[kind], (how) => {
      const { remoteAddress: host = '', remotePort: port = 0 } = this.wire.socket;
      const client = formatAddress({ host, port });
      logger.warn({ client }, `closed a client with ${how} (client-output-buffer-limit ${kind})`);
    });
  }

  override details(): ClientDetails {
    return detailsOf(this, this.#frontend);
  }

  override reset(): void {
    super.reset();
    this.db = this.#frontend.keyspace.databases[0];
    this.readsReplica = false;
    this.isUntouching = false;
    this.isUnevictable = false;
    this.mutedCount = 0;
    this.transaction = undefined;
    this.#frontend.forget(this);
  }

  override ended(): void {
    this.#hasEnded = true;
    super.ended();
  }

  override closed(): void {
    super.closed();
    this.#endBlock();
    this.#frontend.waiting.delete(this);
    this.#frontend.forget(this);
  }

  endTransaction(): void {
    this.transaction = undefined;
    this.#frontend.watches.forget(this);
  }

  /** Leaves the running command unanswered, and runs no later one, until `unblock` or `interrupt`. */
  block(blocker: Blocker): void {
    this.#blocker = blocker;
    this.#isBlockedMute = this.mutedCount > 0;
    this.#frontend.blocked.add(this);
  }

  /** With the answer of its command, which has run again. */
  unblock(answer: Span, hasWritten: boolean): void {
    if (hasWritten) this.#writtenOffset = this.#frontend.keyspace.journal.endOffset;
    this.#resumeAfter(answer, hasWritten ? 'log' : 'data');
  }

  /** Ends its wait as a timeout would, or with this error. */
  interrupt(given?: Refusal): void {
    const blocker = this.#blocker;
    if (!blocker) return;
    const refusal = given ?? (blocker.showsData ? this.#frontend.rules.judgeRead([]) : undefined);
    const reply = this.#frontend.spareReply(this.protocol);
    if (refusal) reply.error(refusal);
    else blocker.giveUp(reply);
    this.#resumeAfter(reply.output, blocker.showsData && !refusal ? 'data' : 'nothing');
  }

  /**
   * Sends RESP that is no reply to its running command, after that reply. What tells of the log waits until all the log
   * is safe, and what tells of data waits for a lease too.
   */
  push({ block, start, end }: Span, shows: 'nothing' | 'log' | 'data'): void {
    if (this.#pushes.length === 0) this.#frontend.flushSoon(this);
    this.#pushes.append(block, start, end);
    if (shows === 'data' || this.#pushesShow === 'nothing') this.#pushesShow = shows;
  }

  /** Call between commands, and not in the middle of its own batch. */
  flushPushes(): void {
    if (this.#pushes.length === 0) return;
    const { keyspace, gate } = this.#frontend;
    const shows = keyspace.journal.enabled ? this.#pushesShow : 'nothing';
    this.#pushesShow = 'nothing';
    const offset = shows === 'nothing' ? -1 : keyspace.journal.endOffset;
    this.#sendOrHold(this.#pushes, offset, shows === 'data' ? gate.noteRead() : NO_READ);
    this.finishIfDone();
  }

  epochEnded(end: Position): void {
    if (this.#writtenOffset > 0) this.earlierWrite = { ...end, offset: this.#writtenOffset };
    this.#writtenOffset = 0;
  }

  release(): boolean {
    const { bytes } = this.#held;
    const count = this.#held.release(this.#frontend.gate);
    if (count > 0) {
      this.send(bytes.block.bytes, bytes.start, bytes.start + count);
      bytes.consume(count);
      if (this.isPaused) this.#frontend.resumeSoon(this);
      else this.finishIfDone();
    }
    return !this.#held.isEmpty;
  }

  abandon(): void {
    this.#held.clear();
    // An answer to a later command would be taken for that of the first one held.
    this.#pushes.clear();
    this.#endBlock();
    this.dismiss();
  }

  protected run(batch: RequestBatch): number {
    const frontend = this.#frontend;
    const { dispatcher, keyspace } = frontend;
    const outer = frontend.running;
    if (outer === undefined) keyspace.tick();
    frontend.running = this;
    keyspace.isTouching = !this.isUntouching;
    this.activeAt = keyspace.now;
    dispatcher.prepare(this);
    frontend.meter.batchStarting();
    let index = 0;
    while (index < batch.count && this.#runNext(index)) index++;
    frontend.meter.batchFinished();
    frontend.running = outer;
    if (outer !== undefined) keyspace.isTouching = !outer.isUntouching;
    return index;
  }

  protected override deliver(): void {
    const frontend = this.#frontend;
    const { journal } = frontend.keyspace;
    let offset = -1;
    let readAt = NO_READ;
    if (this.#logEndBefore >= 0 && journal.enabled) {
      // In the middle of another client's script, that client still needs what has been observed.
      offset = frontend.busy === undefined ? journal.takeDependency() : journal.endOffset;
      // A confirmed write shows that this node was still master after the batch arrived, which covers its reads too.
      if (journal.endOffset === this.#logEndBefore) {
        readAt = frontend.gate.noteRead();
      } else {
        this.#writtenOffset = journal.endOffset;
        frontend.logGrew();
      }
    }
    this.#logEndBefore = -1;
    this.#sendOrHold(this.service.reply.output, offset, readAt);
  }

  /** False if the command must wait. */
  #runNext(index: number): boolean {
    const frontend = this.#frontend;
    const { dispatcher } = frontend;
    const { plan, call } = dispatcher;
    const command = plan.commands[index];
    if (this.#expectsMaster) this.#checkExpectation(command);
    if (this.mustYield || this.#blocker !== undefined) return false;
    const verdict = frontend.rules.judge(this, index);
    if (verdict === WAIT) {
      frontend.waiting.add(this);
      return false;
    }
    if (this.#pushes.length > 0) this.#deliverPushes();
    const replyStart = call.reply.output.end;
    this.lastCommand = command;
    if (verdict !== undefined) {
      this.#refuse(command, verdict);
    } else if (this.transaction !== undefined && isQueued(command)) {
      plan.select(index);
      this.transaction.queue(command, plan.args, plan.routes[index]);
      call.reply.status('QUEUED');
    } else {
      if (this.#logEndBefore < 0 && (command.touchesData || this.isInDataTransaction))
        this.#logEndBefore = frontend.keyspace.journal.endOffset;
      dispatcher.execute(index);
      // Its socket may linger, and it must not count as a subscriber meanwhile.
      if (this.quitting) frontend.forget(this);
      if (frontend.isUnsettled) frontend.serveWoken();
    }
    if (this.mutedCount > 0) {
      this.mutedCount--;
      call.reply.output.end = replyStart;
    }
    return true;
  }

  #deliverPushes(): void {
    this.deliver();
    this.flushPushes();
  }

  #refuse(command: Command<NodeCall>, refusal: Refusal): void {
    const meant = command.fault ? command.fault.meant : command;
    let answer = refusal;
    if (this.transaction) this.transaction.isSpoilt = true;
    if (meant?.name === 'exec' && refusal !== refusals.noAuth) {
      this.endTransaction();
      if (!REDIRECTION.test(refusal.message))
        answer = new Refusal(`EXECABORT Transaction discarded because of: ${refusal.message.replace(/^ERR /, '')}`);
    }
    this.service.reply.error(answer);
    this.#frontend.meter.rejected(meant, answer);
    if (this.isTracking) this.#frontend.tracking.commandEnded(this);
    // A Sentinel client asks for the master again only when its connection closes.
    if (refusal === refusals.noMaster) this.quitting = true;
  }

  #checkExpectation({ name, touchesData }: CommandFacts): void {
    if (this.#frontend.node.isMaster || SHOW_THE_ROLE.includes(name)) this.#expectsMaster = false;
    else if (touchesData) this.quitting = true;
  }

  #endBlock(): void {
    this.#blocker?.end();
    this.#blocker = undefined;
    this.#frontend.blocked.delete(this);
  }

  #resumeAfter(answer: Span, shows: 'nothing' | 'log' | 'data'): void {
    this.#endBlock();
    if (!this.#isBlockedMute) this.push(answer, shows);
    this.#frontend.resumeSoon(this);
  }

  /** Empties the queue. */
  #sendOrHold(output: ByteQueue, offset: number, readAt: number): void {
    if (output.end === 0) return;
    const { gate } = this.#frontend;
    const held = this.#held;
    if (held.isEmpty && gate.allows(offset, readAt)) {
      this.send(output.block.bytes, 0, output.end);
    } else {
      if (held.isEmpty) gate.add(this);
      held.add(output, offset, readAt);
    }
    output.clear();
  }
}
