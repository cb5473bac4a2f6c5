// What the engine needs from each type of collection. The types themselves are in `node/types/`.
import type { Dictionary } from '../types/dictionary/dictionary.ts';
import type { Entry } from './entry.ts';
import type { OperandReader, OperandWriter } from './operands.ts';

/** A value too big to be packed into its key's record. It owns its memory, and keeps the bulk of it off the heap. */
export interface ValueObject {
  /** Asked after every change, so it must not count. */
  readonly usedBytes: number;
  /** Where its members are looked up, if they are. */
  readonly dictionary?: Dictionary;
  clone(): ValueObject;
}

export interface ValueType {
  /** For OBJECT ENCODING, in Redis's words. */
  encodingOf(entry: Entry): string;
  /**
   * Writes steps that build the value from nothing. It yields between steps, every few kilobytes, and the value does
   * not change until it is done.
   */
  save(entry: Entry, step: (code: number) => OperandWriter): Iterable<void>;
  /** Applies a step that was logged or saved. One that makes no sense must fail `requireSense`. */
  replay(entry: Entry, code: number, operands: OperandReader): void;
  /** For a type whose parts expire, which must also call `Entry.noteDeadline`. */
  readonly parts?: {
    /** No part expires before this; infinite if none will. */
    nextDeadline(entry: Entry): number;
    /** Removes and logs expired parts, or as many as a fraction of a millisecond allows. */
    reclaim(entry: Entry): void;
  };
}
