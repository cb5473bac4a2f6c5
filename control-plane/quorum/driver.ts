// Runs the Raft state machine against the real clock and disk, with one timer and no polling.
import type { Message } from '../raft/messages.ts';
import { Raft } from '../raft/raft.ts';
import type { Entry } from '../raft/records.ts';
import { Store, type StoreContent } from '../raft/store.ts';

export interface DriverListener {
  send(to: string, message: Message): void;
  /** Ends every step, whether or not it committed anything. */
  stepped(committed: readonly Entry[]): void;
  failed(error: Error): void;
}

export class Driver {
  /** For reading. Events go through `step`. */
  readonly raft: Raft;
  readonly #store: Store;
  readonly #listener: DriverListener;
  #timer: NodeJS.Timeout | undefined;
  #timerAtMs = Number.POSITIVE_INFINITY;
  #isFlushDue = false;
  #isStopped = false;

  constructor(path: string, { header, writes, intactBytes }: StoreContent, listener: DriverListener) {
    this.raft = new Raft({ id: header.owner, stored: writes, random: Math.random }, performance.now());
    this.#store = new Store(path, intactBytes);
    this.#listener = listener;
  }

  /** The effects follow in a microtask: late enough to batch this turn's events, and outside the caller's stack. */
  step(event?: (raft: Raft, nowMs: number) => void): void {
    if (this.#isStopped) return;
    event?.(this.raft, performance.now());
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    queueMicrotask(() => this.#flush());
  }

  stop(): Promise<void> {
    this.#halt();
    return this.#store.close();
  }

  #halt(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  #flush(): void {
    this.#isFlushDue = false;
    if (this.#isStopped) return;
    const { messages, write, committed } = this.raft.takeEffects(performance.now());
    // The sync starts first, so that it runs while the messages are encrypted and sent.
    if (write) {
      this.#store.append(write).then(
        () => this.step((raft, nowMs) => raft.persisted(nowMs)),
        (error: Error) => {
          this.#halt();
          this.#listener.failed(error);
        },
      );
    }
    for (const { to, message } of messages) this.#listener.send(to, message);
    this.#setTimer();
    this.#listener.stepped(committed);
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
