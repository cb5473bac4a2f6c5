// Whether a client's next command may run now, must wait, or is refused. Where several rules apply, the order is Redis's.
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import { type Refusal, refusals } from '../../protocol/resp/errors.ts';
import type { Key } from '../engine/key.ts';
import { NO_SLOT, WAIT } from './admission.ts';
import type { Client } from './client.ts';
import type { Frontend } from './frontend.ts';
import { isQueued, type Transaction } from './transaction.ts';

export type Verdict = Refusal | typeof WAIT | undefined;

const WHILE_SUBSCRIBED = /^(?:[ps]?(?:un)?subscribe|ping|quit|reset)$/;
const FLUSHES = ['flushall', 'flushdb'];
const NOT_IN_TRANSACTION = refusals.because('Command not allowed inside a transaction');

export class Rules {
  readonly #frontend: Frontend;

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
  }

  /** For the command at `index` in the plan of the client's batch. */
  judge(client: Client, index: number): Verdict {
    const frontend = this.#frontend;
    const { plan } = frontend.dispatcher;
    const command = plan.commands[index];
    if (command.fault !== undefined) return command.fault.refusal;
    if (client.access === 'none' && command.needsAuth) return refusals.noAuth;
    if (client.transaction !== undefined) return this.#judgeInTransaction(client, client.transaction, index);
    const verdict = this.#judgeNext(client, index);
    if (verdict !== undefined || !command.touchesData) return verdict;
    const refusal = frontend.admission.logError === undefined ? undefined : this.judgeRead(plan.keysOf(index));
    if (refusal !== undefined) return refusal;
    if (!command.mayWrite) return undefined;
    if (frontend.keyspace.isSaving && this.#isBeingSaved(client, plan.keysOf(index))) return WAIT;
    return this.#judgeRoom(command);
  }

  /** A read of what does not fit on the disk would wait until it does, which may be never. No keys stand for all. */
  judgeRead(keys: readonly Key[]): Refusal | undefined {
    const { admission, keyspace, node } = this.#frontend;
    if (admission.logError === undefined || !node.isMaster) return undefined;
    const { journal } = keyspace;
    const offsets = keys.length > 0 ? keys.map(({ hash }) => journal.dependencyOf(hash)) : [journal.endOffset];
    const writtenOffset = node.storage.safeOffset(false);
    return offsets.every((offset) => offset <= writtenOffset) ? undefined : refusals.logFailing(admission.logError);
  }

  /**
   * For a command on the whole keyspace. It must not see slots that may be another master's by now, and a flush must not
   * leave half a move standing.
   */
  judgeKeyless({ name, touchesData }: CommandFacts): Verdict {
    const { admission, node } = this.#frontend;
    const moves = node.supervision?.moves;
    if (!touchesData || !moves?.isActive) return undefined;
    const isSettled = FLUSHES.includes(name) ? moves.giveUp('a shard was flushed') : !admission.holdsSlots;
    return isSettled ? undefined : admission.awaitDecision();
  }

  #judgeRole(client: Client, command: CommandFacts, route: number): Verdict {
    if (!command.isRouted) return undefined;
    const { admission } = this.#frontend;
    const verdict = admission.check(command.mayWrite, route, client.readsReplica);
    if (verdict === undefined) return route === NO_SLOT || !command.hasKeys ? this.judgeKeyless(command) : undefined;
    if (command.writes) return verdict;
    if (command.group === 'pubsub') return admission.check(false, route, true);
    // A script that cannot write here may still only read.
    return command.mayWrite && verdict !== WAIT ? admission.check(false, route, client.readsReplica) : verdict;
  }

  #judgeState(client: Client, command: CommandFacts): Verdict {
    const { busy } = this.#frontend;
    if (client.isSubscribed && !WHILE_SUBSCRIBED.test(command.name)) return refusals.whileSubscribed(command.name);
    return busy === undefined || command.signature.flags.includes('allow_busy') ? undefined : busy;
  }

  #judgeNext(client: Client, index: number): Verdict {
    const { dispatcher, pause } = this.#frontend;
    const { commands, routes } = dispatcher.plan;
    const verdict =
      this.#judgeRole(client, commands[index], routes[index]) ?? this.#judgeState(client, commands[index]);
    return verdict ?? (pause.isActive && pause.holdsAt(client, index) ? WAIT : undefined);
  }

  #judgeRoom(command: CommandFacts): Verdict {
    const { admission, keyspace, gate, eviction } = this.#frontend;
    // Only a script gets this far then. It can only read, and the log may never drain.
    if (admission.logError !== undefined) return undefined;
    if (keyspace.journal.endOffset > gate.writableUntil) return WAIT;
    return keyspace.settings.maxmemory > 0 ? eviction.judge(command) : undefined;
  }

  #judgeInTransaction(client: Client, transaction: Transaction, index: number): Verdict {
    const { plan } = this.#frontend.dispatcher;
    const command = plan.commands[index];
    if (command.signature.flags.includes('no_multi')) return NOT_IN_TRANSACTION;
    const verdict = this.#judgeNext(client, index);
    if (verdict !== undefined) return verdict;
    if (command.name === 'exec') return transaction.isSpoilt ? undefined : this.#judgeExec(client, transaction);
    if (!isQueued(command)) return undefined;
    plan.select(index);
    if (transaction.requests.bytesWith(plan.args) > this.#frontend.keyspace.settings.clientQueryBufferLimit)
      return refusals.because('the transaction exceeds client-query-buffer-limit');
    return command.mayWrite ? this.#judgeRoom(command) : undefined;
  }

  /** The node may have changed since the commands were queued. */
  #judgeExec(client: Client, { commands, route, requests, mayWrite }: Transaction): Verdict {
    const { keyspace, transactionDispatcher } = this.#frontend;
    for (const command of commands) {
      const verdict = this.#judgeRole(client, command, route) ?? this.#judgeState(client, command);
      if (verdict !== undefined) return verdict;
    }
    const refusal = this.judgeRead([]);
    if (refusal !== undefined && client.isInDataTransaction) return refusal;
    if (mayWrite && keyspace.isSaving) {
      let mustWait = false;
      transactionDispatcher.forEach(client, requests.bytes, (index) => {
        if (this.#isBeingSaved(client, transactionDispatcher.plan.keysOf(index))) mustWait = true;
      });
      if (mustWait) return WAIT;
    }
    let verdict: Verdict;
    for (const command of commands) if (command.mayWrite) verdict ??= this.#judgeRoom(command);
    return verdict;
  }

  /** Others are served while a snapshot saves a big collection in pieces, and only the writes to it wait. */
  #isBeingSaved({ db }: Client, keys: readonly Key[]): boolean {
    // All are begun now, so that their waits for a congested link overlap.
    return keys.filter((key) => db.store.isBeingSaved(key)).length > 0;
  }
}
