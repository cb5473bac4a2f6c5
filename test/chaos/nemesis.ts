// Carries out planned faults, undoes them, and counts what it really did.
import type { Machine } from '../../bench/machines.ts';
import { formatAddress } from '../../protocol/address.ts';
import { Dice } from '../engine/dice.ts';
import { sleep, until } from '../harness/lab.ts';
import type { Fault, FaultKind, Round, Target } from './plan.ts';
import type { Subject } from './subjects.ts';
import type { Workload } from './workload.ts';

type Undo = () => unknown;

export class Nemesis {
  /** By kind, and then by the role that the victim had. */
  readonly counts = new Map<string, Partial<Record<Target, number>>>();
  readonly machines: readonly Machine[];
  readonly #subject: Subject;
  readonly #workloads: readonly Workload[];
  readonly #note: (text: string) => void;
  /** No machine is struck twice in a round, so that undoing one fault never undoes another. */
  readonly #struck = new Set<Machine>();
  #leader: Machine | undefined;

  constructor(subject: Subject, workloads: readonly Workload[], note: (text: string) => void) {
    this.machines = [...subject.shards.flatMap(({ nodes }) => nodes), ...subject.sentinels];
    this.#subject = subject;
    this.#workloads = workloads;
    this.#note = note;
  }

  async play(round: Round): Promise<void> {
    this.#struck.clear();
    const outcomes = await Promise.allSettled(round.map((fault) => this.#inflict(fault)));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }

  /** Rejects if a process has ended by itself, or if health and writes do not come back. */
  async awaitRecovery(): Promise<void> {
    const since = performance.now();
    const findEnded = (): Machine | undefined => this.machines.find(({ program }) => !program.isRunning);
    await until('recovery', async () => {
      if (findEnded()) return true;
      const idle = this.#workloads.findIndex((workload) => workload.mastersSince(since).length === 0);
      this.#leader = await this.#subject.checkHealth().catch((error) => sleep(30).then(() => Promise.reject(error)));
      if (idle >= 0) throw new Error(`shard ${idle} is called healthy and takes no writes`);
      return true;
    });
    const ended = findEnded();
    if (ended) throw unexpectedExit(ended, await ended.program.exited);
    this.#note('healthy');
  }

  async #inflict({ kind, target, choices, delayMs, lastsMs, outlastsFailover }: Fault): Promise<void> {
    await sleep(delayMs);
    const dice = new Dice(choices);
    const shard = dice.below(this.#workloads.length);
    if (kind === 'switchover') return this.#switchOver(shard, dice);
    const victim = this.#choose(target, shard, dice);
    const role = this.#roleOf(victim);
    this.#struck.add(victim);
    this.#note(`${kind}: ${role} ${formatAddress(victim)}`);
    const undo = await this.#strike(kind, victim, shard, dice);
    this.#count(kind, role);
    const struckAt = performance.now();
    const isReplaced = (): boolean => this.#workloads[shard].mastersSince(struckAt).some((node) => node !== victim);
    if (outlastsFailover) await until(`a successor of ${formatAddress(victim)}`, isReplaced);
    await sleep(lastsMs);
    await undo();
    this.#note(`${kind} undone: ${formatAddress(victim)}`);
  }

  async #strike(kind: Exclude<FaultKind, 'switchover'>, victim: Machine, shard: number, dice: Dice): Promise<Undo> {
    const { program } = victim;
    switch (kind) {
      case 'kill':
      case 'stop': {
        const ending = await program.end(kind === 'kill' ? 'SIGKILL' : 'SIGTERM');
        if (ending !== (kind === 'kill' ? 'SIGKILL' : 0)) throw unexpectedExit(victim, ending);
        return () => program.start();
      }
      case 'freeze':
        program.signal('SIGSTOP');
        return () => program.signal('SIGCONT');
      case 'partition':
        await victim.cutOff();
        break;
      case 'one-way partition':
        await victim.drop([dice.pick(['inward', 'outward'] as const)]);
        break;
      case 'cut link': {
        const { shards, sentinels } = this.#subject;
        const [nodes, supervisors] = [shards[shard].nodes, sentinels].map((all) => all.filter((one) => one !== victim));
        const peers = dice.pick([nodes, supervisors, [dice.pick(nodes)], [dice.pick(supervisors)]]);
        this.#note(`  from ${peers.map(formatAddress).join(', ')}`);
        await victim.drop(['inward', 'outward'], peers);
      }
    }
    return () => victim.reconnect();
  }

  async #switchOver(shard: number, dice: Dice): Promise<void> {
    const sentinel = dice.pick(this.#subject.sentinels.filter((one) => !this.#struck.has(one)));
    this.#note(`switchover of shard ${shard}, asked of ${formatAddress(sentinel)}`);
    const outcome = await this.#subject.switchOver(shard, sentinel).then(
      () => 'switchover',
      () => 'switchover, not confirmed',
    );
    this.#count(outcome, 'master');
  }

  #choose(target: Target, shard: number, dice: Dice): Machine {
    const { shards, sentinels } = this.#subject;
    const free = [...shards[shard].nodes, ...sentinels].filter((machine) => !this.#struck.has(machine));
    const fitting = free.filter((machine) => this.#roleOf(machine) === target);
    return dice.pick(fitting.length > 0 ? fitting : free);
  }

  #roleOf(machine: Machine): Target {
    if (this.#subject.sentinels.includes(machine)) return machine === this.#leader ? 'leader' : 'follower';
    return this.#workloads.some(({ master }) => master === machine) ? 'master' : 'replica';
  }

  #count(kind: string, role: Target): void {
    const counts = this.counts.get(kind) ?? {};
    this.counts.set(kind, { ...counts, [role]: (counts[role] ?? 0) + 1 });
  }
}

function unexpectedExit(machine: Machine, ending: number | string): Error {
  const lastWords = machine.program.output.split('\n').slice(-15).join('\n');
  return new Error(`the process at ${formatAddress(machine)} ended unexpectedly, with ${ending}:\n${lastWords}`);
}
