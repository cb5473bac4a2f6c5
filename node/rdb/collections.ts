// Reads lists, sets, hashes and sorted sets in all of Redis's forms, and writes them in the plain ones.
import { NO_BYTES, type Slice } from '../../protocol/bytes.ts';
import { parseDouble } from '../../protocol/double.ts';
import { parseInt64 } from '../../protocol/integer.ts';
import { HASH, LIST, NO_DEADLINE, SET, SORTED_SET } from '../engine/record.ts';
import { Dictionary } from '../types/dictionary/dictionary.ts';
import { BigHash } from '../types/hash/big-hash.ts';
import { Hash } from '../types/hash/hash.ts';
import { List } from '../types/list/list.ts';
import { visitAll } from '../types/positions.ts';
import { MemberSet } from '../types/set/member-set.ts';
import { IndexedMembers } from '../types/sorted-set/indexed-members.ts';
import { SortedSet } from '../types/sorted-set/sorted-set.ts';
import type { Decoded } from './decoded.ts';
import { RDB_VERSION, requireFormat, VALKEY_VERSION, ValueForm } from './format.ts';
import { type Elements, ListpackReader } from './listpack.ts';
import { IntsetReader, ZiplistReader, ZipmapReader } from './packings.ts';
import type { RdbReader } from './reader.ts';
import type { RdbWriter } from './writer.ts';

/** How a node of a list says what it is. */
const [PLAIN_NODE, PACKED_NODE] = [1, 2];
/** In place of the length of a score's text. */
const SPECIAL_SCORES: Readonly<Record<number, number>> = { 253: Number.NaN, 254: Infinity, 255: -Infinity };
const NO_VALKEY_DEADLINE = -1;

const PACKINGS: Readonly<Record<number, new (bytes: Slice) => Elements>> = {
  [ValueForm.hashZipmap]: ZipmapReader,
  [ValueForm.setIntset]: IntsetReader,
  [ValueForm.listZiplist]: ZiplistReader,
  [ValueForm.sortedSetZiplist]: ZiplistReader,
  [ValueForm.hashZiplist]: ZiplistReader,
  [ValueForm.hashListpack]: ListpackReader,
  [ValueForm.sortedSetListpack]: ListpackReader,
  [ValueForm.setListpack]: ListpackReader,
  [ValueForm.hashListpackWithDeadlines]: ListpackReader,
};

function charged(reader: RdbReader, element: Slice): Slice {
  reader.charge(element.length);
  return element;
}

/** Calls `readOne` for each member, field or element, with a way to read its next string. */
function readEach(reader: RdbReader, form: number, readOne: (next: () => Slice) => void): void {
  const packed = form in PACKINGS ? new PACKINGS[form](reader.string()) : undefined;
  const next = (): Slice => charged(reader, packed ? packed.next() : reader.string());
  if (packed) while (!packed.isAtEnd) readOne(next);
  else for (let left = reader.count(); left > 0; left--) readOne(next);
}

function visitList(reader: RdbReader, form: number, visit: (element: Slice) => void): void {
  const readOne = (next: () => Slice): void => visit(next());
  if (form === ValueForm.list || form === ValueForm.listZiplist) {
    readEach(reader, form, readOne);
    return;
  }
  for (let left = reader.count(); left > 0; left--) {
    const kind = form === ValueForm.listOfZiplists ? PACKED_NODE : reader.length();
    requireFormat(kind === PLAIN_NODE || kind === PACKED_NODE, 'a node of a list is of an unknown kind');
    // A packed node is laid out as a whole small collection is.
    const like = form === ValueForm.listOfZiplists ? ValueForm.listZiplist : ValueForm.setListpack;
    if (kind === PACKED_NODE) readEach(reader, like, readOne);
    else visit(charged(reader, reader.string()));
  }
}

export function readList(reader: RdbReader, form: number): Decoded {
  const again = reader.fork();
  let length = 0;
  visitList(reader, form, () => length++);
  requireFormat(length > 0, 'a list is empty');
  return (db, key) => {
    const list = new List(db.write(key, LIST));
    visitList(again, form, (element) => list.push('right', element));
  };
}

export function readSet(reader: RdbReader, form: number): Decoded {
  const members = new Dictionary();
  readEach(reader, form, (next) => {
    const { size } = members;
    members.findOrAdd(next(), NO_BYTES);
    requireFormat(members.size > size, 'a set repeats a member');
  });
  requireFormat(members.size > 0, 'a set is empty');
  return (db, key) => new MemberSet(db.write(key, SET)).adopt(members);
}

