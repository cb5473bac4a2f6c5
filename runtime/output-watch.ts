// Holds one connection to its class of `client-output-buffer-limit`.
import type { OutputLimit } from '../protocol/options.ts';

export class OutputWatch {
  readonly #limit: OutputLimit;
  readonly #unsentBytes: () => number;
  readonly #exceeded: (how: string) => void;
  #softTimer: NodeJS.Timeout | undefined;

  constructor(limit: OutputLimit, unsentBytes: () => number, exceeded: (how: string) => void) {
    this.#limit = limit;
    this.#unsentBytes = unsentBytes;
    this.#exceeded = exceeded;
  }

  /** Call before each write, so that bytes past the limit are never copied. False if the connection must close. */
  admits(moreBytes: number): boolean {
    const { hardBytes, softBytes, softSeconds } = this.#limit;
    const before = this.#unsentBytes();
    if (hardBytes > 0 && before + moreBytes > hardBytes) {
      this.stop();
      this.#exceeded(`over ${hardBytes} bytes unsent`);
      return false;
    }
    // Only a write adds bytes, so any dip below the soft limit still shows at the next write, or when the time is up.
    if (before <= softBytes) this.stop();
    if (softBytes > 0 && before + moreBytes > softBytes)
      this.#softTimer ??= setTimeout(() => this.#timeIsUp(), 1000 * softSeconds);
    return true;
  }

  stop(): void {
    if (this.#softTimer === undefined) return;
    clearTimeout(this.#softTimer);
    this.#softTimer = undefined;
  }

  #timeIsUp(): void {
    const { softBytes, softSeconds } = this.#limit;
    this.#softTimer = undefined;
    if (this.#unsentBytes() > softBytes) this.#exceeded(`over ${softBytes} bytes unsent for ${softSeconds} s`);
  }
}
