// The request parser, fed as a connection feeds it: in pieces, with whatever it left over coming first.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { textOf } from '../../protocol/bytes.ts';
import { Arguments } from '../../protocol/resp/arguments.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import {
  MAX_BATCH_COMMANDS,
  MAX_INLINE_BYTES,
  ParseProgress,
  RequestBatch,
  type RequestLimits,
} from '../../protocol/resp/request-batch.ts';
import { encode } from '../node/raw-connection.ts';
import { amid, anyBytes, SEEDED, textFrom } from './properties.ts';

const LIMITS: RequestLimits = { commands: MAX_BATCH_COMMANDS, arguments: 10_000, bulkBytes: 1000, verdict: 'invalid' };

interface Parsed {
  commands: string[][];
  error?: string;
  unparsed?: string;
}

/** Only `runs` commands of each batch are taken, as when a connection yields or is paused. */
function parse(input: string, pieceSizes = [input.length], runs = MAX_BATCH_COMMANDS): Parsed {
  const [batch, progress] = [new RequestBatch(), new ParseProgress()];
  const args = new Arguments(batch);
  const commands: string[][] = [];
  let unparsed = '';
  for (let fed = 0, piece = 0; fed < input.length; piece++) {
    const size = pieceSizes[piece % pieceSizes.length];
    unparsed += input.slice(fed, fed + size);
    fed += size;
    do {
      const { block, start, end } = amid('*1\r\n', unparsed, '\n\r\n');
      batch.parse(block, start, end, LIMITS, progress);
      const ran = Math.min(runs, batch.count);
      for (let index = 0; index < ran; index++) {
        args.select(index);
        commands.push(Array.from({ length: args.count }, (_, at) => textOf(args.bytes(at))));
      }
      if (ran === batch.count && batch.error !== undefined) return { commands, error: batch.error };
      if (ran > 0 && batch.inputOffset[ran] <= start) throw new Error('a command took no input');
      unparsed = unparsed.slice(batch.inputOffset[ran] - start);
    } while (batch.count > 0);
  }
  return { commands, unparsed };
}

const hex = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`;
const quote = (word: string): string => `"${word.replace(/["\\\r\n\0]/g, hex)}"`;

const command = fc.array(fc.oneof(anyBytes(20), textFrom('*$\r\n1"\' ', 6)), { minLength: 1, maxLength: 5 });
const request = fc.oneof(
  { weight: 8, arbitrary: command.map((words) => ({ text: encode(words), commands: [words] })) },
  { weight: 1, arbitrary: command.map((words) => ({ text: `${words.map(quote).join(' ')}\r\n`, commands: [words] })) },
  { weight: 1, arbitrary: fc.constantFrom('*0\r\n', '*-1\r\n', '\r\n', ' \n').map((text) => ({ text, commands: [] })) },
);
const pieceSizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 300 })), {
  minLength: 1,
});
const runs = fc.constantFrom(1, 2, MAX_BATCH_COMMANDS);

describe('a pipeline', () => {
  test('gives the same commands however it is split and wherever it pauses', () => {
    const property = fc.property(fc.array(request), pieceSizes, runs, (requests, sizes, count) => {
      expect(parse(requests.map(({ text }) => text).join(''), sizes, count)).toEqual({
        commands: requests.flatMap(({ commands }) => commands),
        unparsed: '',
      });
    });
    fc.assert(property, SEEDED);
  });

  test('keeps an unfinished request whole, and runs none of it', () => {
    const last = encode(['SET', 'key', '']);
    for (let length = 1; length < last.length; length++) {
      const unparsed = last.slice(0, length);
      expect(parse(encode(['PING']) + unparsed)).toEqual({ commands: [['PING']], unparsed });
    }
  });

  test('may hold more commands and arguments than a batch has room for', () => {
    const commands = Array.from({ length: 200 }, (_, index) => ['GET', `${index}`]);
    commands[70] = Array.from({ length: LIMITS.arguments }, (_, index) => `${index}`);
    const input = commands.map(encode).join('');
    expect(parse(input)).toEqual({ commands, unparsed: '' });
    expect(parse(input, [4001])).toEqual({ commands, unparsed: '' });
  });
});

