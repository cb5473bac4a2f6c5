// What a record remembers of its use, in 21 bits that say which of two forms they have, so the policy may change:
//   [level: 2][coarse: 1][last use: 18]      in tenths of a second, or in minutes once it is coarse
//   [COUNTED: 2][frequency: 8][last use: 11] in minutes, under an LFU policy
// The times wrap around, so every record must be `aged` about once in `AGEING_INTERVAL_MS`.
import type { Settings } from '../../protocol/options.ts';
import { Ghosts } from './ghosts.ts';
import type { Key } from './key.ts';

export type Use = number;

/** Under `allkeys-lru2`, a key has been seen once (level 0), twice, or more often. */
export const LEVEL_COUNT = 3;
export const AGEING_INTERVAL_MS = 3_600_000;

const LEVEL_MASK = 3;
const COUNTED = 3;
const COARSE = 4;
const TIME_SHIFT = 3;
const TIME_MASK = (1 << 18) - 1;
const FREQUENCY_SHIFT = 2;
const COUNTED_TIME_SHIFT = 10;
const COUNTED_TIME_MASK = (1 << 11) - 1;
const TICK_MS = 100;
const MINUTE_MS = 60_000;
const MAX_FINE_IDLE_MS = 2 * AGEING_INTERVAL_MS;
const MAX_IDLE_MS = 180 * 24 * 60 * MINUTE_MS;
const MAX_DECAY_MINUTES = 24 * 60;
/** A longer gap between two readings is a clock that was set, or a process that was frozen. */
const MAX_CLOCK_STEP_MS = 10 * MINUTE_MS;
/** Above zero, so that a new key has time to be used before it is evicted. */
const FIRST_FREQUENCY = 5;
const MAX_FREQUENCY = 255;
const NO_START = -1;

export interface GivenUsage {
  readonly idleSeconds?: number;
  readonly frequency?: number;
}

export class Usage {
  isTouching = true;
  /** Under an LFU policy. */
  isCounting = false;
  /** Only under `allkeys-lru2`. */
  ghosts: Ghosts | undefined = undefined;
  /** A clock that never runs backwards. */
  elapsedMs = 0;
  readonly #settings: Settings<'node'>;
  /** The time of the last use is all that the policy needs. */
  #isPlain = true;
  #readAt = Number.POSITIVE_INFINITY;
  /** A use at this moment, at level 0. */
  #stamp = 0;
  /** A command may look its key up several times. These tell that key, by its place in the request. */
  #lastHash = 0;
  #lastStart = NO_START;

  constructor(settings: Settings<'node'>) {
    this.#settings = settings;
    this.settingsChanged();
  }

  settingsChanged(): void {
    const policy = this.#settings.maxmemoryPolicy;
    this.isCounting = policy.endsWith('-lfu');
    this.ghosts = policy === 'allkeys-lru2' ? (this.ghosts ?? new Ghosts()) : undefined;
    this.#isPlain = !this.isCounting && this.ghosts === undefined;
  }

