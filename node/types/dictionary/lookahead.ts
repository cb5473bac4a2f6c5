// Touches the memory that a batch of dictionary lookups will need, as `engine/lookahead.ts` does for keys. Each step
// has a loop of its own, so that its cache misses overlap.
import { EMPTY_BLOCK, type Span } from '../../../protocol/bytes.ts';
import { hashOf } from '../../engine/key.ts';
import { Dictionary, type Handle, NO_HANDLE } from './dictionary.ts';
import { slotPlaceOf } from './page.ts';

export const MAX_EXPECTED = 64;
/** A typical element's last bytes, which are often on the next cache line. */
const ELEMENT_TAIL = 32;

const NO_DICTIONARY = new Dictionary();
const NO_TABLE = NO_DICTIONARY.tableOf(0);

const dictionaries = Array.from({ length: MAX_EXPECTED }, () => NO_DICTIONARY);
const tables = dictionaries.map(() => NO_TABLE);
const cellsOf = dictionaries.map(() => NO_TABLE.cells);
const blocks = dictionaries.map(() => EMPTY_BLOCK);
const viewsOf = dictionaries.map(() => EMPTY_BLOCK.view);
const hashes = new Int32Array(MAX_EXPECTED);
const handles = new Int32Array(MAX_EXPECTED);
const places = new Int32Array(MAX_EXPECTED);
/** Loads that feed nothing would be optimized away. */
const sink = new Int32Array(1);
let count = 0;

export function expectMember(dictionary: Dictionary, { block, start, end }: Span): void {
  dictionaries[count] = dictionary;
  hashes[count++] = hashOf(block, start, end);
}

export function touchMembers(): void {
  const length = count;
  let sum = 0;
  for (let index = 0; index < length; index++) tables[index] = dictionaries[index].tableOf(hashes[index]);
  for (let index = 0; index < length; index++) cellsOf[index] = tables[index].cells;
  for (let index = 0; index < length; index++) places[index] = tables[index].homeOf(hashes[index]);
  for (let index = 0; index < length; index++) sum ^= cellsOf[index][places[index]];
  sink[0] = sum;
  count = 0;
  for (let index = 0; index < length; index++) {
    const table = tables[index];
    const handle = table.handleAt(table.probe(hashes[index], places[index]));
    if (handle !== NO_HANDLE) expectElement(dictionaries[index], handle);
  }
  touchElements();
}

export function expectElement(dictionary: Dictionary, handle: Handle): void {
  dictionaries[count] = dictionary;
  handles[count++] = handle;
}

export function touchElements(): void {
  const length = count;
  let sum = 0;
  for (let index = 0; index < length; index++) blocks[index] = dictionaries[index].blockOf(handles[index]);
  for (let index = 0; index < length; index++) viewsOf[index] = blocks[index].view;
  for (let index = 0; index < length; index++) sum ^= blocks[index].bytes.length;
  // An element with a block of its own is longer than any table of slots.
  for (let index = 0; index < length; index++) sum ^= viewsOf[index].getUint8(slotPlaceOf(handles[index]));
  for (let index = 0; index < length; index++) places[index] = dictionaries[index].placeOf(handles[index]);
  for (let index = 0; index < length; index++) {
    const { bytes } = blocks[index];
    sum ^= bytes[places[index]] ^ bytes[Math.min(places[index] + ELEMENT_TAIL, bytes.length - 1)];
  }
  sink[0] ^= sum;
  count = 0;
}

/** Lets go of the dictionaries of past batches, which may be gone. */
export function forgetMembers(): void {
  dictionaries.fill(NO_DICTIONARY);
  tables.fill(NO_TABLE);
  cellsOf.fill(NO_TABLE.cells);
  blocks.fill(EMPTY_BLOCK);
  viewsOf.fill(EMPTY_BLOCK.view);
}