function readScore(reader: RdbReader, form: number, next: () => Slice): number {
  if (form === ValueForm.sortedSet) return reader.double();
  if (form !== ValueForm.sortedSetWithTextScores) return parseDouble(next()) ?? Number.NaN;
  const length = reader.byte();
  return SPECIAL_SCORES[length] ?? parseDouble(reader.raw(length)) ?? Number.NaN;
}

export function readSortedSet(reader: RdbReader, form: number): Decoded {
  const members = new IndexedMembers();
  readEach(reader, form, (next) => {
    const member = next();
    const score = readScore(reader, form, next);
    requireFormat(!Number.isNaN(score), 'a score is not a number');
    requireFormat(Number.isNaN(members.put(member, score)), 'a sorted set repeats a member');
  });
  requireFormat(members.size > 0, 'a sorted set is empty');
  return (db, key) => new SortedSet(db.write(key, SORTED_SET)).adopt(members);
}

/** For the forms that have it after the field's value. */
function readDeadline(reader: RdbReader, form: number, next: () => Slice): number {
  if (form === ValueForm.hashListpackWithDeadlines) return Number(parseInt64(next()));
  if (form !== ValueForm.valkeyHashWithDeadlines) return NO_DEADLINE;
  const time = reader.time();
  return time === NO_VALKEY_DEADLINE ? NO_DEADLINE : time || 1;
}

export function readHash(reader: RdbReader, form: number): Decoded {
  const hasEarliest = form === ValueForm.hashWithDeadlines || form === ValueForm.hashListpackWithDeadlines;
  const earliest = hasEarliest ? Number(reader.integer(8)) : 0;
  const staged = new BigHash();
  const { fields } = staged;
  readEach(reader, form, (next) => {
    const { size } = fields;
    // Zero is none, and one is the earliest.
    const offset = form === ValueForm.hashWithDeadlines ? reader.length() : 0;
    const handle = fields.findOrAdd(next(), next());
    const deadline = offset > 0 ? earliest + offset - 1 : readDeadline(reader, form, next);
    requireFormat(fields.size > size, 'a hash repeats a field');
    requireFormat(Number.isSafeInteger(deadline) && deadline >= 0, 'a deadline is out of range');
    staged.setDeadline(handle, deadline);
  });
  requireFormat(fields.size > 0, 'a hash is empty');
  return (db, key) => {
    const hash = new Hash(db.write(key, HASH));
    visitAll(fields, (handle) => {
      const deadline = staged.deadlineAt(handle);
      if (deadline === NO_DEADLINE || deadline > db.now)
        hash.set(fields.memberOf(handle), fields.valueAt(handle), deadline);
    });
  };
}

export function writeList(writer: RdbWriter, list: List): void {
  writer.byte(ValueForm.list).length(list.length);
  for (const element of list) writer.string(element);
}

export function writeSet(writer: RdbWriter, set: MemberSet): void {
  writer.byte(ValueForm.set).length(set.size);
  set.forEach((member) => void writer.string(member));
}

export function writeSortedSet(writer: RdbWriter, sortedSet: SortedSet): void {
  writer.byte(ValueForm.sortedSet).length(sortedSet.size);
  sortedSet.forEach((member, score) => void writer.string(member).double(score));
}

/** Returns the version that a reader must know. Redis 7.2 has no form for deadlines, so a hash with any gets Valkey's. */
export function writeHash(writer: RdbWriter, hash: Hash): number {
  let hasDeadlines = false;
  if (hash.earliest !== Number.POSITIVE_INFINITY) {
    visitAll(hash, (position) => {
      hasDeadlines ||= hash.deadlineAt(position) !== NO_DEADLINE;
    });
  }
  writer.byte(hasDeadlines ? ValueForm.valkeyHashWithDeadlines : ValueForm.hash).length(hash.size);
  visitAll(hash, (position) => {
    writer.string(hash.fieldAt(position)).string(hash.valueAt(position));
    if (hasDeadlines) writer.integer(hash.deadlineAt(position) || NO_VALKEY_DEADLINE, 8);
  });
  return hasDeadlines ? VALKEY_VERSION : RDB_VERSION;
}
