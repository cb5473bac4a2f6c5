// One key's value in the RDB format, whatever its type.
import type { Database } from '../engine/database.ts';
import type { Key } from '../engine/key.ts';
import { BLOOM, HASH, LIST, NO_DEADLINE, SET, SORTED_SET, STREAM, STRING } from '../engine/record.ts';
import { Bloom } from '../types/bloom/bloom.ts';
import { Hash } from '../types/hash/hash.ts';
import { List } from '../types/list/list.ts';
import { MemberSet } from '../types/set/member-set.ts';
import { SortedSet } from '../types/sorted-set/sorted-set.ts';
import { Stream } from '../types/stream/stream.ts';
import { readBloom, writeBloom } from './blooms.ts';
import * as collections from './collections.ts';
import type { Decoded } from './decoded.ts';
import { RDB_VERSION, requireFormat, VALKEY_VERSION, ValueForm } from './format.ts';
import type { RdbReader } from './reader.ts';
import { readStream, writeStream } from './streams.ts';
import type { RdbWriter } from './writer.ts';

function readString(reader: RdbReader): Decoded {
  const value = reader.string();
  reader.charge(value.length);
  return (db, key) => db.setString(key, value, NO_DEADLINE);
}

const READERS: Readonly<Record<number, (reader: RdbReader, form: number) => Decoded>> = {
  [ValueForm.string]: readString,
  [ValueForm.list]: collections.readList,
  [ValueForm.listZiplist]: collections.readList,
  [ValueForm.listOfZiplists]: collections.readList,
  [ValueForm.listOfListpacks]: collections.readList,
  [ValueForm.set]: collections.readSet,
  [ValueForm.setIntset]: collections.readSet,
  [ValueForm.setListpack]: collections.readSet,
  [ValueForm.sortedSet]: collections.readSortedSet,
  [ValueForm.sortedSetWithTextScores]: collections.readSortedSet,
  [ValueForm.sortedSetZiplist]: collections.readSortedSet,
  [ValueForm.sortedSetListpack]: collections.readSortedSet,
  [ValueForm.hash]: collections.readHash,
  [ValueForm.hashZipmap]: collections.readHash,
  [ValueForm.hashZiplist]: collections.readHash,
  [ValueForm.hashListpack]: collections.readHash,
  [ValueForm.hashWithDeadlines]: collections.readHash,
  [ValueForm.hashListpackWithDeadlines]: collections.readHash,
  [ValueForm.valkeyHashWithDeadlines]: collections.readHash,
  [ValueForm.firstStream]: readStream,
  [ValueForm.streamWithCounters]: readStream,
  [ValueForm.streamWithActiveTimes]: readStream,
  [ValueForm.streamWithProducers]: readStream,
  [ValueForm.streamWithReleases]: readStream,
  [ValueForm.module]: readBloom,
};

/** The form is given apart, since a file has the key between it and the value. */
export function readValue(reader: RdbReader, form: number, version: number): Decoded {
  // From this form on, Redis and Valkey each have their own.
  const isValkeys = form === ValueForm.valkeyHashWithDeadlines;
  const isKnown = form < ValueForm.valkeyHashWithDeadlines || isValkeys === (version === VALKEY_VERSION);
  requireFormat(isKnown && form in READERS, 'a value has an unknown form');
  return READERS[form](reader, form);
}

/** Writes the form and the value. Returns the version that a reader must know, or undefined if the key is missing. */
export function writeValue(writer: RdbWriter, db: Database, key: Key): number | undefined {
  const type = db.inspect(key)?.type ?? STRING;
  if (type === STRING) {
    const value = db.readString(key);
    if (value) writer.byte(ValueForm.string).string(value);
    return value && RDB_VERSION;
  }
  const entry = db.read(key, type);
  if (type === HASH) {
    const hash = new Hash(entry);
    return hash.size === 0 ? undefined : collections.writeHash(writer, hash);
  }
  if (type === LIST) collections.writeList(writer, new List(entry));
  else if (type === SET) collections.writeSet(writer, new MemberSet(entry));
  else if (type === SORTED_SET) collections.writeSortedSet(writer, new SortedSet(entry));
  else if (type === STREAM) writeStream(writer, new Stream(entry));
  else if (type === BLOOM) writeBloom(writer, new Bloom(entry));
  return RDB_VERSION;
}
