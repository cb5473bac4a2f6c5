// Raft's disk: one append-only file with a frame for each write, so a crash keeps all of a write or none of it.
import { appendFileSync, closeSync, fdatasync, fdatasyncSync, ftruncateSync, openSync } from 'node:fs';
import { FRAME_HEADER_BYTES, frameOf } from '../../protocol/frame.ts';
import { replaceFile } from '../../runtime/durable-file.ts';
import { damageError, type FileKind, headerFrame, readFrameFile } from '../../runtime/frame-file.ts';
import { invariant } from '../../runtime/invariant.ts';
import { foundingWrite, type Member, type Write } from './records.ts';

const RAFT_LOG: FileKind = { kind: 'picket-raft-log', format: 1 };

export interface StoreHeader {
  /** The member whose votes these are. */
  readonly owner: string;
  readonly founders: readonly Member[];
}

export interface StoreContent {
  readonly header: StoreHeader;
  readonly writes: readonly Write[];
  readonly intactBytes: number;
  /** The file ends in a write that a crash interrupted. */
  readonly isTorn: boolean;
}

const writeFrame = (write: Write): Buffer => frameOf(Buffer.from(JSON.stringify(write)));

export function createStore(path: string, header: StoreHeader): void {
  replaceFile(path, Buffer.concat([headerFrame(RAFT_LOG, header), writeFrame(foundingWrite(header.founders))]));
}

export function readStore(path: string): StoreContent {
  let header: StoreHeader | undefined;
  const writes: Write[] = [];
  const { ending, intactBytes } = readFrameFile<StoreHeader>(path, RAFT_LOG, {
    header: ({ owner, founders }) => {
      header = { owner, founders };
    },
    frame: (frame) => writes.push(JSON.parse(frame.toString('utf8', FRAME_HEADER_BYTES))),
  });
  // The file was created whole, with its founding write, so no crash explains the loss of that.
  if (ending === 'damaged' || !header || writes.length === 0) throw damageError(path, intactBytes);
  return { header, writes, intactBytes, isTorn: ending !== 'whole' };
}

export class Store {
  readonly #path: string;
  readonly #descriptor: number;
  #sync: Promise<unknown> = Promise.resolve();
  #isWritable = true;

  /** Opens the file for appending after its intact part. */
  constructor(path: string, intactBytes: number) {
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
      appendFileSync(this.#descriptor, writeFrame(write));
      const sync = new Promise<Error | null>((resolve) => fdatasync(this.#descriptor, resolve));
      this.#sync = sync;
      const failure = await sync;
      if (failure) throw failure;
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
}
