// Where commands' changes enter the log, and how far the log must be safe before their replies may go out.
import { refusals } from '../../protocol/resp/errors.ts';
import { EffectWriter } from './effects.ts';

/** Keys share stamps by hash. A shared stamp can only make a read wait longer than it had to. */
const STAMP_COUNT = 4096;
/** What one command, transaction or script changes goes into one frame, and a link takes none much larger. */
const MAX_FRAME_BYTES = 1 << 30;

export class Journal {
  readonly effects: EffectWriter = new EffectWriter(this);
  /** Off only where nothing would read the log: a standalone node with `appendonly no`. */
  enabled = true;
  /** The end of the frames sealed so far. */
  sealedOffset = 0;
  changeCount = 0;
  /** The end of the log just after each key's last write. */
  readonly #stamps = new Float64Array(STAMP_COUNT);
  #stampOfAll = 0;
  #dependency = 0;

  get endOffset(): number {
    return this.sealedOffset + this.effects.pendingBytes;
  }

  /** Call before a change that may log much more than its request. */
  requireRoom(bytes: number): void {
    if (this.enabled && !this.hasRoom(bytes)) throw refusals.changeTooBig;
  }

  hasRoom(bytes: number): boolean {
    return this.effects.pendingBytes + bytes <= MAX_FRAME_BYTES;
  }

  /** Call after logging a change to the key. */
  stamp(hash: number): void {
    this.#dependency = this.#stamps[hash & (STAMP_COUNT - 1)] = this.endOffset;
  }

  stampAll(): void {
    this.#dependency = this.#stampOfAll = this.endOffset;
  }

  /** A reply that shows a write must not outrun it, or a failover could take back what a client has seen. */
  observe(hash: number): void {
    const stamp = this.#stamps[hash & (STAMP_COUNT - 1)];
    if (stamp > this.#dependency) this.#dependency = stamp;
  }

  dependencyOf(hash: number): number {
    return Math.max(this.#stamps[hash & (STAMP_COUNT - 1)], this.#stampOfAll);
  }

  observeAll(): void {
    this.#dependency = this.endOffset;
  }

  /** The offset that everything run since the last call depends on. */
  takeDependency(): number {
    const offset = Math.max(this.#dependency, this.#stampOfAll);
    this.#dependency = 0;
    return offset;
  }

  /** For a log that starts again from another history, whose offsets may be lower. */
  restartAt(offset: number): void {
    this.sealedOffset = offset;
    this.#stamps.fill(0);
    this.#stampOfAll = 0;
    this.#dependency = 0;
  }
}
