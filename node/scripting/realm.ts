// A Lua state with its sandbox. Scripts have one and functions another, as in Redis.
import type { Slice } from '../../protocol/bytes.ts';
import type { Arguments } from '../../protocol/resp/arguments.ts';
import { type Refusal, refusals } from '../../protocol/resp/errors.ts';
import { pushBit } from './libraries/bit.ts';
import { pushCjson } from './libraries/cjson.ts';
import { pushCmsgpack } from './libraries/cmsgpack.ts';
import type { JsonSettings } from './libraries/json-settings.ts';
import { seedByChance } from './libraries/random.ts';
import type { Fields } from './libraries/redis.ts';
import { openStandardLibraries } from './libraries/standard.ts';
import { pushStruct } from './libraries/struct.ts';
import { GLOBALS, type Lua, MEMORY_ERROR, REGISTRY, Type } from './lua/lua.ts';
import { OUT_OF_MEMORY } from './lua/machine.ts';
import { makeReadOnly, makeStrict } from './lua/read-only.ts';
import { pushError, refusalIn } from './replies.ts';

/** What stays at the bottom of its stack. */
const Kept = { globals: 1, errorHandler: 2, keysName: 3, argumentsName: 4, count: 4 } as const;
const LIBRARIES = { cmsgpack: pushCmsgpack, struct: pushStruct, bit: pushBit };
const COUNT_HOOK = 8;
const HOOK_INSTRUCTIONS = 1000;
const Collector = { restart: 1, collectAll: 2, setPause: 6, setStepSize: 7 } as const;
/** Lua's default for both the pause and the step size. */
const COLLECTOR_PERCENT = 200;
/** Lua 5.1 does not collect when memory runs out, so nothing starts with more than this share of the limit as garbage. */
const GARBAGE_SHARE = 1 / 16;

let madeCount = 0;
/** Where the last uncaught error was raised, noted while its stack still stood. */
let errorPlace: string | undefined;

function noteErrorPlace(lua: Lua): number {
  errorPlace = lua.place(1);
  return 1;
}

const outOfMemory = (): never => {
  throw OUT_OF_MEMORY;
};

export const placeSuffix = (name: string, place: string | undefined): string =>
  place === undefined ? '' : ` script: ${name}, on ${place}.`;

export class Realm {
  /** What was compiled in one realm means nothing in the next. */
  readonly id = ++madeCount;
  readonly lua: Lua;
  readonly #thread: number;
  readonly #jsonSettings: JsonSettings;
  /** After the last full collection. */
  #liveBytes = 0;

  /** `hook` is the C function that running code calls now and then. */
  constructor(lua: Lua, redis: Fields, hook: number) {
    const { api } = lua;
    const thread = api.luaL_newstate() || outOfMemory();
    this.lua = lua;
    this.#thread = lua.thread = thread;
    // Outside a protected call, only an allocation can fail.
    api.lua_atpanic(thread, lua.pointerTo(outOfMemory));
    api.lua_sethook(thread, hook, COUNT_HOOK, HOOK_INSTRUCTIONS);
    openStandardLibraries(lua);
    this.#jsonSettings = pushCjson(lua);
    makeReadOnly(lua);
    lua.setField('cjson');
    for (const [name, push] of Object.entries(LIBRARIES)) {
      push(lua);
      makeReadOnly(lua);
      lua.setField(name);
    }
    this.#addRedis(redis, false);
    makeStrict(lua);
    lua.pushCopy(-1);
    makeReadOnly(lua);
    lua.pushCopy(-1);
    api.lua_replace(thread, GLOBALS);
    lua.setField('_G');
    lua.pushFunction(noteErrorPlace);
    lua.pushText('KEYS');
    lua.pushText('ARGV');
  }

