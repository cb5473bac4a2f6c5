// Closes a relay link that has gone silent. After a partition, TCP alone can take minutes to try it again.
import { NO_BYTES } from '../../protocol/bytes.ts';
import { Alarm } from '../../runtime/alarm.ts';
import { FIRST_BINARY_KIND, type Link } from '../../runtime/link.ts';

/** The receiver sends it back. */
export const ECHO_FRAME = FIRST_BINARY_KIND + 1;

type WatchedLink = Pick<Link<unknown, never>, 'close' | 'sendBinary' | 'wire'>;

export class EchoWatch {
  readonly #link: WatchedLink;
  readonly #patienceMs: number;
  readonly #alarm = new Alarm(() => this.#check());
  #state: 'idle' | 'asked' | 'answered' = 'idle';
  /** Something was sent after the last question. */
  #isBehind = false;
  #drainedBytes = 0;

  constructor(link: WatchedLink, patienceMs: number) {
    this.#link = link;
    this.#patienceMs = patienceMs;
  }

  sent(): void {
    this.#isBehind = this.#state !== 'idle';
    if (this.#isBehind) return;
    this.#state = 'asked';
    this.#link.sendBinary(ECHO_FRAME, NO_BYTES);
    this.#wait();
  }

  answered(): void {
    if (this.#state === 'asked') this.#state = 'answered';
  }

  stop(): void {
    this.#alarm.cancel();
  }

  #wait(): void {
    this.#drainedBytes = this.#link.wire.drainedBytes;
    this.#alarm.ringBy(performance.now() + this.#patienceMs);
  }

  #check(): void {
    if (this.#state === 'answered') {
      this.#state = 'idle';
      if (this.#isBehind) this.sent();
    } else if (this.#link.wire.drainedBytes > this.#drainedBytes) {
      // The question is behind a large message, which is moving.
      this.#wait();
    } else {
      this.#link.close('no answer');
    }
  }
}
