// The clients that are blocked until a key has something for them. When it changes, their commands run again, in the
// order in which they blocked, right after the command, transaction or script that changed it.
import type { Span } from '../../protocol/bytes.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import type { Reply } from '../../protocol/resp/reply.ts';
import type { NodeCall } from '../commands/call.ts';
import type { Key } from '../engine/key.ts';
import type { KeyObserver } from '../engine/notices.ts';
import type { Client } from './client.ts';
import { Dispatcher } from './dispatcher.ts';
import type { Frontend } from './frontend.ts';
import { type Interest, KeyRegistry } from './key-registry.ts';
import { StoredRequests } from './stored-requests.ts';

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const TOO_MANY = refusals.because(
  "this node's clients are blocked on too many keys: about 500,000 in all is the limit",
);

export interface KeyWait {
  readonly keys: readonly Key[];
  /** A key that holds any other type does not wake the client. */
  readonly type: number;
  /** Zero waits for ever. */
  readonly timeoutMs: number;
  /** The answer when the time is up, and where a command may not block. */
  giveUp(reply: Reply): void;
  /** It also runs again when a key goes or gets another type. */
  readonly wakesOnLoss?: boolean;
  /** Arguments, by index, that must differ when it runs again. */
  readonly replacements?: ReadonlyMap<number, Span>;
}

interface Waiter {
  readonly client: Client;
  readonly request: StoredRequests;
  readonly type: number;
  readonly wakesOnLoss: boolean;
  timer: NodeJS.Timeout | undefined;
}

export class KeyWaits implements KeyObserver {
  readonly #frontend: Frontend;
  readonly #dispatcher: Dispatcher;
  readonly #registry = new KeyRegistry<Waiter>();
  readonly #ready = new Set<Interest<Waiter>>();
  /** The command that is running again has found nothing. */
  #isStillBlocked = false;
  #lossWaiterCount = 0;

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
    this.#dispatcher = new Dispatcher(frontend, 'retry');
  }

  get keyCount(): number {
    return this.#registry.size;
  }

  /** The keys whose loss would wake a client. */
  get lossKeyCount(): number {
    const wakesOnLoss = ({ parties }: Interest<Waiter>): boolean => [...parties].some((one) => one.wakesOnLoss);
    return this.#lossWaiterCount === 0 ? 0 : this.#registry.all().filter(wakesOnLoss).length;
  }

  /** For a handler that has found nothing, and has written no reply. */
  block({ origin, args, reply, session: client, db }: NodeCall, wait: KeyWait): void {
    if (origin === 'retry') this.#isStillBlocked = true;
    else if (origin !== 'client') wait.giveUp(reply);
    if (origin !== 'client') return;
    if (!this.#registry.hasRoomFor(wait.keys)) throw TOO_MANY;
    const { type, wakesOnLoss = false, giveUp } = wait;
    const request = StoredRequests.empty().add(args, wait.replacements);
    const waiter: Waiter = { client, request, type, wakesOnLoss, timer: undefined };
    const interests = wait.keys.map((key) => this.#registry.add(db.index, key, waiter));
    const { keyspace } = this.#frontend;
    const end = (): void => {
      clearTimeout(waiter.timer);
      request.recycle();
      this.#lossWaiterCount -= Number(wakesOnLoss);
      for (const interest of interests) this.#registry.remove(interest, waiter);
      keyspace.setObserving(this, this.#registry.size > 0);
    };
    this.#lossWaiterCount += Number(wakesOnLoss);
    keyspace.setObserving(this, true);
    client.block({ giveUp, end, showsData: true });
    if (wait.timeoutMs > 0) this.#startTimer(waiter, performance.now() + wait.timeoutMs);
  }

  changed(database: number, key: Key): void {
    const interest = this.#registry.find(database, key);
    if (interest) this.#wake(interest);
  }

  replaced(database: number): void {
    for (const interest of this.#registry.inDatabase(database)) this.#wake(interest);
  }

  /** Call when slots may have gone to another shard. A command that is blocked has not run, so it can follow them. */
  sendOnMoved(): void {
    for (const { key, parties } of this.#registry.all()) {
      const redirection = this.#frontend.admission.redirectionOf(key.slot);
      if (redirection) for (const { client } of parties) client.interrupt(redirection);
    }
  }

  /** Call between commands. A retry may wake more keys, which are served in the same call. */
  serve(): void {
    for (const interest of this.#ready) {
      this.#ready.delete(interest);
      const database = this.#frontend.keyspace.databases[interest.database];
      let type = database.inspect(interest.key)?.type;
      for (const waiter of interest.parties) {
        if (type === undefined && this.#lossWaiterCount === 0) break;
        if (type !== waiter.type && !waiter.wakesOnLoss) continue;
        this.#retry(waiter);
        type = database.inspect(interest.key)?.type;
      }
    }
  }

  #wake(interest: Interest<Waiter>): void {
    this.#ready.add(interest);
    this.#frontend.settleSoon();
  }

  /** Node's timers may ring a little early, and cannot be set further ahead than 24 days. */
  #startTimer(waiter: Waiter, deadline: number): void {
    const leftMs = deadline - performance.now();
    if (leftMs <= 0) waiter.client.interrupt();
    else waiter.timer = setTimeout(() => this.#startTimer(waiter, deadline), Math.min(leftMs + 1, LONGEST_TIMER_MS));
  }

  #retry({ client, request }: Waiter): void {
    // What is popped for a client that is leaving would be lost.
    if (client.isLeaving) return;
    const dispatcher = this.#dispatcher;
    const { reply } = dispatcher.call;
    const { journal } = this.#frontend.keyspace;
    const logEndBefore = journal.endOffset;
    reply.protocol = client.protocol;
    this.#isStillBlocked = false;
    const { running } = this.#frontend;
    this.#frontend.running = client;
    dispatcher.executeAll(client, request.bytes);
    this.#frontend.running = running;
    if (!this.#isStillBlocked) client.unblock(reply.output, journal.endOffset > logEndBefore);
    reply.output.clear();
  }
}