  get usedBytes(): number {
    return this.lua.usedBytes(this.#thread);
  }

  /** Returns the reference to the compiled code. `failure` begins the error. */
  compile(code: Slice, name: string, failure: string): number {
    const lua = this.#enter();
    lua.pushBytes(code.block, code.start, code.end);
    if (this.#fails(lua.load(-1, name))) throw refusals.because(`${failure}: ${lua.text(-1)}`);
    return lua.api.luaL_ref(lua.thread, REGISTRY);
  }

  release(reference: number): void {
    this.lua.api.luaL_unref(this.#thread, REGISTRY, reference);
  }

  close(): void {
    this.lua.api.lua_close(this.#thread);
  }

  /** Runs and releases a library's code, whose only globals are `redis` and `server` with these fields. */
  runLibrary(reference: number, redis: Fields): void {
    const lua = this.#enter();
    lua.pushTable();
    this.#addRedis(redis, true);
    makeStrict(lua);
    this.#showAsGlobals(lua.top);
    lua.api.lua_rawgeti(lua.thread, REGISTRY, reference);
    this.release(reference);
    const hasFailed = this.#fails(lua.api.lua_pcall(lua.thread, 0, 0, 0));
    this.#showAsGlobals(Kept.globals);
    if (hasFailed) throw refusals.because(`Error registering functions: ${this.#refusalOnTop('').message}`);
  }

  /** Leaves the result on the stack. Keys and arguments are a function's parameters, and a script's globals. */
  run(reference: number, name: string, args: Arguments, keyCount: number, isFunction: boolean): void {
    const lua = this.#enter();
    const { api, thread } = lua;
    api.lua_rawgeti(thread, REGISTRY, reference);
    if (!isFunction) lua.pushCopy(Kept.keysName);
    this.#pushList(args, 3, keyCount);
    if (!isFunction) {
      api.lua_rawset(thread, Kept.globals);
      lua.pushCopy(Kept.argumentsName);
    }
    this.#pushList(args, 3 + keyCount, args.count - 3 - keyCount);
    if (!isFunction) api.lua_rawset(thread, Kept.globals);
    errorPlace = undefined;
    const status = api.lua_pcall(thread, isFunction ? 2 : 0, 1, Kept.errorHandler);
    if (lua.isTuned) this.#restoreSettings();
    if (this.#fails(status)) throw this.#refusalOnTop(placeSuffix(name, errorPlace));
  }

  #restoreSettings(): void {
    const { api } = this.lua;
    for (const action of [Collector.setPause, Collector.setStepSize, Collector.restart])
      api.lua_gc(this.#thread, action, COLLECTOR_PERCENT);
    this.#jsonSettings.reset();
    seedByChance();
    this.lua.isTuned = false;
  }

  /** Drops whatever the last use left on the stack. */
  #enter(): Lua {
    const { lua } = this;
    lua.thread = this.#thread;
    lua.pop(lua.top - Kept.count);
    if (this.usedBytes - this.#liveBytes > lua.limitBytes * GARBAGE_SHARE) this.#collectGarbage();
    return lua;
  }

  #collectGarbage(): void {
    const { lua } = this;
    for (const name of [Kept.keysName, Kept.argumentsName]) {
      lua.pushCopy(name);
      lua.pushNil();
      lua.api.lua_rawset(lua.thread, Kept.globals);
    }
    lua.api.lua_gc(lua.thread, Collector.collectAll, 0);
    this.#liveBytes = this.usedBytes;
  }

  #fails(status: number): boolean {
    if (status === MEMORY_ERROR) throw OUT_OF_MEMORY;
    return status !== 0;
  }

  #refusalOnTop(suffix: string): Refusal {
    const { lua } = this;
    const type = lua.type(-1);
    if (type === Type.boolean) pushError(lua, `ERR ${lua.payload(-1) !== 0}`);
    else if (type !== Type.table) pushError(lua, `ERR ${lua.text(-1) ?? lua.typeName(-1)}`);
    return refusalIn(lua, suffix);
  }

  #pushList(args: Arguments, from: number, count: number): void {
    const { lua } = this;
    lua.pushTable(count);
    for (let position = 1; position <= count; position++) {
      const { block, start, end } = args.bytes(from + position - 1);
      lua.pushBytes(block, start, end);
      lua.setItem(position);
    }
  }

  /** To the table on top. */
  #addRedis(fields: Fields, isStrict: boolean): void {
    const { lua } = this;
    lua.pushTable();
    lua.setFields(fields);
    if (isStrict) makeStrict(lua);
    makeReadOnly(lua);
    lua.setField('redis');
    lua.pushField(-1, 'redis');
    lua.setField('server');
  }

  #showAsGlobals(index: number): void {
    const { lua } = this;
    lua.api.lua_getmetatable(lua.thread, GLOBALS);
    lua.pushCopy(index);
    lua.setField('__index');
    lua.pop();
  }
}
