// A link that is dialled again whenever it closes.
import type { Address } from '../protocol/address.ts';
import { Link, type LinkListener } from './link.ts';

const FIRST_DELAY_MS = 10;
const LONGEST_DELAY_MS = 250;
/** A link that lasted this long was no quick failure, so the delay starts again from its shortest. */
const STEADY_MS = 1000;

export class KeptLink<Incoming, Outgoing> {
  link: Link<Incoming, Outgoing>;
  readonly #dial: () => Link<Incoming, Outgoing>;
  #delayMs = FIRST_DELAY_MS;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(address: Address, secret: string | undefined, listener: LinkListener<Incoming>) {
    this.#dial = () => {
      const dialledAt = performance.now();
      return new Link(address, secret, {
        ...listener,
        closed: (end) => {
          if (this.#stopped) return;
          if (performance.now() - dialledAt > STEADY_MS) this.#delayMs = FIRST_DELAY_MS;
          this.#redialLater();
          listener.closed(end);
        },
      });
    };
    this.link = this.#dial();
  }

  /** The listener hears nothing more. */
  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
    this.link.close('no longer needed');
  }

  #redialLater(): void {
    this.#timer = setTimeout(() => {
      this.link = this.#dial();
    }, this.#delayMs);
    this.#delayMs = Math.min(2 * this.#delayMs, LONGEST_DELAY_MS);
  }
}
