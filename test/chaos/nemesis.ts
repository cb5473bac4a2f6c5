// Carries out planned faults, undoes them, and counts what it really did.
import type { Machine } from '../../bench/machines.ts';
import { formatAddress } from '../../protocol/address.ts';
import { Dice } from '../engine/dice.ts';
import { sleep, until } from '../harness/lab.ts';
import { type Fault, type FaultKind, isMove, type MoveKind, type Round, type Target } from './plan.ts';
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
  #isMoving = false;

  constructor(subject: Subject, workloads: readonly Workload[], note: (text: string) => void) {
    this.machines = [...subject.nodes, ...subject.sentinels];
    this.#subject = subject;
    this.#workloads = workloads;
    this.#note = note;
  }

  async play(round: Round): Promise<void> {
    this.#struck.clear();
    this.#isMoving = round.some(({ kind }) => isMove(kind));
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
      if (idle >= 0)
        throw new Error(`the group is called healthy, and slot ${this.#subject.slots[idle]} takes no writes`);
      return true;
    });
    const ended = findEnded();
    if (ended) throw unexpectedExit(ended, await ended.program.exited);
    this.#note('healthy');
  }

  async #inflict({ kind, target, choices, delayMs, lastsMs, outlastsFailover }: Fault): Promise<void> {
    await sleep(delayMs);
    const dice = new Dice(choices);
    const index = dice.below(this.#workloads.length);
    const slot = this.#subject.slots[index];
    if (isMove(kind)) return this.#reassign(kind, slot, dice);
    if (kind === 'switchover') return this.#switchOver(slot, dice);
    const victim = this.#choose(target, slot, dice);
    const role = this.#roleOf(victim);
    this.#struck.add(victim);
    this.#note(`${kind}: ${role} ${formatAddress(victim)}`);
    const undo = await this.#strike(kind, victim, slot, dice);
    this.#count(kind, role);
    const struckAt = performance.now();
    const isReplaced = (): boolean => this.#workloads[index].mastersSince(struckAt).some((node) => node !== victim);
    if (outlastsFailover) await until(`a successor of ${formatAddress(victim)}`, isReplaced);
    await sleep(lastsMs);
    await undo();
    this.#note(`${kind} undone: ${formatAddress(victim)}`);
  }

  async #strike(
    kind: Exclude<FaultKind, 'switchover' | MoveKind>,
    victim: Machine,
    slot: number,
    dice: Dice,
  ): Promise<Undo> {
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
        const [nodes, supervisors] = [this.#nodesAround(slot), this.#subject.sentinels].map((all) =>
          all.filter((one) => one !== victim),
        );
        const peers = dice.pick([nodes, supervisors, [dice.pick(nodes)], [dice.pick(supervisors)]]);
        this.#note(`  from ${peers.map(formatAddress).join(', ')}`);
        await victim.drop(['inward', 'outward'], peers);
      }
    }
    return () => victim.reconnect();
  }

  /** Asks until it is accepted, since the round's other faults may get in the way. */
  async #reassign(kind: MoveKind, slot: number, dice: Dice): Promise<void> {
    const subject = this.#subject;
    this.#note(`${kind} for slot ${slot}`);
    const done = await until(`a ${kind}`, () => subject.reassign?.(kind, slot, dice.pick(subject.sentinels), dice));
    this.#count(done, 'master');
  }

  async #switchOver(slot: number, dice: Dice): Promise<void> {
    const sentinel = dice.pick(this.#subject.sentinels.filter((one) => !this.#struck.has(one)));
    this.#note(`switchover for slot ${slot}, asked of ${formatAddress(sentinel)}`);
    const outcome = await this.#subject.switchOver(slot, sentinel).then(
      () => 'switchover',
      () => 'switchover, not confirmed',
    );
    this.#count(outcome, 'master');
  }

  /** While slots move, any node may be their target. */
  #nodesAround(slot: number): readonly Machine[] {
    return this.#isMoving ? this.#subject.nodes : this.#subject.nodesOf(slot);
  }

  #choose(target: Target, slot: number, dice: Dice): Machine {
    const free = [...this.#nodesAround(slot), ...this.#subject.sentinels].filter(
      (machine) => !this.#struck.has(machine),
    );
    const fitting = free.filter((machine) => this.#roleOf(machine) === target);
    return dice.pick(fitting.length > 0 ? fitting : free);
  }

  #roleOf(machine: Machine): Target {
    if (this.#subject.sentinels.includes(machine)) return machine === this.#leader ? 'leader' : 'follower';
    const masters = [
      ...this.#workloads.map(({ master }) => master),
      ...(this.#isMoving ? this.#subject.masters() : []),
    ];
    return masters.includes(machine) ? 'master' : 'replica';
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
