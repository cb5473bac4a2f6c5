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
import { Notice } from '../engine/notices.ts';
import { TYPE_NAMES } from '../engine/record.ts';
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

/** As `Database.delete`, and announces it. */
export function deleteKey(db: Database, key: Key): boolean {
  const existed = db.delete(key);
  if (existed) db.notify(Notice.generic, 'del', key);
  return existed;
}

/** False if the name is taken and must not be replaced. Redis announces a replaced key as a new one. */
function claim(db: Database, key: Key, replace: boolean): boolean {
  if (!db.has(key)) return true;
  if (replace) db.notify(Notice.newKey, 'new', key);
  return replace;
}

/** Returns whether the key got a new name. */
function rename({ args, db }: NodeCall, replace: boolean): boolean {
  const source = args.key(1);
  const target = args.key(2);
  if (!db.has(source)) throw refusals.noSuchKey;
  if (sameBytes(source, target) || !claim(db, target, replace)) return false;
  db.transfer(source, db, target, false);
  db.notify(Notice.generic, 'rename_from', source);
  db.notify(Notice.generic, 'rename_to', target);
  return true;
}

function flush({ args, reply, node }: NodeCall, databases: readonly Database[]): void {
  if (args.count > 2 || (args.count === 2 && !args.is(1, 'async') && !args.is(1, 'sync'))) throw refusals.syntax;
  for (const database of databases) database.flush();
  node.frontend.tracking.invalidateAll();
  reply.ok();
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
  const wanted = Math.min(RANDOM_AMONG_KEYS, db.size);
  let cursor = Math.floor(Math.random() * HASH_SPACE * (node.keyspace.slotted ? SLOT_COUNT : 1));
  // From a random point to the end, then once more from the start, since the keys met may all have expired.
  for (let endsMet = 0; names.length < wanted && endsMet < 2; ) {
    cursor = db.scan(cursor, RANDOM_AMONG_KEYS, (name) => names.push(name));
    if (cursor === 0) endsMet++;
  }
  reply.bulk(names[Math.floor(Math.random() * names.length)]);
}

export const keyHandlers: NodeHandlers<typeof KEY_COMMANDS> = {
  del: countKeys(deleteKey),
  unlink: countKeys(deleteKey),
  exists: countKeys((db, key) => db.readType(key, false) !== undefined),
  touch: countKeys((db, key) => db.readType(key, true) !== undefined),

  type({ args, db, reply }) {
    const type = db.readType(args.key(1), false);
    reply.status(type === undefined ? 'none' : TYPE_NAMES[type]);
  },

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
    const possible = db.readType(key, true) !== undefined && claim(target, targetKey, replace);
    if (possible) {
      db.transfer(key, target, targetKey, true);
      target.notify(Notice.generic, 'copy_to', targetKey);
    }
    reply.flag(possible);
  },

  move(call) {
    const { args, db, reply } = call;
    refuseIfSharded(call, 'MOVE');
    const target = databaseAt(call, 2);
    if (target === db) throw refusals.sameObject;
    const key = args.key(1);
    const possible = db.has(key) && !target.has(key);
    if (possible) {
      db.transfer(key, target, key, false);
      db.notify(Notice.generic, 'move_from', key);
      target.notify(Notice.generic, 'move_to', key);
    }
    reply.flag(possible);
  },

  keys({ args, db, reply }) {
    const pattern = args.bytes(1);
    const replyStart = reply.output.end;
    let count = 0;
    const answer = (name: Span): void => {
      if (!matchesGlob(pattern, name)) return;
      reply.bulk(name);
      count++;
    };
    let cursor = 0;
    do cursor = db.scan(cursor, SCAN_STEP_KEYS, answer);
    while (cursor !== 0);
    reply.prefix(replyStart, 'array', count);
  },

  scan,
  randomkey,
  dbsize: ({ db, reply }) => reply.integer(db.size),
  flushdb: (call) => flush(call, [call.db]),
  flushall: (call) => flush(call, call.node.keyspace.databases),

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
