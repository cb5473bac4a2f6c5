// Lua's own libraries as Redis has them: nothing that reaches outside, and 64-bit integers where this build has 32.
import { textOf } from '../../../protocol/bytes.ts';
import { parseInt64 } from '../../../protocol/integer.ts';
import { GLOBALS, type Guard, guardFunctions, type Lua, REGISTRY, Type } from '../lua/lua.ts';
import { changing, makeReadOnly, reading, walking } from '../lua/read-only.ts';
import { RANDOM } from './random.ts';
import { formatWide } from './wide-format.ts';

/** The last three would let a script change what later ones see, or run code at any allocation. */
const LEFT_OUT = ['dofile', 'loadfile', 'print', 'getfenv', 'setfenv', 'newproxy'];
const LARGEST_POSITION = 2 ** 31 - 1;
const TUNING = ['stop', 'setpause', 'setstepmul'];
const DIGITS = /^\s*([+-]?)(0x)?([0-9a-z]+)\s*$/i;

function loadResults(lua: Lua, status: number): number {
  if (status === 0) return 1;
  lua.pushNil();
  lua.pushCopy(-2);
  return 2;
}

function loadstring(lua: Lua): number {
  lua.checkString(1);
  const name = lua.checkString(lua.type(2) <= Type.nil ? 1 : 2);
  return loadResults(lua, lua.load(1, textOf(name.part(0, Math.min(name.length, 200)))));
}

function load(lua: Lua): number {
  const { api, thread } = lua;
  const name = lua.type(2) <= Type.nil ? '=(load)' : textOf(lua.checkString(2));
  api.luaL_checktype(thread, 1, Type.function);
  lua.pushText('');
  for (;;) {
    lua.pushCopy(1);
    const status = api.lua_pcall(thread, 0, 1, 0);
    if (status !== 0) return loadResults(lua, status);
    if (lua.type(-1) === Type.nil || lua.text(-1) === '') break;
    if (lua.type(-1) !== Type.string) {
      lua.pushText('reader function must return a string');
      return loadResults(lua, 1);
    }
    api.lua_concat(thread, 2);
  }
  return loadResults(lua, lua.load(-2, name));
}

/** A command's error is a table, and scripts that catch one expect its text. */
const pcall: Guard = (lua, original) => {
  const count = original(lua.thread);
  if (lua.payload(1) !== 0 || lua.type(-1) !== Type.table) return count;
  if (lua.pushField(-1, 'err') === Type.string) lua.api.lua_remove(lua.thread, -2);
  else lua.pop();
  return count;
};

/** As C's `strtoul` reads it with 64 bits; undefined if it does not. */
function parseInBase(text: string, base: number): number | undefined {
  const [, sign, prefix = '', rest] = DIGITS.exec(text) ?? [];
  if (rest === undefined) return undefined;
  let value = 0n;
  for (const character of base === 16 ? rest : prefix + rest) {
    const digit = Number.parseInt(character, 36);
    if (digit >= base) return undefined;
    if (value < 2n ** 64n) value = value * BigInt(base) + BigInt(digit);
  }
  return value >= 2n ** 64n ? 2 ** 64 : Number(BigInt.asUintN(64, sign === '-' ? -value : value));
}

const tonumber: Guard = (lua, original) => {
  const base = lua.checkInteger(2, 10);
  let value: number | bigint | undefined;
  // This build reads decimals with 128-bit floats in software, which whole numbers can do without.
  if (base === 10 && lua.type(1) === Type.string) value = parseInt64(lua.bytes(1));
  else if (base !== 10 && base >= 2 && base <= 36) value = parseInBase(textOf(lua.checkString(1)), base);
  if (value === undefined) return original(lua.thread);
  lua.pushNumber(Number(value));
  return 1;
};

/** This build would read a position past 32 bits as the lowest one. No string is that long, so the highest will do. */
function withPositions(first: number, last: number): Guard {
  return (lua, original) => {
    for (let index = first; index <= last; index++) {
      const type = lua.type(index);
      if (type <= Type.nil) continue;
      const position = type === Type.number ? lua.number(index) : lua.toNumber(index);
      if (!(position > LARGEST_POSITION && position < 2 ** 63)) continue;
      lua.pushNumber(LARGEST_POSITION);
      lua.api.lua_replace(lua.thread, index);
    }
    return original(lua.thread);
  };
}

const [withRange, withStart] = [withPositions(2, 3), withPositions(3, 3)];

const collectgarbage: Guard = (lua, original) => {
  lua.isTuned ||= lua.type(1) === Type.string && TUNING.includes(lua.text(1) as string);
  return original(lua.thread);
};

function clock(lua: Lua): number {
  const { user, system } = process.cpuUsage();
  lua.pushNumber((user + system) / 1e6);
  return 1;
}

/** Strings find their methods in the table itself, and scripts get only views. Takes the table, and leaves its view. */
function protectStrings(lua: Lua): void {
  makeReadOnly(lua);
  lua.pushText('');
  lua.api.lua_getmetatable(lua.thread, -1);
  lua.pushTable();
  lua.pushCopy(-4);
  lua.setField('__index');
  makeReadOnly(lua);
  lua.setField('__metatable');
  lua.pop(2);
}

/** Pushes the table of globals. */
export function openStandardLibraries(lua: Lua): void {
  const { api, thread } = lua;
  const top = lua.top;
  for (const name of ['base', 'table', 'string', 'math']) {
    api[`luaopen_${name}`](thread);
    api.lua_settop(thread, top);
  }
  api.lua_pushvalue(thread, GLOBALS);
  for (const name of LEFT_OUT) {
    lua.pushNil();
    lua.setField(name);
  }
  lua.setFields({ load, loadstring });
  guardFunctions(lua, { pcall, tonumber, collectgarbage, pairs: walking, next: reading, rawget: reading });
  guardFunctions(lua, { rawset: changing, setmetatable: changing });

  const amend = (name: string, change: () => void, protect = makeReadOnly): void => {
    if (lua.pushField(-1, name) === Type.nil) {
      lua.pop();
      lua.pushTable();
    }
    change();
    protect(lua);
    lua.setField(name);
  };
  amend('coroutine', () => {});
  amend('os', () => lua.setFields({ clock }));
  amend('math', () => lua.setFields(RANDOM));
  amend('table', () => guardFunctions(lua, { insert: changing, foreach: reading }));
  const amendStrings = (): void => {
    api.lua_pushvalue(thread, REGISTRY);
    lua.pushField(-2, 'format');
    lua.setField('format');
    lua.pop();
    guardFunctions(lua, { format: formatWide, sub: withRange, byte: withRange, find: withStart, match: withStart });
  };
  amend('string', amendStrings, protectStrings);
}

/** Pushes the number as C's `%.Ng` writes it. */
export function pushRounded(lua: Lua, value: number, digitCount: number): void {
  lua.pushField(REGISTRY, 'format');
  lua.pushText(`%.${digitCount}g`);
  lua.pushNumber(value);
  lua.api.lua_call(lua.thread, 2, 1);
}
