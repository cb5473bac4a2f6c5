// The clients that WAIT or WAITAOF has blocked, each until its writes have enough copies or its time is up.
import type { Reply } from '../../protocol/resp/reply.ts';
import { Alarm } from '../../runtime/alarm.ts';
import type { Client } from './client.ts';

/** A timer cannot be set much further ahead than 24 days. */
const LONGEST_SLEEP_MS = 3_600_000;

export interface CopyWait {
  /** On the monotonic clock; infinite for no timeout. */
  readonly deadline: number;
  isMet(): boolean;
  /** Gives the copies that there are now, enough or not. */
  answer(reply: Reply): void;
}

export class CopyWaits {
  readonly #waits = new Map<Client, CopyWait>();
  readonly #alarm = new Alarm(() => this.check());

  add(client: Client, wait: CopyWait): void {
    this.#waits.set(client, wait);
    client.block({ giveUp: wait.answer, end: () => this.#waits.delete(client) });
    this.#ringFor(wait, performance.now());
  }

  /** Call when a replica or the disk may have more. Never call it from inside a command. */
  check(): void {
    if (this.#waits.size === 0) return;
    const now = performance.now();
    for (const [client, wait] of this.#waits) {
      if (wait.isMet() || now >= wait.deadline) client.interrupt();
      else this.#ringFor(wait, now);
    }
  }

  #ringFor({ deadline }: CopyWait, now: number): void {
    if (Number.isFinite(deadline)) this.#alarm.ringBy(Math.min(deadline, now + LONGEST_SLEEP_MS));
  }
}
