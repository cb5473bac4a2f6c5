// Redis's glob patterns over bytes: `*`, `?`, `[a-z]`, `[^a]` and `\` escapes.
import type { Span } from './bytes.ts';

const [STAR, ANY, OPEN, CLOSE, NOT, RANGE, ESCAPE] = Buffer.from('*?[]^-\\');
const NO_MATCH = -1;

/** Redis on x86-64 orders a range's bytes as C's signed `char`, so 0x80 to 0xff come before 0. */
const signed = (byte: number): number => (byte << 24) >> 24;

function isBetween(byte: number, one: number, other: number): boolean {
  return (signed(byte) - signed(one)) * (signed(byte) - signed(other)) <= 0;
}

/** Matches one byte against the set that starts after `[`; returns where the pattern goes on. */
function matchSet(pattern: Buffer, from: number, end: number, byte: number): number {
  const negated = from < end && pattern[from] === NOT;
  let found = false;
  let at = negated ? from + 1 : from;
  for (; at < end && pattern[at] !== CLOSE; at++) {
    if (pattern[at] === ESCAPE && at + 1 < end) {
      at++;
      found ||= pattern[at] === byte;
    } else if (at + 2 < end && pattern[at + 1] === RANGE) {
      found ||= isBetween(byte, pattern[at], pattern[at + 2]);
      at += 2;
    } else {
      found ||= pattern[at] === byte;
    }
  }
  return found === negated ? NO_MATCH : Math.min(at + 1, end);
}

function matchOne(pattern: Buffer, at: number, end: number, byte: number): number {
  if (pattern[at] === ANY) return at + 1;
  if (pattern[at] === OPEN) return matchSet(pattern, at + 1, end, byte);
  const literal = pattern[at] === ESCAPE && at + 1 < end ? at + 1 : at;
  return pattern[literal] === byte ? literal + 1 : NO_MATCH;
}

/** Only the latest star is ever retried, so the cost is at most the product of the two lengths. */
export function matchesGlob(glob: Span, subject: Span): boolean {
  const pattern = glob.block.bytes;
  const text = subject.block.bytes;
  // In Redis, one star matches the empty string and several do not.
  if (subject.start === subject.end && glob.end - glob.start > 1) return false;
  let patternAt = glob.start;
  let textAt = subject.start;
  let afterStar = NO_MATCH;
  let retryAt = 0;
  while (textAt < subject.end) {
    if (patternAt < glob.end && pattern[patternAt] === STAR) {
      afterStar = ++patternAt;
      if (afterStar === glob.end) return true;
      retryAt = textAt;
      continue;
    }
    patternAt = patternAt < glob.end ? matchOne(pattern, patternAt, glob.end, text[textAt++]) : NO_MATCH;
    if (patternAt !== NO_MATCH) continue;
    if (afterStar === NO_MATCH) return false;
    patternAt = afterStar;
    textAt = ++retryAt;
  }
  while (patternAt < glob.end && pattern[patternAt] === STAR) patternAt++;
  return patternAt === glob.end;
}
