// Runs a range of seeds in processes of their own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { bundleSimulator } from './bundle.ts';
import type { Outcome } from './simulate.ts';

export interface Batch {
  readonly first: number;
  readonly count: number;
  readonly jobs: number;
  /** Prints each step on the error stream. */
  readonly trace?: boolean;
}

export async function runSeeds(batch: Batch, heard: (outcome: Outcome & { seed: number }) => void): Promise<void> {
  const { first, count, jobs, trace } = batch;
  const folder = mkdtempSync(join(tmpdir(), 'picket-sim-'));
  const program = join(folder, 'simulator.mjs');
  const runJob = async (_: unknown, job: number): Promise<void> => {
    const args = [program, first + job, first + count - 1, jobs, trace ? 'trace' : ''].map(String);
    const child = spawn(process.execPath, [trace ? '--enable-source-maps' : '--max-semi-space-size=32', ...args], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const closed = once(child, 'close');
    for await (const line of createInterface(child.stdout)) heard(JSON.parse(line));
    if ((await closed)[0] !== 0) throw new Error('the simulator itself failed');
  };
  try {
    await bundleSimulator(program);
    await Promise.all(Array.from({ length: jobs }, runJob));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
