import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Operation, violationsOf } from './linearizability.ts';

/** The definition itself: tries every order. */
function hasValidOrder(pending: Operation[], state: Operation['value']): boolean {
  if (pending.every(({ endedAt }) => endedAt === Infinity)) return true;
  return pending.some((next) => {
    if (pending.some(({ endedAt }) => endedAt < next.startedAt)) return false;
    const after = next.kind === 'set' ? next.value : next.kind === 'incr' ? Number(state) + 1 : state;
    const rest = pending.filter((other) => other !== next);
    return (next.endedAt === Infinity || next.value === after) && hasValidOrder(rest, after);
  });
}

const sketches = fc.array(
  fc.record({ writes: fc.boolean(), at: fc.nat(12), lasts: fc.nat(8), value: fc.nat(3), isLost: fc.nat(3) }),
  { minLength: 1, maxLength: 6 },
);

test.each([
  ['register', 'set', 'get', null],
  ['counter', 'incr', 'count', 0],
] as const)('the verdict on a %s is that of trying every order', (_, write, read, initial) => {
  const verdicts = fc.sample(sketches, { seed: 1, numRuns: 20_000 }).map((sketch) => {
    const history = sketch.map(({ writes, at, lasts, value, isLost }, place) => ({
      key: 'k',
      kind: writes ? write : read,
      startedAt: at,
      endedAt: writes && isLost === 0 ? Infinity : at + lasts,
      value: writes && write === 'set' ? place + 1 : value || initial,
    }));
    return { history, isValid: hasValidOrder(history, initial), isPassed: violationsOf(history).length === 0 };
  });
  expect(verdicts.find(({ isValid, isPassed }) => isValid !== isPassed)).toBeUndefined();
  expect(verdicts.filter(({ isValid, history }) => isValid && history.length > 3).length).toBeGreaterThan(100);
  expect(verdicts.filter(({ isValid }) => !isValid).length).toBeGreaterThan(100);
});

test('a violation names its key and operations, and other keys are judged apart', () => {
  expect(
    violationsOf([
      { key: 'lost', kind: 'set', value: 'a', startedAt: 0, endedAt: 1 },
      { key: 'kept', kind: 'set', value: 'a', startedAt: 0, endedAt: 1 },
      { key: 'lost', kind: 'get', value: null, startedAt: 2, endedAt: 3 },
      { key: 'kept', kind: 'get', value: 'a', startedAt: 2, endedAt: 3 },
    ]),
  ).toEqual([expect.stringContaining('get lost = null [2.00, 3.00] is stale after set lost = a')]);
});
