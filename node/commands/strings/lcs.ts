// LCS: the longest common subsequence of two values.
import { bufferOf, NO_BYTES, Slice } from '../../../protocol/bytes.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { STRING } from '../../engine/record.ts';
import type { NodeCall } from '../call.ts';

/** A stretch that both values share, by where it starts in each. */
interface Match {
  left: number;
  right: number;
  length: number;
}

/** The matches, last first. */
function commonStretches(left: Buffer, right: Buffer): Match[] {
  const width = right.length + 1;
  const lengths = new Uint32Array((left.length + 1) * width);
  for (let row = 1; row <= left.length; row++) {
    for (let column = 1, at = row * width + 1; column < width; column++, at++) {
      const same = left[row - 1] === right[column - 1];
      lengths[at] = same ? lengths[at - width - 1] + 1 : Math.max(lengths[at - width], lengths[at - 1]);
    }
  }
  const matches: Match[] = [];
  for (let row = left.length, column = right.length; row > 0 && column > 0; ) {
    if (left[row - 1] === right[column - 1]) {
      const last = matches.at(-1);
      const length = last?.left === row && last.right === column ? (matches.pop() as Match).length + 1 : 1;
      matches.push({ left: --row, right: --column, length });
    } else if (lengths[(row - 1) * width + column] > lengths[row * width + column - 1]) row--;
    else column--;
  }
  return matches;
}

export function lcs({ args, db, reply, node }: NodeCall): void {
  const keys = [args.key(1), args.key(2)];
  if (keys.map((key) => db.readType(key, true) ?? STRING).some((type) => type !== STRING))
    throw refusals.because('The specified keys must contain string values');
  const [left, right] = keys.map((key) => bufferOf(db.string(key) ?? NO_BYTES));
  const wanted = { len: false, idx: false, withmatchlen: false };
  let shortest = 0;
  for (let at = 3; at < args.count; at++) {
    const word = (['len', 'idx', 'withmatchlen'] as const).find((candidate) => args.is(at, candidate));
    if (word) wanted[word] = true;
    else if (args.is(at, 'minmatchlen')) shortest = args.integer(++at);
    else throw refusals.syntax;
  }
  if (wanted.len && wanted.idx) throw refusals.because('If you want both the length and indexes, please just use IDX.');
  if ((left.length + 1) * (right.length + 1) * Uint32Array.BYTES_PER_ELEMENT > node.settings.protoMaxBulkLen) {
    throw refusals.because('Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len');
  }

  const matches = commonStretches(left, right);
  const len = matches.reduce((sum, { length }) => sum + length, 0);
  const describe = (match: Match) => [
    [match.left, match.left + match.length - 1],
    [match.right, match.right + match.length - 1],
    ...(wanted.withmatchlen ? [match.length] : []),
  ];
  const textOf = (match: Match): Buffer => left.subarray(match.left, match.left + match.length);
  if (wanted.idx) reply.value({ matches: matches.filter(({ length }) => length >= shortest).map(describe), len });
  else if (wanted.len) reply.integer(len);
  else reply.bulk(Slice.of(Buffer.concat(matches.reverse().map(textOf))));
}
