// Short runs of `npm run chaos`: Picket passes, and the same clients and checker convict a stock Sentinel.
import { expect, test } from 'vitest';
import { testLab } from '../harness/test-lab.ts';

async function chaos(system: string, faults: number) {
  const lab = testLab();
  const args = ['--systems', system, '--faults', faults, '--seed', 1, '--verbose'];
  const run = lab.run([process.execPath, '--import', 'tsx', 'test/chaos/run.ts', ...args], { TMPDIR: lab.folder() });
  const status = await run.exited;
  expect(Number(/(\d+) operations/.exec(run.output)?.[1]), run.output).toBeGreaterThan(200);
  return { status, output: run.output };
}

test.each([
  ['sharded', 11, ['move', 'reshard']],
  ['replicated', 9, []],
])('a %s group stays linearizable through every kind of fault', async (kind, faults, moves) => {
  const { status, output } = await chaos(kind, faults);
  expect(output).toMatch(new RegExp(`: ${faults} faults, .* 0 violations, ended healthy`));
  for (const move of moves) expect(output).toMatch(new RegExp(`^\\W*${move}\\W+1\\b`, 'm'));
  expect(status).toBe(0);
});

test('the history of Valkey under Sentinel is rejected', async () => {
  const { status, output } = await chaos('valkey-sentinel', 1);
  expect(output).toMatch(/^violation: .* is stale after/m);
  expect(output).toMatch(/^violation: (incr|count) /m);
  expect(status).toBe(1);
});
