// Stops reading a client whose commands are waiting, so that TCP holds its input and the server's memory does not.
import type { Wire } from '../wire.ts';

const PATIENCE_MS = 500;

/**
 * Many clients write a whole pipeline before they read, and would deadlock if they were never read again. So the
 * brake comes off for as long as a client takes none of the replies that were sent to it.
 */
export class ReadBrake {
  readonly #wire: Wire;
  #timer: NodeJS.Timeout | undefined;
  /** The wire's `drainedBytes` when the client was last found not to be reading. */
  #stuckAt = -1;

  constructor(wire: Wire) {
    this.#wire = wire;
  }

  apply(): void {
    const wire = this.#wire;
    const { drainedBytes, backlogBytes } = wire;
    if (backlogBytes > 0 && drainedBytes === this.#stuckAt) return;
    wire.setReading(false);
    if (backlogBytes === 0) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      if (wire.drainedBytes !== drainedBytes) {
        this.apply();
        return;
      }
      this.#stuckAt = drainedBytes;
      wire.setReading(true);
    }, PATIENCE_MS);
  }

  release(): void {
    this.#wire.setReading(true);
    if (this.#timer === undefined) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
