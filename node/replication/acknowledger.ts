// What a replica tells its master during one stream: how far its log is, what it has been asked, and that it is at work.
import { LARGE_WORK_BYTES } from '../../protocol/large-work.ts';
import type { Link } from '../../runtime/link.ts';
import type { Log } from '../log/log.ts';
import type { Storage } from '../persistence/storage.ts';
import { syncedOffsetOf } from './disk-progress.ts';
import { encodeAcknowledgement, StreamFrame } from './stream-frames.ts';

const NEVER = Number.NEGATIVE_INFINITY;
/** Progress counts in steps of this much, so that a trickle is not taken for it. */
const PROGRESS_BYTES = 1 << 20;

export class Acknowledger {
  readonly #link: Pick<Link<never, never>, 'sendBinary'>;
  readonly #disk: { readonly log: Log; readonly storage: Storage };
  readonly #latest = { offset: -1, answeredAt: NEVER, grantedAt: NEVER, syncedOffset: -1, busyBytes: 0 };
  #hasNews = true;
  #wantedOnDisk = NEVER;
  #reportedBytes = 0;
  /** The size of the large frame that is being stored. */
  #storingBytes = 0;

  constructor(link: Pick<Link<never, never>, 'sendBinary'>, log: Log, storage: Storage) {
    this.#link = link;
    this.#disk = { log, storage };
  }

  asked(askedAt: number, grantsLease: boolean): void {
    this.#latest.answeredAt = askedAt;
    if (grantsLease) this.#latest.grantedAt = askedAt;
    this.#hasNews = true;
  }

  syncRequested(offset: number): void {
    this.#wantedOnDisk = offset;
  }

  /** Call after each read, with what has come of the next frame and its whole size. */
  receiving(arrivedBytes: number, frameBytes: number): void {
    if (frameBytes < LARGE_WORK_BYTES || arrivedBytes < this.#reportedBytes + PROGRESS_BYTES) return;
    this.#reportedBytes = arrivedBytes;
    this.announceWork(PROGRESS_BYTES);
  }

  /** Checking, writing and applying a frame cannot be interrupted, so the master is told beforehand. */
  beginFrame(frameBytes: number): void {
    if (frameBytes < LARGE_WORK_BYTES) return;
    this.#storingBytes = frameBytes;
    this.announceWork(frameBytes);
  }

  endFrame(): void {
    this.#reportedBytes = 0;
    if (this.#storingBytes > 0) this.#hasNews = true;
    this.#storingBytes = 0;
  }

  /** Safe in the middle of anything, since it claims no more of the log than was claimed before. */
  announceWork(bytes: number): void {
    this.#latest.busyBytes = Math.max(bytes, this.#storingBytes);
    this.#link.sendBinary(StreamFrame.acknowledgement, encodeAcknowledgement(this.#latest));
  }

  /** Does nothing unless there is news, or the master has asked. */
  send(): void {
    const latest = this.#latest;
    const { storage } = this.#disk;
    const offset = storage.safeOffset(false);
    const syncedOffset = syncedOffsetOf(this.#disk);
    if (syncedOffset < this.#wantedOnDisk) storage.safeOffset(true);
    if (!this.#hasNews && offset === latest.offset && syncedOffset === latest.syncedOffset) return;
    this.#hasNews = false;
    latest.offset = offset;
    latest.syncedOffset = syncedOffset;
    this.announceWork(0);
  }
}
