// The shape of a row of the command table.

export type CommandFlag =
  /** Changes data. */
  | 'write'
  /** Reads data and changes none. */
  | 'readonly'
  /** Runs other commands, which may write. */
  | 'may_write'
  /** Held by CLIENT PAUSE WRITE, though it changes no key. */
  | 'may_replicate'
  | 'denyoom'
  | 'blocking'
  /** Refused in a script. */
  | 'noscript'
  /** Refused in a transaction. */
  | 'no_multi'
  /** Allowed while a script is busy. */
  | 'allow_busy'
  | 'admin'
  | 'pubsub'
  | 'fast'
  /** Allowed before AUTH. */
  | 'no_auth';

/** Argument indexes. A negative `last` counts from the end. */
export type KeyPositions = readonly [first: number, last: number, step: number];

/** Keys whose places depend on the arguments. */
export type KeySearch =
  /** That argument is their number, and they follow it. */
  | { readonly countAt: number }
  /** They follow one of these option words: the argument after the last such, or half of all after the first. */
  | {
      readonly after: readonly string[];
      readonly from: number;
      readonly take: 'next' | 'half';
      /** The other options that have values, and how many. */
      readonly skipping: Readonly<Record<string, number>>;
    };

export interface Signature {
  /** The number of arguments with the name; if negative, the least number. */
  readonly arity: number;
  readonly flags: readonly CommandFlag[];
  readonly keys?: KeyPositions;
  readonly moreKeys?: KeySearch;
  readonly syntax: string;
  readonly summary: string;
}

/** Rows by lower-case name. A subcommand is `container|name`. */
export type CommandFamily = Readonly<Record<string, Signature>>;

export const ONE_KEY: KeyPositions = [1, 1, 1];
/** For subcommands. */
export const SECOND_KEY: KeyPositions = [2, 2, 1];
export const TWO_KEYS: KeyPositions = [1, 2, 1];
export const ALL_KEYS: KeyPositions = [1, -1, 1];
export const KEY_VALUE_PAIRS: KeyPositions = [1, -1, 2];

export const READ: readonly CommandFlag[] = ['readonly'];
export const READ_FAST: readonly CommandFlag[] = ['readonly', 'fast'];
export const WRITE: readonly CommandFlag[] = ['write'];
export const WRITE_FAST: readonly CommandFlag[] = ['write', 'fast'];
export const GROW: readonly CommandFlag[] = ['write', 'denyoom'];
export const GROW_FAST: readonly CommandFlag[] = ['write', 'denyoom', 'fast'];

export function row(
  arity: number,
  flags: readonly CommandFlag[],
  syntax: string,
  summary: string,
  keys?: KeyPositions,
  moreKeys?: KeySearch,
): Signature {
  return { arity, flags, syntax, summary, keys, moreKeys };
}
