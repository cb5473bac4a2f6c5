// Lua, started on first use. All that is compiled in it can be compiled again from source, so whatever goes wrong in it
// is mended by dropping it, which also gives its memory back.
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import type { NodeFacts } from '../commands/call.ts';
import { basicFields, EVAL_FIELDS, type Fields, runningFields } from './libraries/redis.ts';
import { Lua } from './lua/lua.ts';
import { reasonFor } from './lua/machine.ts';
import { Realm } from './realm.ts';
import type { Run } from './run.ts';

interface Started {
  readonly lua: Lua;
  readonly hook: number;
  scripts: Realm | undefined;
  functions: Realm | undefined;
}

export class Interpreter {
  readonly basicFields: Fields;
  readonly #node: NodeFacts;
  readonly #run: Run;
  readonly #fields: Fields;
  #started: Started | undefined;

  constructor(node: NodeFacts, run: Run) {
    this.#node = node;
    this.#run = run;
    this.basicFields = basicFields(node.logger);
    this.#fields = { ...this.basicFields, ...runningFields(run) };
  }

  get limitBytes(): number {
    return this.#node.settings.luaMaxMemory;
  }

  get scripts(): Realm {
    const started = this.#start();
    started.scripts ??= new Realm(started.lua, { ...this.#fields, ...EVAL_FIELDS }, started.hook);
    return started.scripts;
  }

  get functions(): Realm {
    const started = this.#start();
    started.functions ??= new Realm(started.lua, this.#fields, started.hook);
    return started.functions;
  }

  usedBytes(realm: 'scripts' | 'functions'): number {
    return this.#started?.[realm]?.usedBytes ?? 0;
  }

  closeScripts(): void {
    if (this.#started?.lua.hasGrown) this.#started = undefined;
    if (!this.#started?.scripts) return;
    this.#started.scripts.close();
    this.#started.scripts = undefined;
  }

  /** The answer for what was thrown while Lua was in use. */
  recover(thrown: unknown): Refusal {
    if (thrown instanceof Refusal) return thrown;
    const reason = reasonFor(thrown);
    if (reason === undefined) throw thrown;
    this.#started = undefined;
    this.#node.logger.warn(`a script was stopped: ${reason}`);
    return refusals.because(reason);
  }

  #start(): Started {
    if (this.#started?.lua.limitBytes === this.limitBytes) return this.#started;
    const lua = new Lua(this.limitBytes);
    const hook = lua.expose('hook', (thread) => {
      lua.thread = thread;
      this.#run.watchdog.check(lua);
    });
    this.#started = { lua, hook, scripts: undefined, functions: undefined };
    return this.#started;
  }
}
