// How commands reach a hash, and announce what they did to it.
import type { Entry } from '../engine/entry.ts';
import { Notice } from '../engine/notices.ts';
import { HASH } from '../engine/record.ts';
import { Hash } from '../types/hash/hash.ts';
import type { NodeCall } from './call.ts';

/** A master logs the end of expired fields before it answers without them, so no later master brings them back. */
function open({ db }: NodeCall, entry: Entry): Hash {
  const hash = new Hash(entry);
  if (hash.isDue && entry.keyspace.deletesExpired && !db.store.isBeingSaved(entry.key)) {
    entry.prepare();
    hash.reclaim();
  }
  return hash;
}

export const readHash = (call: NodeCall): Hash => open(call, call.db.read(call.args.key(1), HASH));
export const writeHash = (call: NodeCall): Hash => open(call, call.db.write(call.args.key(1), HASH));

/** For the last event of a command, which may have emptied the hash. */
export function announce({ db }: NodeCall, { entry }: Hash, event: string): void {
  db.notify(Notice.hash, event, entry.key);
  if (!entry.exists) db.notify(Notice.generic, 'del', entry.key);
}
