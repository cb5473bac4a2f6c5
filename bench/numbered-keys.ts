// Numbered keys in a cluster: loads them, keeps applications overwriting and reading them, and audits what is left.
import { randomInt } from 'node:crypto';
import { includesSlot } from '../protocol/slot-ranges.ts';
import type { Application } from '../test/cluster/clients.ts';
import { HOST, type Lab, sleep, until } from '../test/harness/lab.ts';
import { connect } from '../test/harness/servers.ts';
import { type SlotOwner, slotOfKey } from '../test/harness/slots.ts';
import { bulk, RawConnection } from '../test/node/raw-connection.ts';
import { inBatches, runBatches } from './pipelines.ts';

const PREFIX = 'key:';
const BATCH_KEYS = 1000;
/** For each application: this many writes and as many reads at every tick, so that both systems bear the same load. */
const WRITES_PER_TICK = 10;
const TICK_MS = 10;
const PROGRESS_WRITES = 400;

const keyAt = (index: number): string => PREFIX + `${index}`.padStart(12, '0');
const valueAt = (index: number, version: number): string => `${index}:${version}:`.padEnd(32, 'v');

export interface Findings {
  readonly missing: number;
  readonly doubled: number;
  /** With a value that is older than an acknowledged write, or was never written. */
  readonly wrong: number;
}

export class NumberedKeys {
  readonly #lab: Lab;
  readonly #count: number;
  /** Each key's last acknowledged version, and the last that was sent. */
  readonly #acknowledged: Uint32Array;
  readonly #sent: Uint32Array;
  readonly #inUse = new Set<number>();
  #writeCount = 0;
  #wrongReads = 0;

  constructor(lab: Lab, count: number) {
    this.#lab = lab;
    this.#count = count;
    this.#acknowledged = new Uint32Array(count);
    this.#sent = new Uint32Array(count);
  }

  async load(owners: SlotOwner[]): Promise<void> {
    const all = Uint32Array.from({ length: this.#count }, (_, index) => index);
    const slotsOfKeys = all.map((index) => slotOfKey(keyAt(index)));
    for (const { port, slots } of owners) {
      const own = all.filter((index) => includesSlot(slots, slotsOfKeys[index]));
      const batches = inBatches(own.length, BATCH_KEYS, (at) => ['SET', keyAt(own[at]), valueAt(own[at], 0)]);
      await runBatches({ host: HOST, port }, batches, 2);
    }
  }

  /** Resolves, once the signal has ended the work, with the errors that the application saw. */
  async keepBusy(application: Application, signal: AbortSignal): Promise<unknown[]> {
    const errors: unknown[] = [];
    const visits = new Set<Promise<unknown>>();
    for (let dueAt = performance.now(); !signal.aborted; dueAt += TICK_MS) {
      for (let count = 0; count < WRITES_PER_TICK; count++) {
        const visit: Promise<unknown> = this.#visit(application, randomInt(this.#count))
          .catch((error) => errors.push(error))
          .finally(() => visits.delete(visit));
        visits.add(visit);
      }
      await sleep(Math.max(0, dueAt + TICK_MS - performance.now()));
    }
    await Promise.all(visits);
    return errors;
  }

  /** Resolves once many more writes have been acknowledged. */
  async progress(): Promise<void> {
    const goal = this.#writeCount + PROGRESS_WRITES;
    await until('writes to go on', () => this.#writeCount >= goal);
  }

  /** Looks at every key on every master, and waits for each replica to have as many as its master. */
  async audit(owners: SlotOwner[]): Promise<Findings> {
    const holders = new Uint8Array(this.#count);
    let wrong = this.#wrongReads;
    for (const { port, replicaPorts } of owners) {
      const master = connect(this.#lab, { host: HOST, port });
      const reader = await RawConnection.open(this.#lab, { host: HOST, port });
      // A scan may name a key twice.
      const isHeld = new Uint8Array(this.#count);
      for await (const keys of master.scanStream({ match: `${PREFIX}*`, count: BATCH_KEYS })) {
        const replies = await reader.pipeline(keys.map((key: string) => ['GET', key]));
        for (const [at, reply] of replies.entries()) {
          const index = Number(keys[at].slice(PREFIX.length));
          if (isHeld[index]) continue;
          isHeld[index] = 1;
          holders[index]++;
          if (!this.#rightValues(index).some((value) => bulk(value) === reply)) wrong++;
        }
      }
      for (const replica of replicaPorts.map((each) => connect(this.#lab, { host: HOST, port: each })))
        await until(
          "a replica with its master's keys",
          async () => (await replica.dbsize()) === (await master.dbsize()),
        );
    }
    const [missing, doubled] = [holders.filter((count) => count === 0), holders.filter((count) => count > 1)];
    return { missing: missing.length, doubled: doubled.length, wrong };
  }

  /** A write that failed may have happened or not. */
  #rightValues(index: number): string[] {
    const oldest = this.#acknowledged[index];
    return Array.from({ length: this.#sent[index] - oldest + 1 }, (_, age) => valueAt(index, oldest + age));
  }

  /** One at a time for each key, so that its versions are written in order. */
  async #visit(application: Application, index: number): Promise<void> {
    if (this.#inUse.has(index)) return;
    this.#inUse.add(index);
    try {
      const [value] = await application.getAll([keyAt(index)]);
      if (!this.#rightValues(index).includes(value as string)) this.#wrongReads++;
      await application.set(keyAt(index), valueAt(index, ++this.#sent[index]));
      this.#acknowledged[index] = this.#sent[index];
      this.#writeCount++;
    } finally {
      this.#inUse.delete(index);
    }
  }
}
