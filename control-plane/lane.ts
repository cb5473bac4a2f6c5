// Runs requests' long computations one at a time, with rests, so that API load leaves the event loop to failovers and Raft.
import { setTimeout as sleep } from 'node:timers/promises';
import { problems } from './problems.ts';

export const LANE_WAIT_MS = 10_000;
const STINT_MS = 5;

export class Lane {
  #last: Promise<unknown> = Promise.resolve();
  #unrestedMs = 0;

  /** Refused if its turn comes after the deadline. `work` must do its computing through `step`. */
  run<Result>(deadline: number, work: () => Promise<Result>): Promise<Result> {
    const result = this.#last.then(() => {
      if (performance.now() > deadline)
        throw problems.tooMany('The sentinel is busy with other plans, or the group keeps changing; try again.');
      return work();
    });
    this.#last = result.catch(() => {});
    return result;
  }

  /** First rests for as long as the steps before have taken. One turn would not do, as a failover needs many. */
  async step<Result>(compute: () => Result): Promise<Result> {
    if (this.#unrestedMs >= STINT_MS) {
      await sleep(this.#unrestedMs);
      this.#unrestedMs = 0;
    }
    const begunAt = performance.now();
    try {
      return compute();
    } finally {
      this.#unrestedMs += performance.now() - begunAt;
    }
  }
}