describe('an inline command', () => {
  test.each([
    ['SET a b\r\n', ['SET', 'a', 'b']],
    [' \tSET  a\tb \n', ['SET', 'a', 'b']],
    ['"" \'\'\n', ['', '']],
    ['"a b" \'c d\'\n', ['a b', 'c d']],
    ['"\\n\\r\\t\\b\\a\\"\\\\\\q"\n', ['\n\r\t\b\x07"\\q']],
    ['"\\x41\\xfF\\x4g"\n', ['A\xffx4g']],
    ["'\\n\\'\"'\n", ['\\n\'"']],
    ['a"b c" d\\n\n', ['ab c', 'd\\n']],
    ['\xff\xa0\x85\n', ['\xff\xa0\x85']],
  ])('%j is split into %j', (line, words) => {
    expect(parse(line)).toEqual({ commands: [words], unparsed: '' });
  });

  test.each(['"a', "'a", '"a"b', "'a'b", '"a""b"', '"a\\"', "'a\\'", 'a"'])('%j has unbalanced quotes', (line) => {
    expect(parse(`${line}\r\n`)).toEqual({ commands: [], error: 'unbalanced quotes in request' });
  });

  test.each([1000, MAX_INLINE_BYTES + 1])('may fill its limit and no more, in pieces of %i', (size) => {
    const word = 'x'.repeat(MAX_INLINE_BYTES - 3);
    expect(parse(`"${word}"\n`, [size]).commands).toEqual([[word]]);
    expect(parse(`"${word}" \n`, [size])).toEqual({ commands: [], error: 'too big inline request' });
  });
});

describe('input that is not RESP', () => {
  test.each([
    ['*x\r\n', 'invalid multibulk length'],
    ['*\r\n', 'invalid multibulk length'],
    ['*1\n', 'invalid multibulk length'],
    ['*01\r\n', 'invalid multibulk length'],
    ['*10001\r\n', 'invalid multibulk length'],
    ['*4294967297\r\n', 'invalid multibulk length'],
    ['*99999999999', 'invalid multibulk length'],
    ['*1\r\n:1\r\n', "expected '$', got ':'"],
    ['*1\r\n$-1\r\n', 'invalid bulk length'],
    ['*1\r\n$01\r\n', 'invalid bulk length'],
    ['*1\r\n$1001\r\n', 'invalid bulk length'],
    ['*1\r\n$4294967297\r\n', 'invalid bulk length'],
    ['*1\r\n$1\r\nab\r\n', 'invalid CRLF in request'],
    ['POST / HTTP/1.1\r\nFLUSHALL\r\n', 'this port speaks RESP, not HTTP'],
    ['Host: example\r\n', 'this port speaks RESP, not HTTP'],
  ])('%j is refused after the commands before it', (input, error) => {
    for (const size of [1, 1000]) {
      expect(parse(encode(['PING']) + input, [size])).toEqual({ commands: [['PING']], error });
    }
  });

  test('never throws or stalls the parser, and meets the same fate however it is split', () => {
    const noise = textFrom([...'*$-012\r\n"\'\\ a\0', '\r\n', '*1\r\n', '*2\r\n', '$1\r\n', '$1\r\na\r\n'], 12);
    const garbage = fc.array(fc.oneof(noise, anyBytes(30), command.map(encode))).map((parts) => parts.join(''));
    const property = fc.property(garbage, pieceSizes, runs, (input, sizes, count) => {
      expect(parse(input, sizes, count)).toEqual(parse(input));
    });
    fc.assert(property, { ...SEEDED, numRuns: 1000 });
  });
});

test('arguments match options in any case, and refuse what is missing or no integer', () => {
  const batch = new RequestBatch();
  const { block, start, end } = amid('', encode(['Nx', '-12', '\x0e\x18']) + encode(['next']), '');
  batch.parse(block, start, end, LIMITS, new ParseProgress());
  const args = new Arguments(batch);
  args.select(0);
  expect([args.is(0, 'nx'), args.is(0, 'n'), args.is(0, 'nxx'), args.is(2, '.8')]).toEqual([true, false, false, false]);
  expect(args.integer(1)).toBe(-12);
  expect(() => args.integer(0)).toThrow(expect.objectContaining(refusals.notInteger));
  expect(() => args.bytes(3)).toThrow(expect.objectContaining(refusals.syntax));
});
