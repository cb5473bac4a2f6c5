// Reads a row's `syntax` into the tree of arguments that COMMAND DOCS gives, and redis-cli makes its hints from.

export interface SyntaxArgument {
  readonly name: string;
  readonly type: 'string' | 'key' | 'pattern' | 'pure-token' | 'oneof' | 'block';
  /** The word that comes before it, or that it is. */
  readonly token?: string;
  readonly flags: readonly ('optional' | 'multiple' | 'multiple_token')[];
  readonly parts: readonly SyntaxArgument[];
}

const PIECE = /[[\]<>()|]|[^\s[\]<>()|]+/g;
/** `BY ONE|BY OTHER` means `BY ONE|OTHER`. */
const REPEATED_WORD = /(?<=\b([A-Z]+) [A-Z]+)\|\1 /g;
const KEY_NAME = /^(\w*key|source|destination)$/;

const isValue = ({ token, flags }: SyntaxArgument): boolean => token === undefined && !flags.includes('optional');
const isBareToken = ({ type, flags }: SyntaxArgument): boolean => type === 'pure-token' && flags.length === 0;

function word(text: string): SyntaxArgument {
  const leaf = { name: text.toLowerCase(), flags: [], parts: [] };
  if (!/[a-z]/.test(text)) return { ...leaf, type: 'pure-token', token: text };
  return { ...leaf, type: KEY_NAME.test(text) ? 'key' : text === 'pattern' ? text : 'string' };
}

function group(type: 'oneof' | 'block', parts: readonly SyntaxArgument[]): SyntaxArgument {
  return { name: parts.map(({ name }) => name).join(type === 'oneof' ? '-or-' : '-'), type, flags: [], parts };
}

/** An option's word and its value are one argument. */
function joinTokens(items: readonly SyntaxArgument[]): SyntaxArgument[] {
  const joined: SyntaxArgument[] = [];
  for (const item of items) {
    const last = joined.at(-1);
    if (last && isBareToken(last) && isValue(item)) joined[joined.length - 1] = { ...item, token: last.token };
    else joined.push(item);
  }
  return joined;
}

function asOne(items: readonly SyntaxArgument[]): SyntaxArgument {
  const joined = joinTokens(items);
  return joined.length === 1 ? joined[0] : group('block', joined);
}

function repeated(items: readonly SyntaxArgument[]): SyntaxArgument {
  const one = asOne(items);
  return { ...one, flags: one.token === undefined ? ['multiple'] : ['multiple', 'multiple_token'] };
}

/**
 * A bar joins its two neighbours, as in `BEFORE|AFTER pivot`. But between a value and a word it joins whole options, as
 * in `EX seconds|PX milliseconds`.
 */
function joinChoices([first, ...rest]: readonly SyntaxArgument[][]): SyntaxArgument[] {
  const items = first;
  let choices: SyntaxArgument[] = [];
  let hasValues = false;
  for (const [index, next] of rest.entries()) {
    if (choices.length === 0) {
      const tokenAt = items.findLastIndex(isBareToken);
      hasValues =
        tokenAt >= 0 &&
        tokenAt < items.length - 1 &&
        isBareToken(next[0]) &&
        items.slice(tokenAt + 1).every(({ type }) => type !== 'oneof');
      choices.push(asOne(items.splice(hasValues ? tokenAt : -1)));
    }
    const valuesEnd = next.findIndex((item, at) => at > 0 && !isValue(item));
    // Values after the last of a longer list belong to it alone, as in `[NX|XX|IFEQ value]`.
    const isWhole =
      valuesEnd < 0 && isBareToken(next[0]) && (index < rest.length - 1 || (items.length === 0 && choices.length > 1));
    hasValues ||= isWhole && next.length > 1;
    const length = !hasValues ? 1 : valuesEnd < 0 ? next.length : valuesEnd;
    choices.push(asOne(next.slice(0, length)));
    if (length === next.length && index < rest.length - 1) continue;
    items.push(group('oneof', choices), ...next.slice(length));
    choices = [];
  }
  return items;
}

/** Takes pieces up to the bracket that closes the present one. */
function sequence(pieces: string[]): { items: SyntaxArgument[]; repeats: boolean } {
  const stretches: SyntaxArgument[][] = [[]];
  let repeats = false;
  for (let piece = pieces.shift(); piece !== undefined && !']>)'.includes(piece); piece = pieces.shift()) {
    const stretch = stretches[stretches.length - 1];
    if (piece === '|') stretches.push([]);
    else if (piece === '...') repeats = true;
    else if (piece === '[') addOptional(stretch, sequence(pieces));
    else stretch.push('<('.includes(piece) ? asOne(sequence(pieces).items) : word(piece));
  }
  return { items: joinChoices(stretches), repeats };
}

function addOptional(stretch: SyntaxArgument[], { items, repeats }: ReturnType<typeof sequence>): void {
  const one = repeats ? repeated(items) : asOne(items);
  // `key [key ...]` is one argument that may repeat.
  if (repeats && JSON.stringify(stretch.slice(-items.length)) === JSON.stringify(items))
    stretch.splice(-items.length, items.length, one);
  else stretch.push({ ...one, flags: [...new Set(['optional', ...one.flags] as const)] });
}

export function parseSyntax(syntax: string): SyntaxArgument[] {
  return joinTokens(sequence(syntax.replace(REPEATED_WORD, '|').match(PIECE) ?? []).items);
}
