// Runs the Raft state machine against the real clock and disk, with one timer and no polling.
import type { Message } from '../raft/messages.ts';
import { Raft } from '../raft/raft.ts';
import { Store, type StoreContent, type StoreHeader } from '../raft/store.ts';

/**
 * A disk can be rolled back in ways that leave no trace, so after any restart the other members get this long to show
 * up before a bare majority is trusted.
 */
const RESTART_UNSURE_MS = 2000;

export interface StateMachine<Command> {
  /** Committed commands in order, once per process. A restart replays them from the snapshot on. */
  applied(commands: readonly Command[]): void;
  /** The result of all that was applied. */
  snapshot(): string;
  /** Takes the place of all that was applied. */
  restored(state: string): void;
  /** A read has become ready. */
  caughtUp(): void;
}

export interface DriverListener {
  send(to: string, message: Message): void;
  /** Ends every step, whether or not it committed anything. */
  stepped(raft: Raft): void;
  /** A member that cannot keep its promises must not go on making them, so the driver has halted. */
  failed(reason: string): void;
}

export class Driver<Command> {
  /** For reading. Events go through `step`. */
  readonly raft: Raft;
  readonly header: StoreHeader;
  readonly #path: string;
  readonly #machine: StateMachine<Command>;
  readonly #store: Store;
  readonly #listener: DriverListener;
  #timer: NodeJS.Timeout | undefined;
  #timerAtMs = Number.POSITIVE_INFINITY;
  #readyTicket = 0;
  #isFlushDue = false;
  #isStopped = false;

  constructor(
    path: string,
    content: StoreContent,
    mayHaveForgotten: boolean,
    machine: StateMachine<Command>,
    listener: DriverListener,
  ) {
    const { header, writes, isCopy } = content;
    const unsureMs = isCopy ? Number.POSITIVE_INFINITY : mayHaveForgotten ? RESTART_UNSURE_MS : 0;
    this.raft = new Raft({ id: header.owner, stored: writes, random: Math.random, unsureMs }, performance.now());
    this.header = header;
    this.#path = path;
    this.#store = new Store(path, content);
    this.#machine = machine;
    this.#listener = listener;
  }

  /** The effects follow in a microtask: late enough to batch this turn's events, and outside the caller's stack. */
  step<Result>(event?: (raft: Raft, nowMs: number) => Result): Result | undefined {
    if (this.#isStopped) return undefined;
    if (!this.#isFlushDue) queueMicrotask(() => this.#flush());
    this.#isFlushDue = true;
    return event?.(this.raft, performance.now());
  }

  get isCopy(): boolean {
    return this.#store.isCopy;
  }

  read(): () => boolean {
    const ticket = this.step((raft) => raft.read());
    return () => ticket !== undefined && this.raft.readyTicket >= ticket;
  }

  stop(): Promise<void> {
    this.#halt();
    return this.#store.close();
  }

  #halt(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  #fail(reason: string): void {
    if (this.#isStopped) return;
    this.#halt();
    this.#listener.failed(reason);
  }

  #flush(): void {
    this.#isFlushDue = false;
    if (this.#isStopped) return;
    if (this.raft.hasDiverged) {
      this.#fail(
        `${this.#path} has committed entries that the leader lacks, so other sentinels were rolled back; see "A restored directory" in docs/quorum.md`,
      );
      return;
    }
    const { messages, write, restored, committed } = this.raft.takeEffects(performance.now());
    // The sync starts first, so that it runs while the messages are encrypted and sent.
    if (write) {
      this.#store.append(write).then(
        () => this.step((raft, nowMs) => raft.persisted(nowMs)),
        (error: Error) => this.#fail(error.message),
      );
    }
    for (const { to, message } of messages) this.#listener.send(to, message);
    this.#setTimer();
    if (restored !== undefined) this.#machine.restored(restored);
    const commands = committed.flatMap((entry) => (entry.type === 'command' ? [JSON.parse(entry.command)] : []));
    if (commands.length > 0) this.#machine.applied(commands);
    if (!this.#isStopped) this.#finishStep();
  }

  #finishStep(): void {
    const { raft } = this;
    // A copy that has caught up is written anew, and is then this sentinel's own.
    const isRedeemed = this.#store.isCopy && !raft.isUnsure;
    if (isRedeemed) this.#store.isCopy = false;
    if (isRedeemed || raft.wantsSnapshot) this.step(() => raft.compact(this.#machine.snapshot()));
    if (raft.readyTicket > this.#readyTicket) this.#machine.caughtUp();
    this.#readyTicket = raft.readyTicket;
    this.#listener.stepped(raft);
  }

  /** A deadline that moved later leaves the timer alone: an early tick does nothing, and sets it again. */
  #setTimer(): void {
    const { deadlineMs } = this.raft;
    if (deadlineMs >= this.#timerAtMs) return;
    clearTimeout(this.#timer);
    this.#timerAtMs = deadlineMs;
    // After a stall, timers run before sockets are read. The immediate lets waiting messages in before the verdict.
    this.#timer = setTimeout(
      () => setImmediate(() => this.#tick()),
      Math.max(1, Math.ceil(deadlineMs - performance.now())),
    );
  }

  #tick(): void {
    this.#timerAtMs = Number.POSITIVE_INFINITY;
    this.step((raft, nowMs) => raft.tick(nowMs));
  }
}
