// The shape of a row of the command table.

export type CommandFlag =
  /** Changes data. */
  | 'write'
  /** Reads data and changes none. */
  | 'readonly'
  | 'denyoom'
  | 'admin'
  | 'pubsub'
  | 'fast'
  /** Allowed before AUTH. */
  | 'no_auth';

/** Argument indexes. A negative `last` counts from the end. */
export type KeyPositions = readonly [first: number, last: number, step: number];

export interface Signature {
  /** The number of arguments with the name; if negative, the least number. */
  readonly arity: number;
  readonly flags: readonly CommandFlag[];
  readonly keys?: KeyPositions;
  readonly syntax: string;
  readonly summary: string;
}

/** Rows by lower-case name. A subcommand is `container|name`. */
export type CommandFamily = Readonly<Record<string, Signature>>;

export const ONE_KEY: KeyPositions = [1, 1, 1];
export const TWO_KEYS: KeyPositions = [1, 2, 1];
export const ALL_KEYS: KeyPositions = [1, -1, 1];
export const KEY_VALUE_PAIRS: KeyPositions = [1, -1, 2];

export function row(
  arity: number,
  flags: readonly CommandFlag[],
  syntax: string,
  summary: string,
  keys?: KeyPositions,
): Signature {
  return { arity, flags, syntax, summary, keys };
}
