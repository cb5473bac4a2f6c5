// What a fuzz target is, and the guards that every case runs under.
import { createContext, Script } from 'node:vm';
import { Dice } from '../engine/dice.ts';
import { Lab } from '../harness/lab.ts';
import { offline } from './memory-wire.ts';

/** Counted, so that a target whose inputs all meet the same end shows. */
export type Outcome = 'taken' | 'refused';

/** Makes one input from the dice, gives it to the product, and throws if the product does wrong. */
export interface Target {
  (dice: Dice, lab: Lab): Outcome;
  /** Where a small input may rightly ask for much memory. */
  allowedBytes?: number;
}

/** A case takes milliseconds, so only a hang takes this long. */
const HANG_MS = 10_000;
/** Inputs are kilobytes, so this much means that a length in one was believed. */
const ALLOWED_BYTES = 256 << 20;

// Only a script's timeout can stop a loop that never yields.
const context = createContext({});
const call = new Script('work()');

function guarded(work: () => Outcome, hangMs: number, allowedBytes = ALLOWED_BYTES): Outcome {
  const before = process.memoryUsage().arrayBuffers;
  context.work = work;
  const outcome = offline(() => call.runInContext(context, { timeout: hangMs }));
  const grownBytes = process.memoryUsage().arrayBuffers - before;
  if (grownBytes > allowedBytes) throw new Error(`${grownBytes >> 20} MB were allocated`);
  return outcome;
}

/** The same seed and number make the same case. */
export async function runCase(target: Target, seed: string, number: number, hangMs = HANG_MS): Promise<Outcome> {
  const lab = new Lab();
  try {
    return guarded(() => target(new Dice(`${seed} ${number}`), lab), hangMs, target.allowedBytes);
  } catch (cause) {
    throw new Error(`--seed ${seed} --case ${number}: ${(cause as Error).message}`, { cause });
  } finally {
    await lab.close();
  }
}
