// The bytes of each kind of reply, in RESP2 and RESP3.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NO_BYTES, Slice, textOf } from '../../protocol/bytes.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { Reply, type ReplyValue } from '../../protocol/resp/reply.ts';
import { bulk } from '../node/raw-connection.ts';
import { amid, anyBytes, SEEDED } from './properties.ts';

function written(protocol: 2 | 3, write: (reply: Reply) => void): string {
  const reply = new Reply();
  reply.protocol = protocol;
  write(reply);
  return textOf(reply.output);
}

const KINDS: [string, (reply: Reply) => void, resp2: string, resp3?: string][] = [
  ['OK', (reply) => reply.ok(), '+OK\r\n'],
  ['a status', (reply) => reply.status('PONG'), '+PONG\r\n'],
  ['an error that quotes line ends', (reply) => reply.error(refusals.because('a\r\n+b')), '-ERR a  +b\r\n'],
  ['the longest integer', (reply) => reply.integer(-(2n ** 63n)), ':-9223372036854775808\r\n'],
  ['negative zero', (reply) => reply.integer(-0), ':0\r\n'],
  ['a flag', (reply) => reply.flag(true), ':1\r\n'],
  ['an empty string', (reply) => reply.bulk(NO_BYTES), '$0\r\n\r\n'],
  ['a missing string', (reply) => reply.bulk(undefined), '$-1\r\n', '_\r\n'],
  ['a missing array', (reply) => reply.nullArray(), '*-1\r\n', '_\r\n'],
  ['verbatim text', (reply) => reply.verbatim('a\nb'), '$3\r\na\nb\r\n', '=7\r\ntxt:a\nb\r\n'],
  ['a map', (reply) => reply.map(2), '*4\r\n', '%2\r\n'],
  ['a set', (reply) => reply.set(2), '*2\r\n', '~2\r\n'],
  ['a push', (reply) => reply.push(['a', null]), '*2\r\n$1\r\na\r\n$-1\r\n', '>2\r\n$1\r\na\r\n_\r\n'],
];

test.each(KINDS.map(([kind, write, resp2, resp3 = resp2]) => ({ kind, write, resp2, resp3 })))(
  '$kind is written right, wherever the buffer has to grow',
  ({ write, resp2, resp3 }) => {
    const many = (reply: Reply): void => {
      for (let count = 0; count < 300; count++) write(reply);
    };
    expect(written(2, many)).toBe(resp2.repeat(300));
    expect(written(3, many)).toBe(resp3.repeat(300));
  },
);

test('strings keep every byte', () => {
  const property = fc.property(fc.array(anyBytes(400)), (texts) => {
    const output = written(2, (reply) => {
      for (const text of texts) reply.bulk(amid('<', text, '>'));
    });
    expect(output).toBe(texts.map(bulk).join(''));
  });
  fc.assert(property, { ...SEEDED, numRuns: 100 });
});

function spell(value: ReplyValue, protocol: 2 | 3): string {
  if (value === null) return protocol === 2 ? '$-1\r\n' : '_\r\n';
  if (typeof value === 'string') return bulk(value);
  if (typeof value === 'number') return `:${value}\r\n`;
  const items: ReplyValue[] = Array.isArray(value) ? value : Object.entries(value).flat();
  const header = protocol === 2 || Array.isArray(value) ? `*${items.length}` : `%${items.length / 2}`;
  return `${header}\r\n${items.map((item) => spell(item, protocol)).join('')}`;
}

test.each([2, 3] as const)('nested values are spelled as RESP%i says', (protocol) => {
  const { value } = fc.letrec<{ value: ReplyValue }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constant(null),
      anyBytes(60),
      fc.maxSafeInteger(),
      fc.array(tie('value'), { maxLength: 4 }),
      fc.dictionary(anyBytes(8), tie('value'), { maxKeys: 4 }),
    ),
  }));
  const property = fc.property(value, (drawn) => {
    expect(written(protocol, (reply) => reply.value(drawn))).toBe(spell(drawn, protocol));
  });
  fc.assert(property, SEEDED);
});

test('a reply over a gigabyte is refused before any memory is taken for it', () => {
  const reply = new Reply();
  const huge = new Slice(NO_BYTES.block, 0, 2 ** 30 + 1);
  expect(() => reply.bulk(huge)).toThrow(expect.objectContaining(refusals.replyTooLong));
  expect(reply.output.block.bytes.length).toBe(0);
});
