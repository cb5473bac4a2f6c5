// Traces of the keys that `allkeys-lru2` evicted lately. A key that comes back is known to have been seen before, which
// is how a new hot set gets in when it is larger than the room for keys seen once.

const UNKNOWN = -1;
const LEVEL_BITS = 2;
const LEVEL_MASK = (1 << LEVEL_BITS) - 1;
const KEYS_PER_TRACE = 2;

/** The bits of the hash are mixed, since its remainder has already chosen the place. */
const fingerprintOf = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> (16 + LEVEL_BITS);

export class Ghosts {
  /** A fingerprint, and one more than the level. A newer trace overwrites an older one. */
  #traces = new Uint16Array(1);

  get usedBytes(): number {
    return this.#traces.byteLength;
  }

  /** Starts afresh if the number of keys has changed much. */
  fit(keyCount: number): void {
    const wanted = Math.floor(keyCount / KEYS_PER_TRACE) + 1;
    if (wanted > 2 * this.#traces.length || 2 * wanted < this.#traces.length) this.#traces = new Uint16Array(wanted);
  }

  add(hash: number, level: number): void {
    this.#traces[this.#placeOf(hash)] = (fingerprintOf(hash) << LEVEL_BITS) | (level + 1);
  }

  /** The level that the key had, which is then forgotten; -1 if there is no trace of it. */
  take(hash: number): number {
    const place = this.#placeOf(hash);
    const trace = this.#traces[place];
    if (trace >>> LEVEL_BITS !== fingerprintOf(hash)) return UNKNOWN;
    this.#traces[place] = 0;
    return (trace & LEVEL_MASK) - 1;
  }

  #placeOf(hash: number): number {
    return (hash >>> 1) % this.#traces.length;
  }
}
