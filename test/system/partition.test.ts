// Real partitions, in network namespaces: the master is cut off from everything but its clients.
import { expect, test } from 'vitest';
import { testLab } from '../harness/test-lab.ts';

async function writesLostBy(system: string) {
  const args = ['failover', '--systems', system, '--faults', 'partition', '--runs', '1'];
  const bench = testLab().run([process.execPath, '--import', 'tsx', 'bench/run.ts', ...args]);
  await bench.exited;
  const [, lost, acknowledged] = /\| (\d+) of (\d+) \|/.exec(bench.output) ?? [];
  expect(Number(acknowledged), bench.output).toBeGreaterThan(100);
  return Number(lost);
}

test.each(['picket-sharded', 'picket-replicated'])('%s loses no acknowledged write', async (system) => {
  expect(await writesLostBy(system)).toBe(0);
});

test('the same ledger sees Valkey under Sentinel lose some', async () => {
  expect(await writesLostBy('valkey-sentinel')).toBeGreaterThan(0);
});
