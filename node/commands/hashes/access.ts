// How commands reach a hash, and announce what they did to it.
import type { Entry } from '../../engine/entry.ts';
import { Notice } from '../../engine/notices.ts';
import { HASH } from '../../engine/record.ts';
import { Hash } from '../../types/hash/hash.ts';
import type { NodeCall } from '../call.ts';

/** A master logs the end of expired fields, a lot at a time, before it answers without them. */
function open(entry: Entry): Hash {
  const hash = new Hash(entry);
  if (hash.isDue && hash.prepareReclaiming()) hash.reclaim();
  return hash;
}

export const readHash = ({ args, db }: NodeCall): Hash => open(db.read(args.key(1), HASH));
export const writeHash = ({ args, db }: NodeCall): Hash => open(db.write(args.key(1), HASH));

/** For the last event of a command, which may have emptied the hash. */
export function announce({ db }: NodeCall, { entry }: Hash, event: string): void {
  db.notify(Notice.hash, event, entry.key);
  if (!entry.exists) db.notify(Notice.generic, 'del', entry.key);
}
