// One slot on its way between the two shards of a group, at a pace that the test sets.
import { expect } from 'vitest';
import { formatAddress } from '../../protocol/address.ts';
import type { GroupView, ShardView } from '../../protocol/rest.ts';
import { type Deployment, GROUP } from '../harness/deployment.ts';
import { type Lab, until } from '../harness/lab.ts';
import { ask, connect, type Server } from '../harness/servers.ts';
import { slotOfKey } from '../harness/slots.ts';
import { testLab } from '../harness/test-lab.ts';
import { RawConnection, type Words } from '../node/raw-connection.ts';

export const BALLAST_KEYS = 1000;
export const BALLAST_VALUE_BYTES = 2000;
/** At this rate the ballast would take most of a test's time limit. */
export const CRAWL_BYTES_PER_SECOND = 50_000;

export type MoveView = GroupView['moves'][number];

interface Side {
  readonly id: number;
  readonly master: Server;
  readonly replicas: Server[];
}

const owns = ({ slots }: ShardView, slot: number): boolean =>
  slots.some(([first, last]) => first <= slot && slot <= last);

let tagCount = 0;
const freshTag = (): string => `{passage-${++tagCount}}`;

export class Passage {
  readonly lab: Lab = testLab();
  readonly tag: string;
  readonly slot: number;
  /** As they were at the start. */
  readonly source: Side;
  readonly target: Side;
  readonly #deployment: Deployment;

  private constructor(deployment: Deployment, tag: string, [source, target]: Side[]) {
    this.#deployment = deployment;
    this.tag = tag;
    this.slot = slotOfKey(tag);
    this.source = source;
    this.target = target;
  }

  /** Of a slot that no test has used, unless a tag names one. Nothing moves yet. */
  static async prepare(deployment: Deployment, tag = freshTag()): Promise<Passage> {
    const { shards } = await deployment.healthy();
    const sides = (owns(shards[0], slotOfKey(tag)) ? shards : shards.toReversed()).map(({ id, master, replicas }) => ({
      id,
      master: deployment.serverOf(master),
      replicas: replicas.map((node) => deployment.serverOf(node)),
    }));
    return new Passage(deployment, tag, sides);
  }

  /** Of a slot that no test has used, and that stays on this side. */
  async tagOn(side: 'source' | 'target'): Promise<string> {
    const { shards } = await this.#deployment.group();
    for (;;) {
      const tag = freshTag();
      if (owns(shards[this[side].id], slotOfKey(tag))) return tag;
    }
  }

  /** The way back, once the slot has arrived. */
  reversed(): Promise<Passage> {
    return Passage.prepare(this.#deployment, this.tag);
  }

  get redirection(): string {
    return `-MOVED ${this.slot} ${formatAddress(this.target.master)}\r\n`;
  }

  get ballastKeys(): string[] {
    return Array.from({ length: BALLAST_KEYS }, (_, index) => this.key(`ballast:${index}`));
  }

  key(name: string): string {
    return this.tag + name;
  }

  /** A connection that has run these commands, none of which may fail. */
  async open(node: Server, ...commands: Words[]): Promise<RawConnection> {
    const connection = await RawConnection.open(this.lab, node);
    expect((await connection.pipeline(commands)).filter((reply) => reply.startsWith('-'))).toEqual([]);
    return connection;
  }

  async loadBallast(): Promise<void> {
    await this.open(
      this.source.master,
      ...this.ballastKeys.map((key) => ['SET', key, key.padEnd(BALLAST_VALUE_BYTES)]),
    );
  }

  /** On the shard that has the slot now, and nowhere else. */
  async expectBallast(side: 'source' | 'target'): Promise<void> {
    for (const { id, master, replicas } of (await this.#deployment.healthy()).shards) {
      const keys = id === this[side].id ? this.ballastKeys : [];
      for (const node of [master, ...replicas]) {
        const client = connect(this.lab, this.#deployment.serverOf(node));
        await client.readonly();
        expect((await client.keys(this.key('ballast:*'))).sort()).toEqual(keys.toSorted());
        const values = keys.length > 0 ? await client.mget(keys) : [];
        expect(keys.filter((key, index) => values[index] !== key.padEnd(BALLAST_VALUE_BYTES))).toEqual([]);
      }
    }
  }

  async request(): Promise<void> {
    await this.#deployment.rest('POST', `/groups/${GROUP}/moves`, { slots: [this.slot], to: this.target.id });
  }

  /** Begins at a crawl, and resolves once something has been sent. */
  async begin(): Promise<MoveView> {
    await this.#deployment.declare({ moveBytesPerSecond: CRAWL_BYTES_PER_SECOND });
    // So that a test that fails holds up no other.
    this.lab.defer(() => this.release());
    await this.request();
    return this.moveWhere('the first bytes', ({ sentBytes }) => sentBytes > 0);
  }

  /** Resolves with the ballast partly sent. */
  async holdOpen(): Promise<MoveView> {
    await this.loadBallast();
    await this.begin();
    return this.moveWhere('some keys', ({ keys, sentKeys }) => 0 < sentKeys && sentKeys < keys);
  }

  moveWhere(what: string, test: (move: MoveView) => unknown): Promise<MoveView> {
    return until(what, async () => (await this.#deployment.group()).moves.find(test));
  }

  async release(): Promise<void> {
    await until('the limit to be lifted', () => this.#deployment.declare({ moveBytesPerSecond: 0 }));
  }

  /** Until the target's master, whichever that is by now, serves the slot. */
  async arrival(): Promise<void> {
    await this.#deployment.groupWhere(
      'the handover',
      (group) => group.reassignment === null && owns(group.shards[this.target.id], this.slot),
    );
    await until('the target to serve', async () => {
      const { master } = await this.#deployment.roles(this.target.id);
      return (await ask(this.lab, master, 'EXISTS', this.tag)) !== undefined;
    });
  }

  async finish(): Promise<void> {
    await this.release();
    await this.arrival();
    await this.#deployment.healthy();
  }

  /** From start to end, at full speed. */
  async run(): Promise<void> {
    await this.request();
    await this.arrival();
    await this.#deployment.healthy();
  }

  async cancel(): Promise<void> {
    await this.#deployment.rest('DELETE', `/groups/${GROUP}/moves`);
    await this.#deployment.healthy();
  }
}
