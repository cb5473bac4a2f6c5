// Files made of checksummed frames. The first frame is a JSON header that names the file's kind and format.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { FRAME_HEADER_BYTES, frameOf, frameSize, isIntact, MalformedFrame } from '../protocol/frame.ts';
import { DamageError, requireFormat, withPath } from './durable-file.ts';
import { StartupError } from './startup-error.ts';

const READ_BYTES = 1 << 20;
/** The least that a disk writes whole. */
const SECTOR_BYTES = 512;
/** Node refuses a read or a write of 2 GB, and a frame can be larger. */
export const MAX_TRANSFER_BYTES = 1 << 30;

export interface FileKind {
  readonly kind: string;
  readonly format: number;
}

/**
 * How reading ended. `cut`: the file stops inside a frame, as any crash can leave it. `garbled`: a frame fails its
 * checksum and only zeros follow, as a power cut can leave it. `damaged`: a frame fails and more data follows.
 */
export type Ending = 'whole' | 'cut' | 'garbled' | 'damaged';

export interface ReadOutcome {
  readonly ending: Ending;
  /** The length of the part that was read and is intact. */
  readonly intactBytes: number;
  /** The frame that failed runs into zeros, as where a block never reached the disk. Later blocks may have. */
  readonly isHole: boolean;
}

export interface FrameVisitor<Header> {
  header(header: Header): void;
  /** The frame includes its header, and is valid only during the call. */
  frame(frame: Buffer): void;
}

export function headerFrame({ kind, format }: FileKind, fields: object = {}): Buffer {
  return frameOf(Buffer.from(JSON.stringify({ kind, format, ...fields })));
}

export function damageError(path: string, position: number): DamageError {
  return new DamageError(`${path} is damaged at byte ${position}`);
}

/** A sliding view of a file, so that memory follows the largest frame and not the file. */
class FileWindow {
  readonly size: number;
  readonly #descriptor: number;
  #bytes = Buffer.allocUnsafeSlow(READ_BYTES);
  #start = 0;
  #end = 0;

  constructor(descriptor: number) {
    this.#descriptor = descriptor;
    this.size = fstatSync(descriptor).size;
  }

  read(position: number, length: number): Buffer {
    if (position < this.#start || position + length > this.#end) {
      if (length > this.#bytes.length) this.#bytes = Buffer.allocUnsafeSlow(length);
      this.#start = this.#end = position;
      while (this.#end < position + length) {
        const filled = this.#end - position;
        const wanted = Math.min(this.#bytes.length - filled, MAX_TRANSFER_BYTES);
        const count = readSync(this.#descriptor, this.#bytes, filled, wanted, this.#end);
        if (count === 0) throw new Error('the file shrank while it was read');
        this.#end += count;
      }
    }
    return this.#bytes.subarray(position - this.#start, position - this.#start + length);
  }

  isZero(start: number, end: number): boolean {
    const stop = Math.min(end, this.size);
    for (let at = start; at < stop; at += READ_BYTES) {
      if (this.read(at, Math.min(READ_BYTES, stop - at)).some(Boolean)) return false;
    }
    return true;
  }

  /** The first sector may have been written before the frame was, so only its remainder counts. */
  hasHoleInFrame(start: number, end: number): boolean {
    for (let at = start; at < end; ) {
      const sectorEnd = at - (at % SECTOR_BYTES) + SECTOR_BYTES;
      if (this.isZero(at, sectorEnd)) return true;
      at = sectorEnd;
    }
    return this.isZero(start, start + FRAME_HEADER_BYTES);
  }
}

function parseHeader<Header>(path: string, frame: Buffer, expected: FileKind): Header {
  const foreign = new StartupError(`${path} is not a ${expected.kind} file`);
  let header: (Header & FileKind) | null;
  try {
    header = JSON.parse(frame.toString('utf8', FRAME_HEADER_BYTES));
  } catch {
    throw foreign;
  }
  if (header?.kind !== expected.kind) throw foreign;
  requireFormat(path, header.format, expected.format);
  return header;
}

export function readFrameFile<Header>(path: string, expected: FileKind, visitor: FrameVisitor<Header>): ReadOutcome {
  const descriptor = openSync(path, 'r');
  let at = 0;
  try {
    const file = new FileWindow(descriptor);
    const broken = (restFrom: number): ReadOutcome => ({
      ending: file.isZero(restFrom, file.size) ? 'garbled' : 'damaged',
      intactBytes: at,
      isHole: file.hasHoleInFrame(at, restFrom),
    });
    while (at < file.size || at === 0) {
      if (at + FRAME_HEADER_BYTES > file.size) return { ending: 'cut', intactBytes: at, isHole: false };
      const size = frameSize(file.read(at, FRAME_HEADER_BYTES), 0);
      if (size === undefined) return broken(at + FRAME_HEADER_BYTES);
      if (at + size > file.size) return { ending: 'cut', intactBytes: at, isHole: false };
      const frame = file.read(at, size);
      if (!isIntact(frame)) return broken(at + size);
      if (at === 0) visitor.header(parseHeader(path, frame, expected));
      else visitor.frame(frame);
      at += size;
    }
    return { ending: 'whole', intactBytes: at, isHole: false };
  } catch (error) {
    throw error instanceof MalformedFrame ? damageError(path, at) : withPath(error, path);
  } finally {
    closeSync(descriptor);
  }
}

/** Searches from `position` on for an intact frame of one size that passes the test, whatever lies before it. */
export function containsFrame(path: string, position: number, size: number, test: (frame: Buffer) => boolean): boolean {
  const lengths = frameOf(Buffer.alloc(size - FRAME_HEADER_BYTES)).subarray(0, 8);
  const descriptor = openSync(path, 'r');
  try {
    const file = new FileWindow(descriptor);
    for (let start = position; start + size <= file.size; start += READ_BYTES - size) {
      const bytes = file.read(start, Math.min(READ_BYTES, file.size - start));
      for (let at = bytes.indexOf(lengths); at >= 0 && at + size <= bytes.length; at = bytes.indexOf(lengths, at + 1)) {
        const frame = bytes.subarray(at, at + size);
        if (isIntact(frame) && test(frame)) return true;
      }
    }
    return false;
  } finally {
    closeSync(descriptor);
  }
}
