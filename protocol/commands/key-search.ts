// Finds the keys of commands that do not have them in fixed places. Arguments that make no sense give no keys, and are
// left for the handler to refuse.
import { parseInt64 } from '../integer.ts';
import type { Arguments } from '../resp/arguments.ts';
import type { KeySearch } from './signature.ts';

/** From the first up to, but not including, the end. */
export type KeyRun = readonly [first: number, end: number];

const NO_KEYS: KeyRun = [0, 0];

export function searchKeys(search: KeySearch, args: Arguments): KeyRun {
  if ('countAt' in search) {
    const first = search.countAt + 1;
    const count = Number(parseInt64(args.bytes(search.countAt)));
    return count > 0 && first + count <= args.count ? [first, first + count] : NO_KEYS;
  }
  let found = NO_KEYS;
  for (let at = search.from; at < args.count - 1; at++) {
    if (!search.after.some((word) => args.is(at, word))) {
      at += Object.entries(search.skipping).find(([word]) => args.is(at, word))?.[1] ?? 0;
    } else if (search.take === 'half') {
      const rest = args.count - at - 1;
      return rest % 2 === 0 ? [at + 1, at + 1 + rest / 2] : NO_KEYS;
    } else {
      at++;
      found = [at, at + 1];
    }
  }
  return found;
}
