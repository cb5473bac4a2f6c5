// 64-bit integers, against bigint arithmetic.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addInt64, type Int64, parseInt64, writeInt64 } from '../../protocol/integer.ts';
import { amid, SEEDED, textFrom } from './properties.ts';

const parse = (text: string): Int64 | undefined => parseInt64(amid('1', text, '1'));
const inRange = (value: bigint): boolean => value >= -(2n ** 63n) && value < 2n ** 63n;
const narrowed = (value: bigint): Int64 => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

const EDGES = [0n, 2n ** 31n, 2n ** 32n, 2n ** 53n, 2n ** 63n, 2n ** 64n]
  .concat(Array.from({ length: 21 }, (_, power) => 10n ** BigInt(power)))
  .flatMap((edge) => [edge - 1n, edge, edge + 1n])
  .flatMap((value) => [value, -value]);
const int64 = fc.oneof(fc.constantFrom(...EDGES.filter(inRange)), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n));

test('the edges parse exactly, as numbers wherever those are exact', () => {
  expect(EDGES.map((value) => parse(`${value}`))).toEqual(
    EDGES.map((value) => (inRange(value) ? narrowed(value) : undefined)),
  );
});

test('only the one canonical spelling of an integer parses', () => {
  const property = fc.property(textFrom('000119--+ .e/:\0', 4), (text) => {
    expect(parse(text)).toBe(/^(0|-?[1-9]\d*)$/.test(text) ? Number(text) : undefined);
  });
  fc.assert(property, { ...SEEDED, numRuns: 2000 });
});

test('an integer is written in decimal, touching nothing around it, and reads back', () => {
  const property = fc.property(int64, (value) => {
    const bytes = Buffer.alloc(22, '#');
    const end = writeInt64(bytes, 1, narrowed(value));
    expect([bytes.toString(), end]).toEqual([`#${value}`.padEnd(22, '#'), `#${value}`.length]);
    expect(parse(`${value}`)).toBe(narrowed(value));
  });
  fc.assert(property, { ...SEEDED, examples: EDGES.filter(inRange).map((value): [bigint] => [value]) });
});

test('a sum is exact, or is reported as an overflow', () => {
  const property = fc.property(int64, int64, (left, right) => {
    const sum = addInt64(narrowed(left), narrowed(right));
    expect(sum === undefined ? sum : BigInt(sum)).toBe(inRange(left + right) ? left + right : undefined);
  });
  const examples: [bigint, bigint][] = [
    [2n ** 53n - 1n, 2n],
    [2n ** 63n - 1n, 1n],
    [-(2n ** 63n), -1n],
  ];
  fc.assert(property, { ...SEEDED, examples });
});
