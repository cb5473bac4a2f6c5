// The latest commands that took too long.
import type { Settings } from '../../protocol/options.ts';
import type { Arguments } from '../../protocol/resp/arguments.ts';
import type { ReplyValue } from '../../protocol/resp/reply.ts';
import { addressOf } from '../../runtime/resp/client-list.ts';
import type { Session } from '../../runtime/resp/session.ts';
import { type Extent, shownArguments } from './shown-arguments.ts';

const EXTENT: Extent = { argumentCount: 32, argumentBytes: 128, totalBytes: Number.POSITIVE_INFINITY };
/** Whatever `slowlog-max-len` says, since entries are on the JS heap. */
const MAX_ENTRIES = 100_000;

export class SlowLog {
  readonly #settings: Settings<'node'>;
  /** By id, oldest first. */
  readonly #entries = new Map<number, ReplyValue>();
  #nextId = 0;

  constructor(settings: Settings<'node'>) {
    this.#settings = settings;
  }

  get length(): number {
    return this.#entries.size;
  }

  add(command: string, args: Arguments, client: Session, microseconds: number): void {
    const id = this.#nextId++;
    const [second, shown] = [Math.floor(Date.now() / 1000), shownArguments(command, args, EXTENT)];
    this.#entries.set(id, [id, second, Math.floor(microseconds), shown, addressOf(client), client.name]);
    while (this.length > Math.min(this.#settings.slowlogMaxLen, MAX_ENTRIES))
      this.#entries.delete(id + 1 - this.length);
  }

  /** Newest first. */
  latest(count: number): ReplyValue[] {
    const length = Math.min(count, this.length);
    return Array.from({ length }, (_, age) => this.#entries.get(this.#nextId - 1 - age) as ReplyValue);
  }

  clear(): void {
    this.#entries.clear();
  }
}
