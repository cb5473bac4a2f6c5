// A node's scripting: its scripts, its functions, and the running of either for a client.
import type { Slice } from '../../protocol/bytes.ts';
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import type { Arguments } from '../../protocol/resp/arguments.ts';
import type { NodeCall } from '../commands/call.ts';
import type { Frontend } from '../server/frontend.ts';
import { Flag, parseScript } from './flags.ts';
import { Functions } from './functions.ts';
import { Interpreter } from './interpreter.ts';
import type { Declaration } from './libraries/registration.ts';
import type { Realm } from './realm.ts';
import { RelayedRefusal, ResultWriter } from './replies.ts';
import { Run } from './run.ts';
import { type Script, ScriptCache } from './script-cache.ts';

export class Scripts {
  readonly run: Run;
  readonly cache: ScriptCache;
  readonly functions: Functions;
  readonly interpreter: Interpreter;
  readonly #frontend: Frontend;

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
    this.run = new Run(frontend);
    this.interpreter = new Interpreter(frontend.node, this.run);
    this.cache = new ScriptCache(this.interpreter);
    this.functions = new Functions(frontend.keyspace, this.interpreter, this.run.watchdog);
  }

  get usedBytes(): number {
    return this.interpreter.usedBytes('scripts') + this.interpreter.usedBytes('functions');
  }

  get scriptCount(): number {
    return this.cache.size;
  }

  get libraryCount(): number {
    return this.#frontend.keyspace.libraries.sources.size;
  }

  get functionCount(): number {
    return this.functions.knownCount;
  }

  /** Whether the script or function that this request would run has the flag `no-writes`. */
  declaresNoWrites({ name }: CommandFacts, args: Arguments): boolean {
    try {
      let found: { readonly flags: number } | undefined;
      if (name === 'eval') found = parseScript(args.bytes(1));
      else if (name === 'evalsha') found = this.cache.find(args.bytes(1));
      else if (name === 'fcall') found = this.functions.find(args.bytes(1));
      return found !== undefined && (found.flags & Flag.noWrites) !== 0;
    } catch (thrown) {
      // The command itself meets the same error, and answers with it.
      this.interpreter.recover(thrown);
      return false;
    }
  }

  /** Runs a handler that uses Lua, and turns Lua's failures into errors. */
  attempt(handler: (call: NodeCall) => void, call: NodeCall): void {
    try {
      handler(call);
    } catch (thrown) {
      const refusal = this.interpreter.recover(thrown);
      if (refusal instanceof RelayedRefusal) this.#frontend.meter.passOn(refusal);
      throw refusal;
    }
  }

  /** For a library of the shard that slots come from. This node's own win where names clash. */
  offerLibrary(source: Slice): void {
    try {
      this.functions.add([source], 'append', String);
    } catch (thrown) {
      this.interpreter.recover(thrown);
    }
  }

  evaluate(call: NodeCall, script: Script, keyCount: number, isReadOnly: boolean): void {
    const reference = this.cache.use(script);
    this.run.start(call, 'script', script.name, script.flags, keyCount, isReadOnly);
    this.#answer(call, this.interpreter.scripts, reference, keyCount);
  }

  callFunction(call: NodeCall, { name, flags, reference }: Declaration, keyCount: number, isReadOnly: boolean): void {
    this.run.start(call, 'function', name, flags, keyCount, isReadOnly);
    this.#answer(call, this.interpreter.functions, reference, keyCount);
  }

  #answer({ args, reply }: NodeCall, realm: Realm, reference: number, keyCount: number): void {
    const { run } = this;
    const { name, kind } = run.watchdog;
    try {
      realm.run(reference, name, args, keyCount, kind === 'function');
      new ResultWriter(realm.lua, reply, run.reply.protocol, this.#frontend.meter).writeTop(0);
    } finally {
      run.stop();
    }
  }
}
