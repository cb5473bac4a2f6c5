// Splits a line into words by the quoting rules that inline commands and Redis's config files share.

/** Bare text, then at most one quoted part. It always matches, if only the empty string. */
const WORD = /([^ \t\r\n\0"']*)(?:"((?:[^"\\]|\\.)*)"|'((?:\\'|[^'\\]|\\(?!'))*)')?/sy;
const BLANKS = /[ \t\r\n\v\f\0]*/y;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', b: '\b', a: '\x07' };

function unescapeDoubleQuoted(text: string): string {
  return text.replace(/\\(?:x([0-9a-fA-F]{2})|(.))/gs, (_, hex: string | undefined, letter: string) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPES[letter] ?? letter),
  );
}

function skipBlanks(line: string, from: number): number {
  BLANKS.lastIndex = from;
  BLANKS.test(line);
  return BLANKS.lastIndex;
}

/** Undefined if a quote is left open, or is closed in the middle of a word. */
export function splitWords(line: string): string[] | undefined {
  const words: string[] = [];
  for (let at = skipBlanks(line, 0); at < line.length; ) {
    WORD.lastIndex = at;
    const [, bare, doubleQuoted = '', singleQuoted = ''] = WORD.exec(line) ?? [];
    const end = WORD.lastIndex;
    at = skipBlanks(line, end);
    if (at === end && at < line.length) return undefined;
    words.push(bare + unescapeDoubleQuoted(doubleQuoted) + singleQuoted.replaceAll("\\'", "'"));
  }
  return words;
}
