// A value that has been read and checked in full, so that storing it cannot fail half way.
import type { Database } from '../engine/database.ts';
import type { Key } from '../engine/key.ts';

/** Call it once, for a missing key, while the bytes that were read still last. A hash may turn out to have expired. */
export type Decoded = (db: Database, key: Key) => void;
