// Results as Markdown tables, a row at a time.
import { Lab } from '../test/harness/lab.ts';

export function median(values: readonly number[]): number {
  return values.toSorted((left, right) => left - right)[Math.floor(values.length / 2)];
}

export function spread(values: readonly number[]): string {
  return `${Math.round(median(values))} (${Math.round(Math.min(...values))}-${Math.round(Math.max(...values))})`;
}

export function printRow(...cells: (string | number)[]): void {
  console.log(`| ${cells.join(' | ')} |`);
}

export function printHead(...titles: string[]): void {
  console.log();
  printRow(...titles);
  printRow(...titles.map(() => '---'));
}

/** Gives `work` a lab, and ends its processes however the work ends. */
export async function inLab<Result>(work: (lab: Lab) => Promise<Result>): Promise<Result> {
  const lab = new Lab();
  const interrupted = (): Promise<never> => lab.close().then(() => process.exit(130));
  process.once('SIGINT', interrupted);
  try {
    return await work(lab);
  } finally {
    process.off('SIGINT', interrupted);
    await lab.close();
  }
}
