// The shell around an `Arrival`: takes the source's frames into this master's own log, where their keys stay hidden.
import type { Slice } from '../../protocol/bytes.ts';
import { MalformedFrame, requireSense } from '../../protocol/frame.ts';
import type { MoveReport } from '../../protocol/link.ts';
import { Refusal } from '../../protocol/resp/errors.ts';
import { maskOf } from '../../protocol/slot-ranges.ts';
import type { Move } from '../../protocol/topology.ts';
import { splitFrames } from '../log/log.ts';
import type { GuestLink } from '../replication/replica-links.ts';
import { Arrival } from './arrival.ts';
import { decodeVolume, encodeVolume, MoveFrame } from './move-frames.ts';
import type { MoveHost } from './move-host.ts';

export interface ImportParts extends MoveHost {
  /** The source's incarnation; undefined if its shard is abandoned, so that there is nothing to wait for. */
  readonly source: string | undefined;
  /** Whether the node is over its `maxmemory`, with nothing left to evict. */
  isFull(): boolean;
  offerLibrary(source: Slice): void;
}

export class SlotImport {
  readonly move: Move;
  readonly arrival = new Arrival();
  readonly mask: Uint8Array;
  readonly #parts: ImportParts;
  #link: GuestLink | undefined;

  constructor(move: Move, parts: ImportParts) {
    this.move = move;
    this.#parts = parts;
    this.mask = maskOf(move.slots);
  }

  /** The source tells of the progress. */
  get report(): MoveReport | undefined {
    const { stage, error } = this.arrival;
    if (stage !== 'ready' && error === undefined) return undefined;
    const progress = { keys: 0, sentKeys: 0, sentBytes: 0 };
    return { id: this.move.id, stage: error === undefined ? 'ready' : 'failed', ...progress, error: error ?? null };
  }

  /** A move has one link, since a second could not know where the first left off. */
  attach(link: GuestLink, from: string): boolean {
    const isExpected = this.#link === undefined && from === this.#parts.source;
    if (isExpected) this.#link = link;
    return isExpected;
  }

  /** Call when more of the log may be safe, or keys have been cleared. */
  advance(safeOffset: number): void {
    const { arrival } = this;
    const { log, source } = this.#parts;
    if (arrival.stage === 'clearing' && (this.#link || source === undefined) && this.#isClear) {
      arrival.noteClear(log.endOffset);
      if (source === undefined) arrival.noteEnd(log.endOffset);
    }
    const held = arrival.advance(safeOffset);
    if (held) this.#link?.sendBinary(MoveFrame.held, encodeVolume(held));
  }

  read(kind: number, payload: Slice): void {
    const { arrival } = this;
    if (arrival.error !== undefined) return;
    try {
      this.#take(kind, payload);
    } catch (error) {
      if (!(error instanceof MalformedFrame || error instanceof Refusal)) throw error;
      arrival.fail(`the target cannot take a frame: ${error.message}`);
    }
    if (this.#parts.isFull()) arrival.fail('the target has reached its maxmemory');
    this.#parts.logged();
  }

  linkClosed(): void {
    if (!this.arrival.isImminent) this.arrival.fail('the link from the source closed');
    this.#parts.changed();
  }

  stop(): void {
    this.arrival.fail('the move is over');
    this.#link?.close('the move is over');
  }

  get #isClear(): boolean {
    const { hiddenSlots } = this.#parts.log.keyspace.stores[0].records;
    return ![...hiddenSlots].some((slot) => this.mask[slot] === 1);
  }

  #take(kind: number, payload: Slice): void {
    const { arrival, mask } = this;
    const { log } = this.#parts;
    requireSense(arrival.stage === 'receiving');
    if (kind === MoveFrame.end) {
      const sent = decodeVolume(payload);
      requireSense(sent?.snapshot === arrival.volume.snapshot && sent.changes === arrival.volume.changes);
      arrival.noteEnd(log.endOffset);
    } else if (kind === MoveFrame.library) {
      this.#parts.offerLibrary(payload);
    } else {
      const frames = splitFrames(payload);
      requireSense(frames !== undefined && (kind === MoveFrame.snapshot || kind === MoveFrame.changes));
      for (const frame of frames ?? []) log.adopt(frame, mask);
      arrival.noteLogged(kind === MoveFrame.snapshot ? 'snapshot' : 'changes', payload.length, log.endOffset);
    }
  }
}
