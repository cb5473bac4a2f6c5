// An eager client that keeps books: it writes to every node that was ever named master, and notes each acknowledgement.
import type { Redis } from 'ioredis';
import { type Lab, sleep } from '../test/harness/lab.ts';
import { connect } from '../test/harness/servers.ts';
import type { Machine } from './machines.ts';
import { KEY_PREFIX, type System } from './systems.ts';

const ASK_EVERY_MS = 5;
const WRITERS = 4;
/** The least handshake, so that the servers are measured and not the client. */
const BARE = { protocol: 2, disableClientInfo: true } as const;

interface Receipt {
  readonly key: string;
  readonly at: number;
  readonly node: Machine;
}

export interface Audit {
  /** The longest time without a write that survived. */
  readonly outageMs: number;
  readonly acknowledged: number;
  readonly lost: number;
}

export class Ledger {
  readonly #lab: Lab;
  readonly #receipts: Receipt[] = [];
  #keyCount = 0;
  #closedAt: number | undefined;

  constructor(lab: Lab, system: System) {
    this.#lab = lab;
    const unused = new Map(system.nodes.map((node) => [node.port, node]));
    lab.defer(() => this.#close());
    for (const guide of system.guides) {
      void this.#keepAt(guide, ASK_EVERY_MS, async (client) => {
        const node = unused.get(await system.masterPort(client));
        if (!node) return;
        unused.delete(node.port);
        for (let count = 0; count < WRITERS; count++) void this.#keepAt(node, 1, (writer) => this.#write(writer, node));
      });
    }
  }

  /** The node that acknowledged last. */
  get master(): Machine | undefined {
    return this.#receipts.at(-1)?.node;
  }

  firstOtherThan(old: Machine): Machine | undefined {
    return this.#receipts.find(({ node }) => node !== old)?.node;
  }

  async audit(master: Machine): Promise<Audit> {
    const end = this.#close();
    const receipts = [...this.#receipts];
    const values = await connect(this.#lab, master, BARE).mget(receipts.map(({ key }) => key));
    const survivors = receipts.filter(({ key }, index) => values[index] === key);
    let outageMs = 0;
    let previous = receipts[0].at;
    for (const at of [...survivors.map((receipt) => receipt.at), end]) {
      outageMs = Math.max(outageMs, at - previous);
      previous = at;
    }
    return { outageMs, acknowledged: receipts.length, lost: receipts.length - survivors.length };
  }

  #close(): number {
    this.#closedAt ??= performance.now();
    return this.#closedAt;
  }

  async #write(client: Redis, node: Machine): Promise<void> {
    const key = `${KEY_PREFIX}${++this.#keyCount}`;
    await client.set(key, key);
    if (this.#closedAt === undefined) this.#receipts.push({ key, at: performance.now(), node });
  }

  async #keepAt(machine: Machine, pauseMs: number, task: (client: Redis) => Promise<void>): Promise<void> {
    while (this.#closedAt === undefined) {
      const client = connect(this.#lab, machine, BARE);
      while (this.#closedAt === undefined && client.status !== 'end') {
        await task(client).catch(() => sleep(ASK_EVERY_MS));
        await sleep(pauseMs);
      }
      await sleep(4 * ASK_EVERY_MS);
    }
  }
}
