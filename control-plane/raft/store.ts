// Raft's disk: one file with a frame for each write, so a crash keeps all of a write or none of it.
// A write with a snapshot starts a new file, which replaces the old one whole.
import {
  appendFileSync,
  closeSync,
  fdatasync,
  fdatasyncSync,
  ftruncateSync,
  openSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import {
  FRAME_HEADER_BYTES,
  frameOf,
  frameSize,
  isIntact,
  MalformedFrame,
  requireSense,
} from '../../protocol/frame.ts';
import { isCount, isListOf } from '../../protocol/shapes.ts';
import { replaceFile } from '../../runtime/durable-file.ts';
import { damageError, type FileKind, headerFrame, readFrameFile } from '../../runtime/frame-file.ts';
import { invariant } from '../../runtime/invariant.ts';
import type { Write } from './records.ts';

const RAFT_LOG: FileKind = { kind: 'picket-raft-log', format: 1 };

export interface StoreHeader {
  /** The member whose votes these are. */
  readonly owner: string;
  /** Names the quorum, from its founding through every change of members. */
  readonly lineage: string;
  /** The index of a configuration that has the owner. A later one without it means that it was removed. */
  readonly joinedIndex: number;
}

export interface StoreContent {
  readonly header: StoreHeader;
  readonly writes: readonly Write[];
  readonly intactBytes: number;
  /** The file ends in a write that a crash interrupted. */
  readonly isTorn: boolean;
  /** This is not the file that its owner wrote, so it may lack that file's last writes. */
  readonly isCopy: boolean;
}

const writeFrame = (write: Write): Buffer => frameOf(Buffer.from(JSON.stringify(write)));

/** Stays the same when a file is renamed or appended to, and differs in a copy. */
function birthmarkOf(path: string): string {
  const { ino, birthtimeMs } = statSync(path);
  return `${ino} ${birthtimeMs}`;
}

export function createStore(path: string, header: StoreHeader, first: Write, isCopy = false): void {
  // The header names the file that it is in, so the file that `replaceFile` fills is made beforehand.
  const temporary = `${path}.tmp`;
  writeFileSync(temporary, '', { mode: 0o600 });
  const birthmark = isCopy ? null : birthmarkOf(temporary);
  replaceFile(path, Buffer.concat([headerFrame(RAFT_LOG, { ...header, birthmark }), writeFrame(first)]));
}

/** `lastIndex` is where the log ends before this write. */
function parseWrite(frame: Buffer, lastIndex: number): Write {
  let write: Write;
  try {
    write = { ...JSON.parse(frame.toString('utf8', FRAME_HEADER_BYTES)) };
  } catch {
    throw new MalformedFrame();
  }
  const { ballot, commitIndex, snapshot, entries } = write;
  const before = snapshot ? snapshot.last?.index : lastIndex;
  requireSense([ballot?.term, commitIndex, before].every(isCount) && isListOf(entries, ({ term }) => isCount(term)));
  const first = entries.length > 0 ? entries[0].index : before + 1;
  const isGapless = entries.every(({ index }, place) => index === first + place);
  requireSense(isGapless && first >= 1 && first <= before + 1 && commitIndex < first + entries.length);
  return write;
}

function hasFrameAfter(path: string, position: number): boolean {
  const bytes = readFileSync(path);
  for (let at = position + 1; at + FRAME_HEADER_BYTES < bytes.length; at++) {
    const size = frameSize(bytes, at);
    if (size !== undefined && isIntact(bytes.subarray(at, at + size))) return true;
  }
  return false;
}

export function readStore(path: string): StoreContent {
  let header: StoreHeader | undefined;
  let isCopy = false;
  let lastIndex = 0;
  const writes: Write[] = [];
  const { ending, intactBytes, isHole } = readFrameFile<StoreHeader & { birthmark: string | null }>(path, RAFT_LOG, {
    header: ({ owner, lineage, joinedIndex, birthmark }) => {
      header = { owner, lineage, joinedIndex };
      isCopy = birthmark !== birthmarkOf(path);
    },
    frame(frame) {
      const write = parseWrite(frame, lastIndex);
      lastIndex = write.entries.at(-1)?.index ?? write.snapshot?.last.index ?? lastIndex;
      writes.push(write);
    },
  });
  // Only the last write can be unsynced, and a power cut can keep its later sectors without its first.
  const isDamaged = ending === 'damaged' && (!isHole || hasFrameAfter(path, intactBytes));
  // The file was created whole, with its first write, so no crash explains the loss of that.
  if (isDamaged || !header || writes.length === 0) throw damageError(path, intactBytes);
  return { header, writes, intactBytes, isTorn: ending !== 'whole', isCopy };
}

export class Store {
  /** While this holds, a new file is marked as a copy too. */
  isCopy: boolean;
  readonly #path: string;
  readonly #header: StoreHeader;
  #descriptor: number;
  #sync: Promise<unknown> = Promise.resolve();
  #isWritable = true;

  /** Opens the file for appending after its intact part. */
  constructor(path: string, { header, intactBytes, isCopy }: StoreContent) {
    this.isCopy = isCopy;
    this.#header = header;
    this.#path = path;
    this.#descriptor = openSync(path, 'a');
    ftruncateSync(this.#descriptor, intactBytes);
    // A killed process leaves writes that can be read but were never synced, and they are about to count as durable.
    fdatasyncSync(this.#descriptor);
  }

  /** Resolves once the write is durable. A failure is final: after a failed sync, a later one that succeeds proves nothing. */
  async append(write: Write): Promise<void> {
    invariant(this.#isWritable, 'a write follows only a write that succeeded');
    this.#isWritable = false;
    try {
      if (write.snapshot) this.#startOver(write);
      else await this.#extend(write);
    } catch (cause) {
      const reason = (cause as Error).message;
      throw new Error(`${this.#path} cannot be written (${reason}); repair the disk and restart this sentinel`);
    }
    this.#isWritable = true;
  }

  async close(): Promise<void> {
    await this.#sync;
    closeSync(this.#descriptor);
  }

  async #extend(write: Write): Promise<void> {
    appendFileSync(this.#descriptor, writeFrame(write));
    const sync = new Promise<Error | null>((resolve) => fdatasync(this.#descriptor, resolve));
    this.#sync = sync;
    const failure = await sync;
    if (failure) throw failure;
  }

  #startOver(write: Write): void {
    createStore(this.#path, this.#header, write, this.isCopy);
    const old = this.#descriptor;
    this.#descriptor = openSync(this.#path, 'a');
    closeSync(old);
  }
}
