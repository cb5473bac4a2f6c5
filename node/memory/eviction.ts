// Keeps the data within `maxmemory`: evicts keys in short slices, and holds or refuses the writes that find no room.
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import type { Keyspace } from '../engine/keyspace.ts';
import { WAIT } from '../server/admission.ts';
import type { Frontend } from '../server/frontend.ts';
import type { Verdict } from '../server/rules.ts';
import { Victims } from './victims.ts';

const SLICE_MS = 1;
const EVICTIONS_PER_CLOCK_READING = 16;
const BACKED_UP_WAIT_MS = 5;
const NEARLY_FULL_SHARE = 0.9;

export class Eviction {
  readonly #frontend: Frontend;
  readonly #keyspace: Keyspace;
  readonly #victims: Victims;
  /**
   * What is still to be evicted since a start, a promotion or a lower `maxmemory`. Writes do not wait for it,
   * which could take seconds: they make room only for what writes have added.
   */
  #excusedBytes: number;
  #limitBytes: number;
  #isScheduled = false;
  #isAwaited = false;

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
    this.#keyspace = frontend.keyspace;
    this.#victims = new Victims(frontend.keyspace);
    this.#limitBytes = frontend.keyspace.settings.maxmemory;
    this.#excusedBytes = Math.max(0, this.#excessBytes);
  }

  /** Whether a command that needs memory would be refused now. */
  get isFull(): boolean {
    return this.#excessBytes > 0 && this.#victims.count === 0;
  }

  /** Called before each command that may write, while there is a `maxmemory`. Never in the middle of another. */
  judge(command: CommandFacts): Verdict {
    // The command itself may pass the limit, and be the last for a long time.
    this.catchUpSoon();
    if (this.#excessBytes <= 0) return undefined;
    const mayGrow = command.signature.flags.includes('denyoom');
    if (command.writes && !mayGrow) return undefined;
    if (this.#evictSlice(this.#excusedBytes)) return mayGrow && this.isFull ? refusals.outOfMemory : undefined;
    this.#isAwaited = true;
    return WAIT;
  }

  /** Evicts whatever is over the limit, starting after this turn. */
  catchUpSoon(): void {
    if (this.#isScheduled || this.#limitBytes === 0) return;
    this.#isScheduled = true;
    setImmediate(this.#catchUp);
  }

  settingsChanged(): void {
    const { usage, settings } = this.#keyspace;
    usage.settingsChanged();
    this.#victims.settingsChanged();
    this.#limitBytes = settings.maxmemory;
    this.#excusedBytes = Math.max(0, this.#excessBytes);
    this.catchUpSoon();
  }

  get #excessBytes(): number {
    return this.#limitBytes === 0 ? 0 : this.#keyspace.usedBytes - this.#limitBytes;
  }

  readonly #catchUp = (): void => {
    const keyspace = this.#keyspace;
    if (keyspace.journal.endOffset > this.#frontend.gate.writableUntil) {
      setTimeout(this.#catchUp, BACKED_UP_WAIT_MS);
      return;
    }
    this.#isScheduled = false;
    keyspace.readClock();
    if (keyspace.usedBytes < NEARLY_FULL_SHARE * this.#limitBytes) this.#victims.forget();
    const isDone = this.#evictSlice(0);
    const excessBytes = Math.max(0, this.#excessBytes);
    if (!isDone) this.catchUpSoon();
    if (this.#isAwaited && (isDone || excessBytes <= this.#excusedBytes)) {
      this.#isAwaited = false;
      this.#frontend.resumeWaiting();
    }
    this.#excusedBytes = keyspace.deletesExpired ? Math.min(this.#excusedBytes, excessBytes) : excessBytes;
  };

  /** False if there is more to evict than this slice could. */
  #evictSlice(allowedExcessBytes: number): boolean {
    const keyspace = this.#keyspace;
    if (!keyspace.deletesExpired) return true;
    const { evictedCount } = keyspace;
    const isDone = this.#evictDownTo(allowedExcessBytes);
    if (keyspace.evictedCount > evictedCount && keyspace.journal.enabled) this.#frontend.logGrew();
    return isDone;
  }

  #evictDownTo(allowedExcessBytes: number): boolean {
    // Most writes evict one key that is already chosen, and need no clock.
    let endsAt = Number.POSITIVE_INFINITY;
    for (let count = 1; this.#excessBytes > allowedExcessBytes; count++) {
      const progress = this.#victims.evictNext();
      if (progress === 'exhausted') return true;
      if (progress === 'held-up') return false;
      if (progress === 'evicted' && count % EVICTIONS_PER_CLOCK_READING !== 0) continue;
      const now = performance.now();
      if (now >= endsAt) return false;
      endsAt = Math.min(endsAt, now + SLICE_MS);
    }
    return true;
  }
}
