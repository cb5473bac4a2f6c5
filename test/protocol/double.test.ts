// Doubles as text. The expected texts are those of Redis 7.2.
import { expect, test } from 'vitest';
import { sliceOfText } from '../../protocol/bytes.ts';
import { formatDouble, formatSeventeenDigits, parseDouble, parseLenientDouble } from '../../protocol/double.ts';
import { Dice } from '../engine/dice.ts';

const parse = (text: string) => parseDouble(sliceOfText(text));

test.each([
  [-0, '-0'],
  [7368331685289985, '7368331685289985'],
  [2 ** 62, '4611686018427387904'],
  [2 ** 63, '9223372036854776000'],
  [1e19, '1e+19'],
  [1e23, '99999999999999990000000'],
  [0.1 + 0.2, '0.30000000000000004'],
  [0.000001, '0.000001'],
  [0.0001234, '1.234e-4'],
  [12345.1234567, '1.23451234567e+4'],
  [5e-324, '5e-324'],
  [-Number.MAX_VALUE, '-1.7976931348623157e+308'],
  [Number.NEGATIVE_INFINITY, '-inf'],
])('%d is written %s', (value, text) => {
  expect(formatDouble(value)).toBe(text);
});

test('every text reads back as its number', () => {
  const dice = new Dice('doubles');
  const values = Array.from({ length: 6000 }, (_, index) => {
    const digits = `${dice.below(1e9)}${dice.below(1e9)}`.slice(-1 - dice.below(18));
    return Number(`-${digits}e${index % 3 === 0 ? dice.below(600) - 320 : -dice.below(22)}`);
  });
  const misread = (format: (value: number) => string) => values.filter((value) => parse(format(value)) !== value);
  expect([formatDouble, formatSeventeenDigits, String].flatMap(misread)).toEqual([]);
});

test("C's spellings are read", () => {
  const texts = ['+.5e1', '1.', '007', '0x1p4', '-0x.8', '0x1.8p-1075', '0x20000000000003', '0e999', '-INFINITY'];
  expect(texts.map(parse)).toEqual([5, 1, 7, 16, -0.5, 5e-324, 2 ** 53 + 4, 0, Number.NEGATIVE_INFINITY]);
});

test('what is no number, or out of range, is refused', () => {
  const texts = ['', '.', '-', ' 1', '1 ', '1\0', '1e', '0x', '1.2.3', 'nan', '1e400', '1e-400', '0x1p-1075', '0b1'];
  expect(texts.filter((text) => parse(text) !== undefined)).toEqual([]);
});

test('the end of a range may be empty, spaced or out of range', () => {
  const values = ['', ' 1', '1e400', '1e-400', '1 ', ' ', 'nan'].map((text) => parseLenientDouble(sliceOfText(text)));
  expect(values).toEqual([0, 1, Number.POSITIVE_INFINITY, 0, undefined, undefined, undefined]);
});
