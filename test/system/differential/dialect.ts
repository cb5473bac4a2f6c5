// What the differential test must know of a family of commands. Each file of `dialects/` exports one or more of these.
import type { CommandFamily } from '../../../protocol/commands/signature.ts';
import type { Dice } from '../../engine/dice.ts';
import { itemsOf } from '../../node/raw-connection.ts';

/** Spells a placeholder of the syntax column, as one word or several. */
export type Speller = (dice: Dice, command: string) => string | string[];

export interface Dialect {
  /** Each must succeed at least once. */
  readonly commands: CommandFamily;
  /** Drawn more often than the others, so that there is data. */
  readonly fillers: readonly string[];
  /** Adds to the placeholders of `random-commands.ts`, or replaces them. */
  readonly vocabulary?: Readonly<Record<string, Speller>>;
  /** Replaces a row's syntax for the drawing. */
  readonly syntax?: Readonly<Record<string, string>>;
  /** For commands that Redis 7.2 lacks. */
  readonly peer?: 'valkey-server';
  /** CONFIG SET on both servers, for instance to make small collections take their large form. */
  readonly settings?: Readonly<Record<string, string | number>>;
  /** Of 100 commands each, by turns in RESP2 and RESP3. */
  readonly rounds?: number;
  /** What to send for a drawn command: nothing, or more. A blocking command does not block inside MULTI. */
  adjust?(command: string[], dice: Dice): string[][];
  /** Whether two replies that differ, and are no errors, are both right. The command's name is in lower case. */
  agree?(command: string[], ours: string, theirs: string): boolean;
}

export const words = (text: string): string[] => text.split(' ');
export const mostly = (dice: Dice, usual: readonly string[], unusual: readonly string[]): string =>
  dice.pick(dice.oneIn(5) ? unusual : usual);
export const inTransaction = (command: string[]): string[][] => [['MULTI'], command, ['EXEC']];
export const sorted = (reply: string): string => itemsOf(reply).sort().join('');

export const INT64_ENDS = words('9223372036854775807 -9223372036854775808');
export const NOT_INTEGERS = ['', ' 1', '1 ', ...words('+1 01 -0 1.5 abc 9223372036854775808 -9223372036854775809')];
export const LARGE = [
  ...INT64_ENDS,
  ...words('9007199254740993 -9223372036854775807 2147483648 -2147483649 4294967296'),
];
export const SMALL = words('0 1 2 3 5 10 100 -1 -2 -3 -10 -100');
export const FLOATS = words(
  '0.1 0.2 -0.3 1e3 1E-5 .5 5. 3.0e30 1e-30 0x1p4 0x.8 inf -inf nan 1e5000 1e-5000 1e . -0.0 1,5',
);
export const TEXTS = ['', 'a\r\nb', '\0\xff\x80', 'x\0y', ...words('ohmytext mynewtext abcabcabc cabbage hello')];
export const KEYS = ['', 'k\0\xff', 'two words', ...words('a b c d ab ba abc {t}1 [a] a*')];
