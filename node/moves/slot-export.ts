// The shell around a `Departure`: sends the target a snapshot of the slots, and the changes to them.
import type { Slice, Span } from '../../protocol/bytes.ts';
import type { MoveReport, ToFollower } from '../../protocol/link.ts';
import { maskOf } from '../../protocol/slot-ranges.ts';
import { type Move, type NodeRecord, sameMember } from '../../protocol/topology.ts';
import { Alarm } from '../../runtime/alarm.ts';
import { Link } from '../../runtime/link.ts';
import { EffectWriter } from '../engine/effects.ts';
import { copyEffectsIn } from '../engine/replay.ts';
import { KEPT_MARKS, Snapshot } from '../engine/snapshot.ts';
import { Departure, type Pace } from './departure.ts';
import { decodeVolume, encodeVolume, MoveFrame, type MoveGreeting, type Volume } from './move-frames.ts';
import type { MoveHost } from './move-host.ts';

/** Changes are gathered for this long, or to this size, since the target pays for each frame. */
const TICK_MS = 10;
const CHANGES_BYTES = 64 * 1024;

export interface ExportParts extends MoveHost {
  readonly secret: string | undefined;
  readonly target: NodeRecord;
  readonly greeting: MoveGreeting;
  readonly pace: Pace;
  isUnrivalled(): boolean;
}

export class SlotExport {
  readonly move: Move;
  readonly departure: Departure;
  readonly #parts: ExportParts;
  readonly #mask: Uint8Array;
  readonly #link: Link<ToFollower, MoveGreeting>;
  readonly #changes = new EffectWriter();
  readonly #alarm = new Alarm(() => this.#tick());
  #snapshot: Snapshot | undefined;
  #librariesVersion = -1;
  #isStopped = false;

  constructor(move: Move, parts: ExportParts) {
    this.move = move;
    this.#parts = parts;
    this.#mask = maskOf(move.slots);
    this.departure = new Departure(parts.pace, performance.now());
    this.#link = new Link(parts.target, parts.secret, {
      message: (message) => {
        if (message.type === 'introduction' && sameMember(message, parts.target)) this.#link.send(parts.greeting);
        else this.#link.close('another process answers there');
      },
      binary: (kind, payload) => this.#read(kind, payload),
      closed: ({ reason }) => {
        // After the end the link has done its work.
        if (!this.departure.isPaused) this.departure.fail(`the link to the target closed: ${reason}`);
        this.#settle();
      },
    });
    this.#alarm.ringBy(performance.now() + TICK_MS);
  }

  get report(): MoveReport {
    const { error, isPaused, sent } = this.departure;
    return {
      id: this.move.id,
      stage: error !== undefined ? 'failed' : isPaused ? 'paused' : 'copying',
      keys: this.#snapshot?.keyCount ?? 0,
      sentKeys: this.#snapshot?.savedKeyCount ?? 0,
      sentBytes: sent.snapshot + sent.changes,
      error: error?.slice(0, 1000) ?? null,
    };
  }

  /** Call with each frame of the log. */
  forward(frame: Span): void {
    if (this.#snapshot === undefined || this.departure.isPaused || this.departure.error !== undefined) return;
    copyEffectsIn(this.#mask, frame, this.#changes);
    if (this.#changes.pendingBytes >= CHANGES_BYTES) this.#sendChanges();
  }

  stop(): void {
    this.#isStopped = true;
    this.#alarm.cancel();
    this.#snapshot?.abandon();
    this.#link.close('the move is over');
  }

  #read(kind: number, payload: Slice): void {
    const held = kind === MoveFrame.held ? decodeVolume(payload) : undefined;
    if (held === undefined) {
      this.#link.refuse('the node cannot read a message');
      return;
    }
    this.departure.noteHeld(held, performance.now());
    if (this.#snapshot === undefined) this.#begin();
    this.#settle();
  }

  #begin(): void {
    const { departure } = this;
    const { log } = this.#parts;
    if (log.keyspace.freeMarks.length <= KEPT_MARKS) {
      departure.fail('the source is busy with full syncs');
      return;
    }
    this.#sendLibraries();
    log.seal();
    const sink = {
      write: (frame: Slice) => this.#send('snapshot', frame),
      isCongested: (isAwaited: boolean) => !departure.mayWalk(isAwaited, performance.now()),
      frameBytes: () => departure.frameBytes,
      finished: () => {
        departure.noteWalked(performance.now());
        this.#settle();
      },
    };
    this.#snapshot = Snapshot.start(log.keyspace, sink, this.move.slots);
  }

  #tick(): void {
    this.#alarm.ringBy(performance.now() + TICK_MS);
    this.#sendChanges();
    this.#settle();
  }

  #settle(): void {
    if (this.#isStopped) return;
    const { departure } = this;
    const { log, changed, isUnrivalled, knowsSlotsDurably } = this.#parts;
    // What has run but is in no frame yet must be forwarded before the pause ends that.
    if (departure.hasWalked && !departure.isPaused) log.seal();
    if (departure.settle(isUnrivalled() && knowsSlotsDurably(), performance.now())) {
      this.#sendEnd();
      changed();
    } else if (departure.error !== undefined) {
      this.stop();
      changed();
    }
  }

  #sendEnd(): void {
    this.#sendChanges();
    this.#sendLibraries();
    this.#link.sendBinary(MoveFrame.end, encodeVolume(this.departure.sent));
  }

  /** At the start too, since compiling them would lengthen the pause. */
  #sendLibraries(): void {
    const { sources, version } = this.#parts.log.keyspace.libraries;
    if (version !== this.#librariesVersion)
      for (const source of sources.values()) this.#link.sendBinary(MoveFrame.library, source);
    this.#librariesVersion = version;
  }

  #sendChanges(): void {
    if (this.#changes.pendingBytes === 0) return;
    this.#snapshot?.flush();
    this.#changes.takeFrame((frame) => this.#send('changes', frame));
  }

  #send(kind: keyof Volume, frame: Slice): void {
    this.departure.noteSent(kind, frame.length, performance.now());
    this.#link.sendBinary(MoveFrame[kind], frame);
  }
}
