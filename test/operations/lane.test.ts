// How long computations share a sentinel's event loop.
import { expect, test } from 'vitest';
import { Lane } from '../../control-plane/lane.ts';

const NEVER = Number.POSITIVE_INFINITY;

test('requests compute one after another, and timers run between their long steps', async () => {
  const lane = new Lane();
  const events: string[] = [];
  const compute = (name: string) => () => {
    events.push(name);
    setTimeout(() => events.push('timer'), 0);
    for (const end = performance.now() + 6; performance.now() < end; );
  };
  const request = (name: string) =>
    lane.run(NEVER, async () => {
      await lane.step(compute(name));
      await lane.step(compute(name));
    });
  await Promise.all([request('first'), request('second')]);
  expect(events).toEqual(['first', 'timer', 'first', 'timer', 'second', 'timer', 'second']);
});

test('a request whose turn comes too late is refused, and holds up no other', async () => {
  const lane = new Lane();
  const [late, next] = [-1, NEVER].map((deadline) => lane.run(deadline, async () => 'done'));
  await expect(late).rejects.toMatchObject({ problem: { status: 429 } });
  expect(await next).toBe('done');
});
