// One client of a node: runs its commands through admission, and keeps its replies in order while they are held.
import { ByteQueue } from '../../protocol/byte-queue.ts';
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import { type Refusal, refusals } from '../../protocol/resp/errors.ts';
import type { Reply } from '../../protocol/resp/reply.ts';
import type { RequestBatch } from '../../protocol/resp/request-batch.ts';
import type { Position } from '../../protocol/topology.ts';
import { Session } from '../../runtime/resp/session.ts';
import type { Wire } from '../../runtime/wire.ts';
import type { Database } from '../engine/database.ts';
import { WAIT } from './admission.ts';
import type { CopyWait } from './copy-waits.ts';
import type { Frontend } from './frontend.ts';
import { type Holder, NO_READ } from './reply-gate.ts';

/** The replies of one batch, which are held and released together. */
interface Hold {
  readonly bytes: number;
  readonly offset: number;
  readonly readAt: number;
  next: Hold | undefined;
}

/** About what a hold itself takes, which for short replies is more than their bytes. */
const HOLD_BYTES = 96;
const SHOW_THE_ROLE = ['role', 'info', 'readonly'];

export class Client extends Session implements Holder {
  db: Database;
  /** It has sent READONLY. */
  readsReplica = false;
  /** The end of its last write in an epoch that is over. */
  earlierWrite: Position | undefined;
  readonly #frontend: Frontend;
  readonly #held = new ByteQueue(16 * 1024);
  #firstHold: Hold | undefined;
  #lastHold: Hold | undefined;
  #holdCount = 0;
  /** The end of the log before its first data command since the last delivery; negative if there was none. */
  #logEndBefore = -1;
  /** It may have dialled while this node was still master, and has not asked since. */
  #expectsMaster: boolean;
  #writtenOffset = 0;
  #blocked = false;

  constructor(frontend: Frontend, wire: Wire, expectsMaster: boolean) {
    super(frontend.service, wire);
    this.#frontend = frontend;
    this.#expectsMaster = expectsMaster;
    this.db = frontend.keyspace.databases[0];
  }

  protected override get heldBytes(): number {
    return this.#held.length + HOLD_BYTES * this.#holdCount;
  }

  protected override get isBlocked(): boolean {
    return this.#blocked;
  }

  /** The end of its last write in this epoch, which may be in the batch that is running. */
  get writtenOffset(): number {
    const { endOffset } = this.#frontend.keyspace.journal;
    return this.#logEndBefore >= 0 && endOffset > this.#logEndBefore ? endOffset : this.#writtenOffset;
  }

  override details(): string {
    const flags = `${this.#blocked ? 'b' : ''}${this.readsReplica ? 'r' : ''}`;
    return `flags=${flags || 'N'} db=${this.db.index}`;
  }

  override reset(): void {
    super.reset();
    this.db = this.#frontend.keyspace.databases[0];
    this.readsReplica = false;
  }

  override closed(): void {
    super.closed();
    this.#frontend.waiting.delete(this);
    this.#frontend.copyWaits.remove(this);
  }

  /** Leaves the running command unanswered, and runs no later one, until `unblock`. */
  block(wait: CopyWait): void {
    this.#blocked = true;
    this.#frontend.copyWaits.add(this, wait);
  }

  unblock(answer: (reply: Reply) => void): void {
    const { reply } = this.service;
    this.#blocked = false;
    this.#frontend.copyWaits.remove(this);
    reply.protocol = this.protocol;
    answer(reply);
    this.deliver();
    this.#frontend.resumeSoon(this);
  }

