// The target's side of one move: what its in-sync set holds of it, and when the slots may be handed over. Pure.
import { NO_VOLUME, type Volume } from './move-frames.ts';

interface Milestone {
  /** In the target's own log. */
  readonly offset: number;
  readonly volume: Volume;
}

export class Arrival {
  /** From `ready` on the handover may commit at any moment, whatever happens here. */
  stage: 'clearing' | 'receiving' | 'ended' | 'ready' = 'clearing';
  error: string | undefined;
  volume = NO_VOLUME;
  readonly #unheld: Milestone[] = [];
  #endOffset = 0;

  /** The source has paused the slots, so their commands are about to be sent here. */
  get isImminent(): boolean {
    return this.stage === 'ended' || this.stage === 'ready';
  }

  /** What has come may still be needed. */
  get keepsKeys(): boolean {
    return this.stage === 'ready' || (this.stage !== 'clearing' && this.error === undefined);
  }

  fail(reason: string): void {
    this.error ??= reason;
  }

  /** The log, which ends at `offset`, leaves no key in the slots. */
  noteClear(offset: number): void {
    this.stage = 'receiving';
    this.#unheld.push({ offset, volume: this.volume });
  }

  noteLogged(kind: keyof Volume, bytes: number, offset: number): void {
    this.volume = { ...this.volume, [kind]: this.volume[kind] + bytes };
    this.#unheld.push({ offset, volume: this.volume });
  }

  noteEnd(offset: number): void {
    this.stage = 'ended';
    this.#endOffset = offset;
  }

  /** `safeOffset` is how far a write could be acknowledged. Returns what to tell the source, if there is news. */
  advance(safeOffset: number): Volume | undefined {
    if (this.error !== undefined) return undefined;
    if (this.stage === 'ended' && safeOffset >= this.#endOffset) this.stage = 'ready';
    return this.#unheld.splice(0, this.#unheld.findLastIndex(({ offset }) => offset <= safeOffset) + 1).at(-1)?.volume;
  }
}
