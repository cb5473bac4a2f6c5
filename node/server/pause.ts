// CLIENT PAUSE: holds clients' commands, or only those that may write. Nothing expires meanwhile, so the log stands still.
import { Alarm } from '../../runtime/alarm.ts';
import type { BatchPlan } from './batch-plan.ts';
import type { Client } from './client.ts';
import type { Frontend } from './frontend.ts';

/** Longer pauses are cut to this, which is as far ahead as a timer can be set. */
const LONGEST_MS = 2 ** 31 - 1000;

export class Pause {
  isActive = false;
  readonly #frontend: Frontend;
  readonly #alarm = new Alarm(() => this.#check());
  #holdsAll = false;
  #endsAt = 0;

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
  }

  get heldCount(): number {
    return this.isActive ? this.#frontend.waiting.size : 0;
  }

  /** For the command at `index` in the plan of the client's batch. EXEC stands for the commands that it would run. */
  holdsAt(client: Client, index: number): boolean {
    const { dispatcher, transactionDispatcher } = this.#frontend;
    if (this.#holdsAll || this.#mayWrite(dispatcher.plan, index)) return true;
    if (client.transaction === undefined || dispatcher.plan.commands[index].name !== 'exec') return false;
    let mayWrite = false;
    transactionDispatcher.forEach(client, client.transaction.requests.bytes, (queued) => {
      mayWrite ||= this.#mayWrite(transactionDispatcher.plan, queued);
    });
    return mayWrite;
  }

  /** A pause that is under way is only ever made longer or stricter. */
  begin(durationMs: number, holdsAll: boolean): void {
    this.#holdsAll ||= holdsAll;
    this.#endsAt = Math.max(this.#endsAt, performance.now() + Math.min(durationMs, LONGEST_MS));
    this.isActive = true;
    this.#frontend.keyspace.deletesExpired = false;
    this.#frontend.node.settingsChanged();
    this.#alarm.ringBy(this.#endsAt);
  }

  end(): void {
    if (!this.isActive) return;
    this.isActive = this.#holdsAll = false;
    this.#endsAt = 0;
    this.#frontend.node.settingsChanged();
    this.#frontend.resumeWaiting();
  }

  #mayWrite(plan: BatchPlan, index: number): boolean {
    const command = plan.commands[index];
    if (!command.mayWrite) return command.signature.flags.includes('may_replicate');
    plan.select(index);
    return !this.#frontend.scripts.declaresNoWrites(command, plan.args);
  }

  #check(): void {
    if (performance.now() >= this.#endsAt) this.end();
    else this.#alarm.ringBy(this.#endsAt);
  }
}