  epochEnded(end: Position): void {
    if (this.#writtenOffset > 0) this.earlierWrite = { ...end, offset: this.#writtenOffset };
    this.#writtenOffset = 0;
  }

  release(): boolean {
    const { gate } = this.#frontend;
    const held = this.#held;
    let bytes = 0;
    let hold = this.#firstHold;
    for (; hold !== undefined && gate.allows(hold.offset, hold.readAt); hold = hold.next) {
      bytes += hold.bytes;
      this.#holdCount--;
    }
    this.#firstHold = hold;
    if (bytes > 0) {
      this.send(held.block.bytes, held.start, held.start + bytes);
      held.consume(bytes);
      if (this.isPaused) this.#frontend.resumeSoon(this);
      else this.finishIfDone();
    }
    return hold !== undefined;
  }

  abandon(): void {
    this.#firstHold = undefined;
    this.#holdCount = 0;
    this.#held.clear();
    // An answer to a later command would be taken for that of the first one held.
    this.#frontend.copyWaits.remove(this);
    this.dismiss();
  }

  protected run(batch: RequestBatch): number {
    const frontend = this.#frontend;
    const { call, plan, admission, keyspace, gate } = frontend;
    const { journal } = keyspace;
    keyspace.tick();
    call.session = this;
    plan.prepare(this.db.store.records, admission.isSharded);
    for (let index = 0; index < batch.count; index++) {
      const command = plan.commands[index];
      if (this.#expectsMaster) this.#checkExpectation(command);
      if (this.mustYield || this.#blocked) return index;
      if (command.touchesData && this.access !== 'none') {
        let obstacle = admission.check(command, plan.routes[index], this.readsReplica);
        if (admission.logError !== undefined) obstacle ??= this.#checkWritten(index, admission.logError);
        if (obstacle === WAIT || (command.writes && !obstacle && journal.endOffset > gate.writableUntil)) {
          frontend.waiting.add(this);
          return index;
        }
        if (obstacle !== undefined) {
          call.reply.error(obstacle);
          // A Sentinel client asks for the master again only when its connection closes.
          if (obstacle === refusals.noMaster) this.quitting = true;
          continue;
        }
        if (this.#logEndBefore < 0) this.#logEndBefore = journal.endOffset;
        if (command.firstKey === 0) journal.observeAll();
      }
      plan.select(index);
      call.db = this.db;
      this.execute(command, call);
    }
    return batch.count;
  }

  protected override deliver(): void {
    const frontend = this.#frontend;
    const { gate } = frontend;
    const { journal } = frontend.keyspace;
    let offset = -1;
    let readAt = NO_READ;
    if (this.#logEndBefore >= 0 && journal.enabled) {
      offset = journal.takeDependency();
      // A confirmed write shows that this node was still master after the batch arrived, which covers its reads too.
      if (journal.endOffset === this.#logEndBefore) {
        readAt = gate.noteRead();
      } else {
        this.#writtenOffset = journal.endOffset;
        frontend.logGrew();
      }
    }
    this.#logEndBefore = -1;
    if (this.#firstHold === undefined && gate.allows(offset, readAt)) super.deliver();
    else this.#hold(offset, readAt);
  }

  /** A read of what does not fit on the disk would wait until it does, which may be never. */
  #checkWritten(index: number, logError: string): Refusal | undefined {
    const { plan, keyspace, call } = this.#frontend;
    const { isMaster, storage } = call.node;
    const isStuck = isMaster && plan.dependencyOf(index, keyspace.journal) > storage.safeOffset(false);
    return isStuck ? refusals.logFailing(logError) : undefined;
  }

  #checkExpectation({ name, touchesData }: CommandFacts): void {
    if (this.#frontend.call.node.isMaster || SHOW_THE_ROLE.includes(name)) this.#expectsMaster = false;
    else if (touchesData) this.quitting = true;
  }

  #hold(offset: number, readAt: number): void {
    const { output } = this.service.reply;
    if (output.end === 0) return;
    const hold = { bytes: output.end, offset, readAt, next: undefined };
    this.#held.append(output.block, 0, output.end);
    output.clear();
    if (this.#firstHold === undefined) {
      this.#firstHold = hold;
      this.#frontend.gate.add(this);
    } else {
      (this.#lastHold as Hold).next = hold;
    }
    this.#lastHold = hold;
    this.#holdCount++;
  }
}
