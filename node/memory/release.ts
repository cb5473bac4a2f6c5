// Gets memory that the data no longer needs back to the system. Two things stand in the way: V8 frees a buffer only
// when it collects garbage, which an idle process may never do, and glibc keeps what is freed inside its heap.
import { createRequire } from 'node:module';
import { forgetExpected } from '../engine/lookahead.ts';
import { forgetMembers } from '../types/dictionary/lookahead.ts';

/** The data must have let go of this much, and of this share of what is left. */
const WORTHWHILE_BYTES = 8 << 20;
const WORTHWHILE_SHARE = 0.1;
/** V8 starts an incremental collection once it is told of 64 MB of new buffers. This one is never touched. */
const BALLAST_BYTES = 96 << 20;
const BALLAST_INTERVAL_MS = 1000;
/** V8 frees buffers on another thread, a little after the collection. */
const SWEEPING_MS = 200;

type Trim = (done: () => void) => void;

/** Other allocators need no telling, and the library that makes the call is optional. */
function loadTrim(): Trim {
  try {
    const trim = createRequire(import.meta.url)('koffi')
      .load('libc.so.6')
      .func('int malloc_trim(size_t)');
    return (done) => trim.async(0, done);
  } catch {
    return (done) => done();
  }
}

export class Release {
  #state: 'idle' | 'collecting' | 'trimming' = 'idle';
  #heldBytes = 0;
  /** Since the last release began. */
  #droppedBytes = 0;
  #isAsked = false;
  #ballastAt = Number.NEGATIVE_INFINITY;
  #trim: Trim | undefined;
  readonly #collections = new FinalizationRegistry<void>(() => this.#collected());

  /** Makes the next `consider` release, however little there is. */
  ask(): void {
    this.#isAsked = true;
  }

  /** Call often, with the bytes that the data holds on to. */
  consider(heldBytes: number, mustWait: boolean): void {
    this.#droppedBytes += Math.max(0, this.#heldBytes - heldBytes);
    this.#heldBytes = heldBytes;
    const isWorthwhile = this.#droppedBytes > Math.max(WORTHWHILE_BYTES, WORTHWHILE_SHARE * heldBytes);
    if (mustWait || performance.now() < this.#ballastAt + BALLAST_INTERVAL_MS) return;
    if (this.#state === 'idle' && (isWorthwhile || this.#isAsked)) {
      this.#state = 'collecting';
      this.#droppedBytes = 0;
      this.#isAsked = false;
      forgetExpected();
      forgetMembers();
      this.#collections.register({}, undefined);
    }
    if (this.#state === 'collecting') this.#provokeCollection();
  }

  #provokeCollection(): void {
    this.#ballastAt = performance.now();
    try {
      Buffer.allocUnsafeSlow(BALLAST_BYTES);
    } catch {
      // V8 has collected all it could before giving up, which is what was wanted.
    }
  }

  #collected(): void {
    this.#state = 'trimming';
    setTimeout(() => {
      this.#trim ??= loadTrim();
      this.#trim(() => {
        this.#state = 'idle';
      });
    }, SWEEPING_MS);
  }
}
