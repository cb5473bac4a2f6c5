// Holds a master's keyspace events as replies are held, and then relays them to its replicas.
import { ByteQueue } from '../../protocol/byte-queue.ts';
import { Slice, type Span } from '../../protocol/bytes.ts';
import type { Frontend } from '../server/frontend.ts';
import { HeldReplies } from '../server/held-replies.ts';
import { type Holder, NO_READ } from '../server/reply-gate.ts';
import { appendParcel, Parcel } from './parcels.ts';
import { MAX_UNSENT_BYTES } from './relay-peer.ts';

export class EventForwarder implements Holder {
  readonly #frontend: Frontend;
  /** The parcels of this turn, whose writes may not all be logged yet. */
  readonly #fresh = new ByteQueue(64 * 1024);
  readonly #held = new HeldReplies();

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
  }

  add(channel: Span, message: Span): void {
    const fresh = this.#fresh;
    if (fresh.length + this.#held.usedBytes >= MAX_UNSENT_BYTES) return;
    if (fresh.length === 0) process.nextTick(this.#hold);
    appendParcel(fresh, Parcel.message, channel, message);
  }

  release(): boolean {
    const { bytes } = this.#held;
    const count = this.#held.release(this.#frontend.gate);
    if (count > 0) {
      this.#frontend.node.supervision?.relay.sendToShard(new Slice(bytes.block, bytes.start, bytes.start + count));
      bytes.consume(count);
    }
    return !this.#held.isEmpty;
  }

  abandon(): void {
    this.#held.clear();
    this.#fresh.clear();
  }

  readonly #hold = (): void => {
    const { gate, keyspace } = this.#frontend;
    if (this.#fresh.length === 0) return;
    const wasHolding = !this.#held.isEmpty;
    this.#held.add(this.#fresh, keyspace.journal.endOffset, NO_READ);
    this.#fresh.clear();
    if (!wasHolding && this.release()) gate.add(this);
  };
}