  /** Call with each reading of the wall clock. */
  advance(now: number): void {
    this.#lastStart = NO_START;
    if (now > this.#readAt) {
      this.elapsedMs += Math.min(now - this.#readAt, MAX_CLOCK_STEP_MS);
      this.#stamp = this.#timed(0, 0);
    }
    this.#readAt = now;
  }

  /** For a key that has just been made. */
  first(key: Key): Use {
    return this.#isPlain ? this.#stamp : this.#firstRanked(key);
  }

  /** For a key that is being read or written. */
  next(use: Use, key: Key): Use {
    if (!this.isTouching) return use;
    return this.#isPlain ? this.#stamp : this.#nextRanked(use, key);
  }

  /** As in Redis, what the policy does not keep is ignored. */
  given(use: Use, { idleSeconds, frequency }: GivenUsage): Use {
    if (this.isCounting) return frequency === undefined ? use : this.#counted(frequency, 0);
    return idleSeconds === undefined ? use : this.#timed(this.levelOf(use), idleSeconds * 1000);
  }

  /** The same facts, in a form that lasts for some more hours. */
  aged(use: Use): Use {
    const idleMs = this.idleMsOf(use);
    if ((use & LEVEL_MASK) !== COUNTED) return this.#timed(use & LEVEL_MASK, idleMs);
    if (!this.isCounting) return this.#timed(this.levelOf(use), idleMs);
    return this.#counted(this.frequencyOf(use), this.#decayMs === 0 ? 0 : idleMs % this.#decayMs);
  }

  idleMsOf(use: Use): number {
    if ((use & LEVEL_MASK) === COUNTED) return this.#since(use >>> COUNTED_TIME_SHIFT, MINUTE_MS, COUNTED_TIME_MASK);
    return this.#since(use >>> TIME_SHIFT, use & COARSE ? MINUTE_MS : TICK_MS, TIME_MASK);
  }

  levelOf(use: Use): number {
    if ((use & LEVEL_MASK) !== COUNTED) return use & LEVEL_MASK;
    return Math.max(0, Math.min(LEVEL_COUNT - 1, this.frequencyOf(use) - FIRST_FREQUENCY));
  }

  /** Redis's logarithmic counter, less its decay. */
  frequencyOf(use: Use): number {
    const level = use & LEVEL_MASK;
    const stored = level === COUNTED ? (use >>> FREQUENCY_SHIFT) & MAX_FREQUENCY : FIRST_FREQUENCY + level;
    const decayMs = this.#decayMs;
    return decayMs === 0 ? stored : Math.max(0, stored - Math.floor(this.idleMsOf(use) / decayMs));
  }

  get #decayMs(): number {
    return Math.min(this.#settings.lfuDecayTime, MAX_DECAY_MINUTES) * MINUTE_MS;
  }

  #firstRanked(key: Key): Use {
    this.#remember(key);
    if (this.ghosts === undefined) return this.#counted(FIRST_FREQUENCY, 0);
    return this.#stamp | Math.min(this.ghosts.take(key.hash) + 1, LEVEL_COUNT - 1);
  }

  #nextRanked(use: Use, key: Key): Use {
    if (key.hash === this.#lastHash && key.start === this.#lastStart) return use;
    this.#remember(key);
    if (!this.isCounting) return this.#stamp | Math.min(this.levelOf(use) + 1, LEVEL_COUNT - 1);
    const frequency = this.frequencyOf(use);
    const odds = Math.max(0, frequency - FIRST_FREQUENCY) * this.#settings.lfuLogFactor + 1;
    return this.#counted(frequency < MAX_FREQUENCY && Math.random() * odds < 1 ? frequency + 1 : frequency, 0);
  }

  #remember(key: Key): void {
    this.#lastHash = key.hash;
    this.#lastStart = key.start;
  }

  #timed(level: number, idleMs: number): Use {
    if (idleMs <= MAX_FINE_IDLE_MS) return level | (this.#timeOf(idleMs, TICK_MS, TIME_MASK) << TIME_SHIFT);
    return level | COARSE | (this.#timeOf(Math.min(idleMs, MAX_IDLE_MS), MINUTE_MS, TIME_MASK) << TIME_SHIFT);
  }

  #counted(frequency: number, idleMs: number): Use {
    const time = this.#timeOf(idleMs, MINUTE_MS, COUNTED_TIME_MASK);
    return COUNTED | (frequency << FREQUENCY_SHIFT) | (time << COUNTED_TIME_SHIFT);
  }

  #timeOf(idleMs: number, unitMs: number, mask: number): number {
    return Math.floor((this.elapsedMs - idleMs) / unitMs) & mask;
  }

  #since(time: number, unitMs: number, mask: number): number {
    return ((Math.floor(this.elapsedMs / unitMs) - time) & mask) * unitMs;
  }
}
