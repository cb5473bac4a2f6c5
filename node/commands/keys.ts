// The commands on keys of any type, and on whole databases.
import { type Span, sameBytes } from '../../protocol/bytes.ts';
import type { KEY_COMMANDS } from '../../protocol/commands/table.ts';
import { matchesGlob } from '../../protocol/glob.ts';
import { parseInt64 } from '../../protocol/integer.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import type { Database } from '../engine/database.ts';
import type { Key } from '../engine/key.ts';
import { HASH_SPACE } from '../engine/key-table.ts';
import type { NodeCall, NodeHandlers } from './call.ts';
import { answerScan, cursorAt, readScanOptions } from './scan-options.ts';

const SCAN_STEP_KEYS = 1024;
const RANDOM_AMONG_KEYS = 16;

export function databaseAt({ args, node }: NodeCall, index: number): Database {
  const number = args.integer(index);
  if (number !== (number | 0))
    throw refusals.because('value is out of range, value must between -2147483648 and 2147483647');
  const database = node.keyspace.databases[number];
  if (!database) throw refusals.noSuchDatabase;
  return database;
}

export function refuseIfSharded({ node }: NodeCall, what: string): void {
  if (node.keyspace.slotted) throw refusals.because(`${what} is not allowed in cluster mode`);
}

const countKeys =
  (test: (db: Database, key: Key) => boolean) =>
  ({ args, db, reply }: NodeCall) => {
    let count = 0;
    for (let at = 1; at < args.count; at++) if (test(db, args.key(at))) count++;
    reply.integer(count);
  };

const del = countKeys((db, key) => db.delete(key));
const exists = countKeys((db, key) => db.has(key));

/** Returns whether the key got a new name. */
function rename({ args, db }: NodeCall, replace: boolean): boolean {
  const [source, target] = [args.key(1), args.key(2)];
  if (!db.has(source)) throw refusals.noSuchKey;
  if (sameBytes(source, target) || (db.has(target) && !replace)) return false;
  db.transfer(source, db, target, false);
  return true;
}

function writeNames({ reply }: NodeCall, names: readonly Span[]): void {
  reply.array(names.length);
  for (const name of names) reply.bulk(name);
}

function checkFlushMode({ args }: NodeCall): void {
  if (args.count > 2 || (args.count === 2 && !args.is(1, 'async') && !args.is(1, 'sync'))) throw refusals.syntax;
}

function scan(call: NodeCall): void {
  const cursor = cursorAt(call, 1);
  const { count, type, matches } = readScanOptions(call, 2);
  const names: Span[] = [];
  const next = call.db.scan(cursor, count, (name, typeName) => {
    if ((type === undefined || type === typeName.toLowerCase()) && matches(name)) names.push(name);
  });
  answerScan(call, next, names);
}

function randomkey({ db, reply, node }: NodeCall): void {
  const names: Span[] = [];
  let cursor = Math.floor(Math.random() * HASH_SPACE * (node.keyspace.slotted ? SLOT_COUNT : 1));
  // From a random point to the end, then once more from the start, since the keys met may all have expired.
  for (let endsMet = 0; names.length < Math.min(RANDOM_AMONG_KEYS, db.size) && endsMet < 2; ) {
    cursor = db.scan(cursor, RANDOM_AMONG_KEYS, (name) => names.push(name));
    if (cursor === 0) endsMet++;
  }
  reply.bulk(names[Math.floor(Math.random() * names.length)]);
}

export const keyHandlers: NodeHandlers<typeof KEY_COMMANDS> = {
  del,
  unlink: del,
  exists,
  touch: exists,
  type: ({ args, db, reply }) => reply.status(db.typeOf(args.key(1)) ?? 'none'),

  rename(call) {
    rename(call, true);
    call.reply.ok();
  },

  renamenx: (call) => call.reply.flag(rename(call, false)),

  copy(call) {
    const { args, db, reply } = call;
    let target = db;
    let replace = false;
    for (let at = 3; at < args.count; at++) {
      if (args.is(at, 'replace')) replace = true;
      else if (args.is(at, 'db')) target = databaseAt(call, ++at);
      else throw refusals.syntax;
    }
    if (target !== db) refuseIfSharded(call, 'Copying to another database');
    const [key, targetKey] = [args.key(1), args.key(2)];
    if (target === db && sameBytes(key, targetKey)) throw refusals.sameObject;
    const possible = db.has(key) && (!target.has(targetKey) || replace);
    if (possible) db.transfer(key, target, targetKey, true);
    reply.flag(possible);
  },

  move(call) {
    const { args, db, reply } = call;
    refuseIfSharded(call, 'MOVE');
    const target = databaseAt(call, 2);
    if (target === db) throw refusals.sameObject;
    const key = args.key(1);
    const possible = db.has(key) && !target.has(key);
    if (possible) db.transfer(key, target, key, false);
    reply.flag(possible);
  },

  keys(call) {
    const pattern = call.args.bytes(1);
    const names: Span[] = [];
    let cursor = 0;
    do cursor = call.db.scan(cursor, SCAN_STEP_KEYS, (name) => matchesGlob(pattern, name) && names.push(name));
    while (cursor !== 0);
    writeNames(call, names);
  },

  scan,
  randomkey,
  dbsize: ({ db, reply }) => reply.integer(db.size),

  flushdb(call) {
    checkFlushMode(call);
    call.db.flush();
    call.reply.ok();
  },

  flushall(call) {
    checkFlushMode(call);
    for (const database of call.node.keyspace.databases) database.flush();
    call.reply.ok();
  },

  swapdb(call) {
    refuseIfSharded(call, 'SWAPDB');
    for (const [index, ordinal] of ['first', 'second'].entries()) {
      const number = Number(parseInt64(call.args.bytes(index + 1)));
      if (number !== (number | 0)) throw refusals.because(`invalid ${ordinal} DB index`);
    }
    databaseAt(call, 1).swapWith(databaseAt(call, 2));
    call.reply.ok();
  },
};
