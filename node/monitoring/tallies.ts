// What is counted of each command, and of each kind of error.
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import type { Refusal } from '../../protocol/resp/errors.ts';
import { Histogram } from './histogram.ts';

/** Scripts can make up any number of codes. */
const MAX_ERROR_CODES = 128;
/** Redis does not call them fast only because they may free a big value. */
const ALSO_CHEAP = ['set', 'setex', 'psetex'];

export class CommandTally {
  readonly command: CommandFacts;
  /** It does little work for a short request, runs no other command, and never blocks. */
  readonly isCheap: boolean;
  readonly runsScript: boolean;
  /** Calls in the present run of cheap commands, which the rest do not include yet. */
  pendingCount = 0;
  callCount = 0;
  microseconds = 0;
  rejectedCount = 0;
  failedCount = 0;
  histogram: Histogram | undefined = undefined;

  constructor(command: CommandFacts) {
    const { name, signature } = command;
    this.command = command;
    this.isCheap =
      ALSO_CHEAP.includes(name) || (signature.flags.includes('fast') && !signature.flags.includes('blocking'));
    this.runsScript = /^(eval|fcall)/.test(name);
  }

  addCalls(count: number, microsecondsEach: number, keepsSpread: boolean): void {
    this.callCount += count;
    this.microseconds += count * microsecondsEach;
    if (!keepsSpread) return;
    this.histogram ??= new Histogram();
    this.histogram.add(microsecondsEach, count);
  }

  reset(): void {
    this.callCount = this.microseconds = this.rejectedCount = this.failedCount = 0;
    this.histogram = undefined;
  }
}

export class ErrorTally {
  total = 0;
  /** By the first word of the error. */
  readonly counts = new Map<string, number>();

  add({ message }: Refusal): void {
    const length = message.indexOf(' ');
    const code = length > 0 && length < 32 ? message.slice(0, length).replace(/[^!-~]|[#:,=]/g, '_') : 'ERR';
    const count = this.counts.get(code) ?? 0;
    this.total++;
    if (count > 0 || this.counts.size < MAX_ERROR_CODES) this.counts.set(code, count + 1);
  }

  reset(): void {
    this.total = 0;
    this.counts.clear();
  }
}
