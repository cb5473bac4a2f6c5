// The numbers of Redis's RDB format, which its files and its DUMP payloads share.

/** Redis 7.2's, which Valkey and all later versions of Redis read. */
export const RDB_VERSION = 11;
export const NEWEST_REDIS_VERSION = 14;
/** Valkey left Redis's numbering when it gave hash fields deadlines. */
export const VALKEY_VERSION = 80;

/** The first byte of a length, or its top two bits. */
export const LengthForm = { sixBits: 0, fourteenBits: 1, fourBytes: 0x80, eightBytes: 0x81 } as const;

/** The first byte of a string that is not simply a length and bytes. */
export const StringForm = { int8: 0xc0, int16: 0xc1, int32: 0xc2, lzf: 0xc3 } as const;

/** The byte before a value. */
export const ValueForm = {
  string: 0,
  list: 1,
  set: 2,
  sortedSetWithTextScores: 3,
  hash: 4,
  sortedSet: 5,
  module: 7,
  hashZipmap: 9,
  listZiplist: 10,
  setIntset: 11,
  sortedSetZiplist: 12,
  hashZiplist: 13,
  listOfZiplists: 14,
  firstStream: 15,
  hashListpack: 16,
  sortedSetListpack: 17,
  listOfListpacks: 18,
  streamWithCounters: 19,
  setListpack: 20,
  streamWithActiveTimes: 21,
  /** Only under Valkey's version. */
  valkeyHashWithDeadlines: 22,
  hashWithDeadlines: 24,
  hashListpackWithDeadlines: 25,
  streamWithProducers: 26,
  streamWithReleases: 27,
} as const;

/** The only thing that reading throws, whatever the bytes. */
export class MalformedRdb extends Error {}

/** For data that may be right, and is past a limit of Picket's. */
export class OversizedRdb extends MalformedRdb {}

export function requireWithinLimit(isWithin: boolean, limit: string): void {
  if (!isWithin) throw new OversizedRdb(limit);
}

export function requireFormat(isWellFormed: boolean, what: string): asserts isWellFormed {
  if (!isWellFormed) throw new MalformedRdb(what);
}
