// Virtual time: runs one event at a time, each on a thread that may be stalled, frozen or dead.
import type { Chance } from '../chance.ts';
import type { Process } from './machine.ts';

/** The order in which a thread that was held up takes what has piled up, as in Node's event loop. */
export const Phase = { timer: 0, io: 1, immediate: 2 } as const;

export interface Event {
  at: number;
  order: number;
  readonly phase: number;
  /** None for the network, disks and the run's own script. */
  readonly thread: Thread | undefined;
  /** Undefined once cancelled. */
  run: (() => void) | undefined;
}

export class Thread {
  readonly process: Process;
  /** Ahead of the scheduler while the thread spends time inside an event. */
  time = 0;
  backlog: Event[] = [];
  readonly ticks: (() => void)[] = [];

  constructor(process: Process) {
    this.process = process;
  }
}

/** What the stand-ins for Node's modules act on. */
export const running = {} as { thread: Thread };

/** A thread that is less than this ahead is not held up. */
const SLACK_MS = 0.25;

const settled = Promise.resolve();

const isBefore = (left: Event, right: Event): boolean =>
  left.at < right.at || (left.at === right.at && left.order < right.order);

export class Scheduler {
  now = 0;
  eventCount = 0;
  readonly chance: Chance;
  /** Ends the run. */
  failure: Error | undefined;
  afterStep: (thread: Thread) => void = () => {};
  readonly #heap: Event[] = [];
  readonly #watchers = new Set<() => void>();
  #order = 0;

  constructor(chance: Chance) {
    this.chance = chance;
  }

  at(time: number, run: () => void, thread?: Thread, phase: number = Phase.io): Event {
    const event = { at: time, order: 0, phase, thread, run };
    this.#push(event);
    return event;
  }

  sleep(durationMs: number): Promise<void> {
    return new Promise((resolve) => this.at(this.now + durationMs, resolve));
  }

  /** Resolves before the event after the one that makes it true, or with false at the limit. */
  watch(isTrue: () => boolean, limitMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const finish = (outcome: boolean): void => {
        this.#watchers.delete(watcher);
        resolve(outcome);
      };
      const watcher = (): unknown => isTrue() && finish(true);
      this.#watchers.add(watcher);
      this.at(this.now + limitMs, () => finish(false));
    });
  }

  /** Call when the thread may have become able to run. */
  wake(thread: Thread): void {
    for (const event of thread.backlog.splice(0).sort((left, right) => left.phase - right.phase)) {
      event.at = Math.max(this.now, thread.time);
      this.#push(event);
    }
  }

  /** Runs until the script has ended or something has failed. Promises settle between events, as they do in Node. */
  run(script: Promise<void>): Promise<void> {
    let isOver = false;
    script.then(
      () => {
        isOver = true;
      },
      (error) => this.fail(error),
    );
    return new Promise((resolve) => {
      let thread: Thread | undefined;
      const afterPromises = (): void => process.nextTick(step);
      const step = (): void => {
        if (thread?.ticks.length) {
          this.#runOn(thread, undefined);
        } else {
          if (thread) this.#guard(() => this.afterStep(thread as Thread));
          if (isOver || this.failure) {
            resolve();
            return;
          }
          const watcherCount = this.#watchers.size;
          for (const watcher of this.#watchers) this.#guard(watcher);
          thread = this.#watchers.size < watcherCount ? undefined : this.#runNext();
        }
        settled.then(afterPromises);
      };
      step();
    });
  }

  fail(error: Error): void {
    this.failure ??= error;
  }

  #runNext(): Thread | undefined {
    for (;;) {
      const event = this.#pop();
      const { thread, run } = event;
      this.now = Math.max(this.now, event.at);
      if (!run || thread?.process.isAlive === false) continue;
      if (thread && (thread.process.isFrozen || thread.time > this.now + SLACK_MS)) {
        if (thread.backlog.push(event) === 1 && !thread.process.isFrozen)
          this.at(thread.time - SLACK_MS, () => this.wake(thread));
        continue;
      }
      this.eventCount++;
      if (thread) this.#runOn(thread, run);
      else this.#guard(run);
      return thread;
    }
  }

  #runOn(thread: Thread, run: (() => void) | undefined): void {
    running.thread = thread;
    thread.time = Math.max(thread.time, this.now);
    try {
      run?.();
      while (thread.ticks.length > 0) thread.ticks.shift()?.();
    } catch (error) {
      thread.ticks.length = 0;
      thread.process.threw(error as Error);
    }
  }

  #guard(run: () => void): void {
    try {
      run();
    } catch (error) {
      this.fail(error as Error);
    }
  }

  #push(event: Event): void {
    const heap = this.#heap;
    event.order = ++this.#order;
    let place = heap.length;
    for (; place > 0 && isBefore(event, heap[(place - 1) >> 1]); place = (place - 1) >> 1)
      heap[place] = heap[(place - 1) >> 1];
    heap[place] = event;
  }

  #pop(): Event {
    const heap = this.#heap;
    const first = heap[0];
    const last = heap.pop() as Event;
    let place = 0;
    for (let child = 1; child < heap.length; place = child, child = 2 * child + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1], heap[child])) child++;
      if (!isBefore(heap[child], last)) break;
      heap[place] = heap[child];
    }
    if (heap.length > 0) heap[place] = last;
    return first;
  }
}
