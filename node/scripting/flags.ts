// What a script or a function declares about itself, and the first lines in which scripts and libraries do so.
import { bufferOf, type Slice } from '../../protocol/bytes.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { splitWords } from '../../protocol/resp/words.ts';

/** In the order of their bits. */
export const FLAG_NAMES = ['no-writes', 'allow-oom', 'allow-stale', 'no-cluster', 'allow-cross-slot-keys'];
/** A script without a shebang is `undeclared`: each of its commands is judged as it comes. */
export const Flag = { noWrites: 1, allowOom: 2, noCluster: 8, crossSlot: 16, undeclared: 32 } as const;

const MAX_SHEBANG_BYTES = 64 * 1024;

/** Zero if there is no such flag. */
export const flagNamed = (name: string): number => (FLAG_NAMES.includes(name) ? 1 << FLAG_NAMES.indexOf(name) : 0);

export const isName = (name: string): boolean => /^\w+$/.test(name);
export const NAMING_RULE =
  'Library names can only contain letters, numbers, or underscores(_) and must be at least one character long';

interface Shebang {
  /** Undefined if its quotes are unbalanced. */
  readonly words: string[] | undefined;
  /** It starts with the line's end, so that line numbers are the source's. */
  readonly code: Slice;
}

function shebangOf(source: Slice, unended: string): Shebang | undefined {
  const bytes = bufferOf(source);
  if (bytes.toString('latin1', 0, 2) !== '#!') return undefined;
  const end = bytes.subarray(0, MAX_SHEBANG_BYTES).indexOf('\n');
  if (end < 0 || bytes.subarray(0, end).includes(0)) throw refusals.because(unended);
  return { words: splitWords(bytes.toString('latin1', 0, end)), code: source.part(end, source.length) };
}

export function parseScript(source: Slice): { readonly flags: number; readonly code: Slice } {
  const shebang = shebangOf(source, 'Invalid script shebang');
  if (!shebang) return { flags: Flag.undeclared | Flag.crossSlot, code: source };
  if (!shebang.words) throw refusals.because('Invalid engine in script shebang');
  const [engine, ...options] = shebang.words;
  if (engine !== '#!lua') throw refusals.because(`Unexpected engine in script shebang: ${engine}`);
  let flags = 0;
  for (const option of options) {
    if (!option.startsWith('flags=')) throw refusals.because(`Unknown lua shebang option: ${option}`);
    for (const name of option === 'flags=' ? [] : option.slice('flags='.length).split(',')) {
      if (flagNamed(name) === 0) throw refusals.because(`Unexpected flag in script shebang: ${name}`);
      flags |= flagNamed(name);
    }
  }
  return { flags, code: shebang.code };
}

export function parseLibrary(source: Slice): { readonly name: string; readonly code: Slice } {
  const shebang = shebangOf(source, 'Invalid library metadata');
  if (!shebang) throw refusals.because('Missing library metadata');
  if (!shebang.words) throw refusals.because('Invalid library metadata');
  const [first, ...options] = shebang.words;
  let name: string | undefined;
  for (const option of options) {
    if (!/^name=/i.test(option)) throw refusals.because(`Invalid metadata value given: ${option}`);
    if (name !== undefined) throw refusals.because('Invalid metadata value, name argument was given multiple times');
    name = option.slice('name='.length);
  }
  if (name === undefined) throw refusals.because('Library name was not given');
  if (!isName(name)) throw refusals.because(NAMING_RULE);
  if (first.toLowerCase() !== '#!lua') throw refusals.because(`Engine '${first.slice(2)}' not found`);
  return { name, code: shebang.code };
}
