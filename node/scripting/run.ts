// The script that is running, and the rules for the commands that it runs. It never yields to the event loop, where the
// log is sealed, so all that it changes is in one frame.
import { type Block, EMPTY_BLOCK } from '../../protocol/bytes.ts';
import type { Command } from '../../protocol/commands/command-set.ts';
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import type { Reply } from '../../protocol/resp/reply.ts';
import { slotOf } from '../../protocol/slot.ts';
import type { NodeCall } from '../commands/call.ts';
import type { Database } from '../engine/database.ts';
import { MANY_SLOTS, NO_SLOT, WAIT } from '../server/admission.ts';
import { Dispatcher } from '../server/dispatcher.ts';
import type { Frontend } from '../server/frontend.ts';
import { Flag } from './flags.ts';
import { type Kind, Watchdog } from './watchdog.ts';

const UNKNOWN = refusals.because('Unknown command called from script');
const WRONG_ARITY = refusals.because('Wrong number of args calling command from script');
const NOT_ALLOWED = refusals.because('This Redis command is not allowed from script');
const NO_WRITES = refusals.because('Write commands are not allowed from read-only scripts.');
/** Not TRYAGAIN, on which clients would run a half-finished script again. */
const SLOTS_MOVING = refusals.because(
  'Script attempted to access the whole keyspace while slots are being handed over',
);
const NOT_LOCAL = refusals.because('Script attempted to access a non local key in a cluster node');
const OTHER_SLOT = refusals.because('Script attempted to access keys that do not hash to the same slot');
const NOT_BUSY = new Refusal('NOTBUSY No scripts in execution right now.');
const UNKILLABLE = new Refusal(
  'UNKILLABLE Sorry the script already executed write commands against the dataset. You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.',
);

export class Run {
  readonly watchdog: Watchdog;
  /** Where its commands answer. */
  readonly reply: Reply;
  /** The EVAL or FCALL that is running. */
  call: NodeCall | undefined;
  readonly #frontend: Frontend;
  readonly #dispatcher: Dispatcher;
  #callersDatabase: Database;
  #flags = 0;
  #slot = NO_SLOT;
  #hasWritten = false;

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
    this.#dispatcher = new Dispatcher(frontend, 'script');
    this.#callersDatabase = this.#dispatcher.call.db;
    this.watchdog = new Watchdog(frontend);
    this.reply = this.#dispatcher.call.reply;
  }

  /** Throws if a script with these flags may not run now. */
  start(call: NodeCall, kind: Kind, name: string, flags: number, keyCount: number, isReadOnly: boolean): void {
    const { admission, node } = this.#frontend;
    this.#slot = NO_SLOT;
    if (admission.isSharded && keyCount > 0) {
      const { block, start, end } = call.args.bytes(3);
      this.#slot = slotOf(block.bytes, start, end);
    }
    if ((flags & Flag.undeclared) === 0) this.#checkDeclared(call, flags, isReadOnly);
    this.call = call;
    this.#callersDatabase = call.session.db;
    this.#flags = isReadOnly ? flags | Flag.noWrites : flags;
    this.#hasWritten = false;
    this.reply.protocol = 2;
    this.watchdog.start(kind, name, node.settings.busyReplyThreshold);
  }

  stop(): void {
    if (this.call) this.call.session.db = this.#callersDatabase;
    this.call = undefined;
    this.watchdog.stop();
    this.reply.output.clear();
    // Lua's memory may be about to be dropped.
    this.#dispatcher.batch.block = EMPTY_BLOCK;
  }

  kill(kind: Kind): void {
    const { busy } = this.#frontend;
    if (busy === undefined) throw NOT_BUSY;
    if (this.#hasWritten) throw UNKILLABLE;
    if (kind !== this.watchdog.kind) throw busy;
    this.watchdog.isKilled = true;
  }

  knows(block: Block, bounds: readonly number[]): boolean {
    const command = this.#resolve(block, bounds);
    return command.fault === undefined || command.fault.meant !== undefined;
  }

  /** Runs the command whose arguments lie at these bounds. Its answer is the error returned, or else is in `reply`. */
  execute(block: Block, bounds: readonly number[]): Refusal | undefined {
    const command = this.#resolve(block, bounds);
    const refusal = this.#judge(command, this.#dispatcher.plan.routes[0]);
    if (refusal !== undefined) {
      this.#frontend.meter.rejected(command.fault ? command.fault.meant : command, refusal);
      return refusal;
    }
    if (command.writes) this.#hasWritten = true;
    this.reply.output.clear();
    return this.#dispatcher.execute(0);
  }

  #resolve(block: Block, bounds: readonly number[]): Command<NodeCall> {
    const dispatcher = this.#dispatcher;
    dispatcher.batch.hold(block, bounds);
    dispatcher.prepare((this.call as NodeCall).session);
    return dispatcher.plan.commands[0];
  }

  #checkDeclared({ session }: NodeCall, flags: number, isReadOnly: boolean): void {
    const { admission, eviction } = this.#frontend;
    if (flags & Flag.noCluster && admission.isSharded)
      throw refusals.because("Can not run script on cluster, 'no-cluster' flag is set.");
    if (flags & Flag.noWrites) return;
    const verdict = admission.check(true, this.#slot, session.readsReplica);
    if (verdict !== undefined) throw verdict === WAIT ? this.#cannotWrite : verdict;
    if ((flags & Flag.allowOom) === 0 && eviction.isFull) throw refusals.outOfMemory;
    if (isReadOnly) throw refusals.because('Can not execute a script with write flag using *_ro command.');
  }

  /** In place of a wait, which a script cannot do. */
  get #cannotWrite(): Refusal {
    return this.#frontend.node.isMaster ? refusals.tooFewReplicas : refusals.readOnly;
  }

  #judge(command: Command<NodeCall>, route: number): Refusal | undefined {
    const { fault, writes, signature } = command;
    const flags = this.#flags;
    if (fault !== undefined) return fault.meant ? WRONG_ARITY : UNKNOWN;
    if (signature.flags.includes('noscript')) return NOT_ALLOWED;
    if (flags & Flag.noWrites && (writes || signature.flags.includes('may_replicate'))) return NO_WRITES;
    // A script that has begun to write is not stopped halfway for want of memory.
    const needsRoom = writes && !this.#hasWritten && (flags & Flag.allowOom) === 0;
    const refusal = command.isRouted ? this.#judgeRoute(command, route) : undefined;
    if (refusal !== undefined || !needsRoom) return refusal;
    return this.#frontend.eviction.isFull && signature.flags.includes('denyoom') ? refusals.outOfMemory : undefined;
  }

  #judgeRoute(command: Command<NodeCall>, route: number): Refusal | undefined {
    const { writes, touchesData } = command;
    const { admission, node, rules } = this.#frontend;
    const verdict = admission.check(writes, route, !touchesData || (this.call as NodeCall).session.readsReplica);
    if (verdict !== undefined) {
      if (writes && !node.isMaster) return refusals.readOnly;
      if (verdict === WAIT) return writes && admission.standing === 'short' ? this.#cannotWrite : NOT_LOCAL;
      return route === MANY_SLOTS || verdict.message.startsWith('MOVED ') ? NOT_LOCAL : verdict;
    }
    if (route === NO_SLOT) return rules.judgeKeyless(command) && SLOTS_MOVING;
    if (this.#flags & Flag.crossSlot) return undefined;
    if (this.#slot === NO_SLOT) this.#slot = route;
    return route === this.#slot ? undefined : OTHER_SLOT;
  }
}
