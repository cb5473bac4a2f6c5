// DUMP and RESTORE, which carry a value in Redis's format.
import type { Span } from '../../protocol/bytes.ts';
import type { PAYLOAD_COMMANDS } from '../../protocol/commands/table.ts';
import type { Arguments } from '../../protocol/resp/arguments.ts';
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import { Notice } from '../engine/notices.ts';
import { NO_DEADLINE } from '../engine/record.ts';
import type { Decoded } from '../rdb/decoded.ts';
import { MalformedRdb, OversizedRdb, requireFormat } from '../rdb/format.ts';
import { openPayload, sealPayload } from '../rdb/payload.ts';
import { readValue, writeValue } from '../rdb/values.ts';
import { RdbTooLong, RdbWriter } from '../rdb/writer.ts';
import type { NodeCall, NodeHandlers } from './call.ts';
import { deadlineFrom, MILLISECONDS, UNIX_MILLISECONDS } from './expiry.ts';

const MAX_PAYLOAD_BYTES = 1 << 30;

interface RestoreOptions {
  replaces: boolean;
  isAbsolute: boolean;
  idleSeconds?: number;
  frequency?: number;
}

function readOptions(args: Arguments): RestoreOptions {
  const options: RestoreOptions = { replaces: false, isAbsolute: false };
  for (let at = 4; at < args.count; at++) {
    if (args.is(at, 'replace')) options.replaces = true;
    else if (args.is(at, 'absttl')) options.isAbsolute = true;
    else if (args.is(at, 'idletime') && options.frequency === undefined) options.idleSeconds = args.integer(++at);
    else if (args.is(at, 'freq') && options.idleSeconds === undefined) options.frequency = args.integer(++at);
    else throw refusals.syntax;
    const { idleSeconds = 0, frequency = 0 } = options;
    if (idleSeconds < 0) throw refusals.because('Invalid IDLETIME value, must be >= 0');
    if (frequency < 0 || frequency > 255) throw refusals.because('Invalid FREQ value, must be >= 0 and <= 255');
  }
  return options;
}

function decode(bytes: Span): { store: Decoded; storedBytes: number } {
  const payload = openPayload(bytes);
  if (!payload) throw refusals.because('DUMP payload version or checksum are wrong');
  const { reader, version } = payload;
  try {
    const store = readValue(reader, reader.byte(), version);
    requireFormat(reader.isAtEnd, 'bytes follow the value');
    return { store, storedBytes: reader.chargedBytes };
  } catch (error) {
    if (error instanceof OversizedRdb) throw refusals.because(`Bad data format: ${error.message}`);
    throw error instanceof MalformedRdb ? refusals.because('Bad data format') : error;
  }
}

function restore(call: NodeCall): void {
  const { args, db, reply } = call;
  const options = readOptions(args);
  const key = args.key(1);
  if (!options.replaces && db.has(key)) throw new Refusal('BUSYKEY Target key name already exists.');
  const time = args.int64(2);
  if (time < 0) throw refusals.because('Invalid TTL value, must be >= 0');
  const { store, storedBytes } = decode(args.bytes(3));
  const form = options.isAbsolute ? UNIX_MILLISECONDS : MILLISECONDS;
  const deadline = time === 0 ? NO_DEADLINE : deadlineFrom(call, time, form);
  call.node.keyspace.journal.requireRoom(storedBytes);
  db.store.records.arena.requireRoom();
  // Unlike a STORE, it announces a new key when it replaces one, as in Redis.
  const isReplaced = db.delete(key);
  if (deadline === NO_DEADLINE || deadline > db.now) store(db, key);
  if (db.has(key)) {
    if (deadline !== NO_DEADLINE) db.expireAt(key, deadline);
    db.setUsage(key, options);
    db.notify(Notice.generic, 'restore', key);
  } else if (isReplaced) {
    db.notify(Notice.generic, 'del', key);
  }
  reply.ok();
}

export const payloadHandlers: NodeHandlers<typeof PAYLOAD_COMMANDS> = {
  dump({ args, db, reply }) {
    const writer = new RdbWriter(MAX_PAYLOAD_BYTES);
    try {
      const version = writeValue(writer, db, args.key(1));
      reply.bulk(version === undefined ? undefined : sealPayload(writer, version));
    } catch (error) {
      throw error instanceof RdbTooLong ? refusals.replyTooLong : error;
    }
  },

  restore,
};
