// One system under one plan: clients, faults, recovery, and the verdict on the history.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Dice } from '../engine/dice.ts';
import { type Lab, until } from '../harness/lab.ts';
import { type Operation, violationsOf } from '../history/linearizability.ts';
import { checkCargo, loadCargo } from './cargo.ts';
import { Nemesis } from './nemesis.ts';
import { DOWN_AFTER_MS, planRounds } from './plan.ts';
import { SUBJECTS } from './subjects.ts';
import { Workload } from './workload.ts';

export interface Verdict {
  readonly faults: Nemesis['counts'];
  readonly history: readonly Operation[];
  readonly violations: readonly string[];
  /** A process that ended, a recovery that did not come, or an error that no client should get. */
  readonly failures: readonly string[];
  /** The folder with the faults, the history and each process's output, if anything was wrong. */
  readonly evidence: string | undefined;
}

function keepEvidence(diary: string[], history: Operation[], { machines }: Nemesis): string {
  const folder = mkdtempSync(join(tmpdir(), 'picket-chaos-'));
  writeFileSync(join(folder, 'faults.txt'), `${diary.join('\n')}\n`);
  writeFileSync(join(folder, 'history.jsonl'), history.map((operation) => `${JSON.stringify(operation)}\n`).join(''));
  for (const { host, program } of machines) writeFileSync(join(folder, `${host}.log`), program.output);
  return folder;
}

export async function runTrial(
  lab: Lab,
  system: string,
  seed: string,
  faultCount: number,
  isVerbose: boolean,
): Promise<Verdict> {
  const subject = await SUBJECTS[system](lab, DOWN_AFTER_MS);
  const workloads = subject.slots.map((slot, id) => new Workload(subject, slot, new Dice(`${seed} clients ${id}`)));
  const diary: string[] = [];
  const nemesis = new Nemesis(subject, workloads, (text) => {
    // The processes log by the first clock, and the history is kept by the second.
    diary.push(`${new Date().toISOString()} ${performance.now().toFixed(0)} ${text}`);
    if (isVerbose) console.log(diary.at(-1));
  });
  const failures: string[] = [];
  const hasMoves = subject.reassign !== undefined;
  try {
    await nemesis.awaitRecovery();
    for (const workload of hasMoves ? workloads : [])
      await until('the cargo', () => loadCargo(workload).then(() => true));
    for (const round of planRounds(`${seed} ${system}`, faultCount, hasMoves)) {
      await nemesis.play(round);
      await nemesis.awaitRecovery();
    }
    const healedAt = performance.now();
    await until('a last read of every key', () => workloads.every((each) => each.hasReadEveryKeySince(healedAt)));
    await nemesis.awaitRecovery();
    if (hasMoves) await until('every key exactly once', () => checkCargo(subject, workloads).then(() => true));
  } catch (error) {
    failures.push((error as Error).message);
  }
  await Promise.all(workloads.map((workload) => workload.stop()));
  failures.push(...workloads.flatMap(({ surprises }) => [...surprises]));
  const history = workloads.flatMap((workload) => workload.history);
  const violations = violationsOf(history);
  const evidence = violations.length + failures.length > 0 ? keepEvidence(diary, history, nemesis) : undefined;
  return { faults: nemesis.counts, history, violations, failures, evidence };
}
