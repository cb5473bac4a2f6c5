// One client's replies that the gate does not allow yet, in order.
import { ByteQueue } from '../../protocol/byte-queue.ts';
import type { Span } from '../../protocol/bytes.ts';
import type { ReplyGate } from './reply-gate.ts';

/** The replies of one batch, which are held and released together. */
interface Hold {
  readonly bytes: number;
  readonly offset: number;
  readonly readAt: number;
  next: Hold | undefined;
}

/** About what a hold itself takes, which for short replies is more than their bytes. */
const HOLD_BYTES = 96;

export class HeldReplies {
  readonly bytes = new ByteQueue(16 * 1024);
  #first: Hold | undefined;
  #last: Hold | undefined;
  #count = 0;

  get isEmpty(): boolean {
    return this.#first === undefined;
  }

  get usedBytes(): number {
    return this.bytes.length + HOLD_BYTES * this.#count;
  }

  add({ block, start, end }: Span, offset: number, readAt: number): void {
    const hold = { bytes: end - start, offset, readAt, next: undefined };
    this.bytes.append(block, start, end);
    if (this.#first === undefined) this.#first = hold;
    else (this.#last as Hold).next = hold;
    this.#last = hold;
    this.#count++;
  }

  /** How many of `bytes` may go now. The caller must consume them. */
  release(gate: ReplyGate): number {
    let bytes = 0;
    let hold = this.#first;
    for (; hold !== undefined && gate.allows(hold.offset, hold.readAt); hold = hold.next) {
      bytes += hold.bytes;
      this.#count--;
    }
    this.#first = hold;
    return bytes;
  }

  clear(): void {
    this.#first = undefined;
    this.#count = 0;
    this.bytes.clear();
  }
}
