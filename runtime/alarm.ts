// The one timer that a shell keeps for its state machine's next deadline, on the monotonic clock.

export class Alarm {
  readonly #ring: () => void;
  #timer: NodeJS.Timeout | undefined;
  #dueAt = Number.POSITIVE_INFINITY;

  constructor(ring: () => void) {
    this.#ring = ring;
  }

  /** An earlier setting stands: ringing too early costs one idle tick, while moving a timer on every event is slow. */
  ringBy(deadline: number): void {
    if (deadline >= this.#dueAt) return;
    clearTimeout(this.#timer);
    this.#dueAt = deadline;
    // Timers run before sockets are read. Waiting for the reads keeps a stalled process from blaming its peers.
    const afterReads = (): void => {
      setImmediate(() => {
        if (this.#timer !== timer) return;
        this.#dueAt = Number.POSITIVE_INFINITY;
        this.#ring();
      });
    };
    const timer = setTimeout(afterReads, Math.max(0, Math.ceil(deadline - performance.now())));
    this.#timer = timer;
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#dueAt = Number.POSITIVE_INFINITY;
  }
}
