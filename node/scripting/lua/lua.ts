// Lua's stack. Whatever needs no allocation reads and writes Lua's structures in place, at a fraction of a call's cost.
import { type Block, copyBytes, Slice, textOf } from '../../../protocol/bytes.ts';
import { Machine, OUT_OF_MEMORY } from './machine.ts';

export const Type = { none: -1, nil: 0, boolean: 1, pointer: 2, number: 3, string: 4, table: 5, function: 6 } as const;
const TYPE_NAMES = ['nil', 'boolean', 'userdata', 'number', 'string', 'table', 'function', 'userdata', 'thread'];

export const REGISTRY = -10000;
export const GLOBALS = -10002;
export const FIRST_UPVALUE = -10003;
export const MEMORY_ERROR = 4;
export const SCRATCH_BYTES = 256 * 1024;

/** Offsets in the structures of Lua 5.1 as built for 32 bits. */
const VALUE = { bytes: 16, type: 8 } as const;
const THREAD = { top: 8, base: 12, shared: 16 } as const;
const SHARED = { totalBytes: 68 } as const;
const STRING = { length: 12, bytes: 16 } as const;
const TABLE = { fieldBits: 7, metatable: 8, items: 12, fields: 16, itemCount: 28 } as const;
const DEBUG = { bytes: 100, what: 12, source: 16, line: 20 } as const;

const BYTECODE_MARK = 0x1b;

/** Takes its arguments from the stack, and returns how many results it has pushed. */
export type HostFunction = (lua: Lua) => number;

export class Lua extends Machine {
  /** Room in Lua's memory for bytes on their way in. Every push of a string overwrites it. */
  readonly scratch = this.api.malloc(SCRATCH_BYTES);
  /** The running script has changed a setting that would outlast it. */
  isTuned = false;
  readonly #pointers = new Map<HostFunction | number, number>();

  get top(): number {
    return (this.#word(this.thread + THREAD.top) - this.#word(this.thread + THREAD.base)) / VALUE.bytes;
  }

  /** What the state of this thread has allocated. */
  usedBytes(thread: number): number {
    return this.#word(this.#word(thread + THREAD.shared) + SHARED.totalBytes);
  }

  type(index: number): number {
    const slot = this.#slot(index);
    return slot < this.#word(this.thread + THREAD.top) ? this.#word(slot + VALUE.type) : Type.none;
  }

  typeName(index: number): string {
    return TYPE_NAMES[this.type(index)] ?? 'no value';
  }

  /** For a value that is known to be a number. */
  number(index: number): number {
    return this.block.view.getFloat64(this.#slot(index), true);
  }

  /** What a boolean or a pointer holds, or the address of an object. */
  payload(index: number): number {
    return this.#word(this.#slot(index));
  }

  /** The address of a string's bytes, which a zero byte follows. */
  stringStart(index: number): number {
    return this.payload(index) + STRING.bytes;
  }

  stringEnd(index: number): number {
    const string = this.payload(index);
    return string + STRING.bytes + this.#word(string + STRING.length);
  }

  /** A string's bytes, valid until Lua next allocates. */
  bytes(index: number): Slice {
    return new Slice(this.block, this.stringStart(index), this.stringEnd(index));
  }

  /** Undefined for all but a string and a number, which becomes a string in its place. */
  text(index: number): string | undefined {
    return this.api.lua_tolstring(this.thread, index, 0) === 0 ? undefined : textOf(this.bytes(index));
  }

  /** Lua's conversion, which gives zero for what is no number. */
  toNumber(index: number): number {
    return this.api.lua_tonumber(this.thread, index);
  }

  checkNumber(index: number): number {
    return this.type(index) === Type.number ? this.number(index) : this.api.luaL_checknumber(this.thread, index);
  }

  checkInteger(index: number, otherwise?: number): number {
    return otherwise !== undefined && this.type(index) <= Type.nil ? otherwise : Math.trunc(this.checkNumber(index));
  }

  checkString(index: number): Slice {
    if (this.type(index) !== Type.string) this.api.luaL_checklstring(this.thread, index, 0);
    return this.bytes(index);
  }

  /** A host function may push 20 values without asking. False if the stack cannot grow by this many. */
  hasRoom(count: number): boolean {
    return this.api.lua_checkstack(this.thread, count) !== 0;
  }

  pop(count = 1): void {
    const at = this.thread + THREAD.top;
    this.block.view.setInt32(at, this.#word(at) - count * VALUE.bytes, true);
  }

  pushNil(): void {
    this.#push(Type.nil);
  }

  pushBoolean(value: boolean): void {
    this.block.view.setInt32(this.#push(Type.boolean), value ? 1 : 0, true);
  }

  pushPointer(address: number): void {
    this.block.view.setInt32(this.#push(Type.pointer), address, true);
  }

  pushNumber(value: number): void {
    this.block.view.setFloat64(this.#push(Type.number), value, true);
  }

  pushCopy(index: number): void {
    this.#pushFrom(this.#slot(index));
  }

  /** A string of bytes that are in Lua's memory already. */
  pushRange(start: number, end: number): void {
    this.api.lua_pushlstring(this.thread, start, end - start);
  }

  /** A string of bytes from outside Lua's memory. */
  pushBytes(source: Block, start: number, end: number): void {
    const isSmall = end - start <= SCRATCH_BYTES;
    const at = isSmall ? this.scratch : this.api.malloc(end - start);
    if (at === 0) throw OUT_OF_MEMORY;
    copyBytes(source, start, end, this.block, at);
    try {
      this.pushRange(at, at + end - start);
    } finally {
      if (!isSmall) this.api.free(at);
    }
  }

  pushText(text: string): void {
    if (text.length <= SCRATCH_BYTES) this.pushRange(this.#stage(text), this.scratch + text.length);
    else this.pushBytes(Slice.of(Buffer.from(text, 'latin1')).block, 0, text.length);
  }

  pushTable(itemCount = 0, fieldCount = 0): void {
    this.api.lua_createtable(this.thread, itemCount, fieldCount);
  }

  /** Its upvalues are taken from the stack. Functions with the same `identity` share one body. */
  pushFunction(body: HostFunction, upvalueCount = 0, identity: HostFunction | number = body): void {
    this.api.lua_pushcclosure(this.thread, this.pointerTo(body, identity), upvalueCount);
  }

  pointerTo(body: HostFunction, identity: HostFunction | number = body): number {
    const pointer =
      this.#pointers.get(identity) ??
      this.expose('function', (thread) => {
        this.thread = thread;
        return body(this);
      });
    this.#pointers.set(identity, pointer);
    return pointer;
  }

  /** False if all the table's keys are known to be small whole numbers. */
  hasFields(table: number): boolean {
    const address = this.payload(table);
    if (this.block.bytes[address + TABLE.fieldBits] > 0) return true;
    return this.#word(this.#word(address + TABLE.fields) + VALUE.type) !== Type.nil;
  }

  hasMetatable(table: number): boolean {
    return this.#word(this.payload(table) + TABLE.metatable) !== 0;
  }

  /** Returns the type that it pushed. Like all access to tables here, it ignores metatables. */
  pushItem(table: number, position: number): number {
    const address = this.payload(table);
    if (position > this.#word(address + TABLE.itemCount)) this.api.lua_rawgeti(this.thread, table, position);
    else this.#pushFrom(this.#word(address + TABLE.items) + (position - 1) * VALUE.bytes);
    return this.type(-1);
  }

  /** Returns the type that it pushed. */
  pushField(table: number, name: string): number {
    this.pushText(name);
    this.api.lua_rawget(this.thread, table < 0 && table > REGISTRY ? table - 1 : table);
    return this.type(-1);
  }

  /** Replaces the key on top with the table's next key and value; at the end, only pops it. */
  next(table: number): boolean {
    return this.api.lua_next(this.thread, table) !== 0;
  }

  /** Pops a value into the table below it. */
  setItem(position: number): void {
    this.api.lua_rawseti(this.thread, -2, position);
  }

  /** Pops a key and a value into the table below them. */
  setPair(): void {
    this.api.lua_rawset(this.thread, -3);
  }

  /** Pops a value into the table below it. */
  setField(name: string): void {
    this.pushText(name);
    this.api.lua_insert(this.thread, -2);
    this.setPair();
  }

  /** Fills the table on top. */
  setFields(fields: Readonly<Record<string, HostFunction | string | number>>): void {
    for (const [name, value] of Object.entries(fields)) {
      if (typeof value === 'function') this.pushFunction(value);
      else if (typeof value === 'string') this.pushText(value);
      else this.pushNumber(value);
      this.setField(name);
    }
  }

  /** Compiles the string at `index`, and pushes the function or the error. Returns Lua's status. */
  load(index: number, name: string): number {
    const { start, end } = this.bytes(index);
    const nameAt = this.#stage(`${name.slice(0, 200)}\0 \x1b`);
    if (this.block.bytes[start] !== BYTECODE_MARK)
      return this.api.luaL_loadbuffer(this.thread, start, end - start, nameAt);
    // Lua does not verify bytecode. After a space, its mark is a syntax error.
    return this.api.luaL_loadbuffer(this.thread, nameAt + Math.min(name.length, 200) + 1, 2, nameAt);
  }

  /** As `source:line`: where the function at this level is, or its caller if it is not written in Lua. */
  place(level: number): string | undefined {
    const { api, thread } = this;
    const wanted = this.#stage('Sl\0');
    const facts = wanted + DEBUG.bytes;
    for (const tried of [level, level + 1]) {
      if (api.lua_getstack(thread, tried, facts) === 0) return undefined;
      api.lua_getinfo(thread, wanted, facts);
      if (this.#cString(this.#word(facts + DEBUG.what)) !== 'C') break;
    }
    return `${this.#cString(this.#word(facts + DEBUG.source))}:${this.#word(facts + DEBUG.line)}`;
  }

  /** Throws the value on top as a Lua error. */
  raise(): never {
    throw this.api.lua_error(this.thread);
  }

  /** Raises a message that starts with the caller's place. */
  fail(message: string): never {
    this.api.luaL_where(this.thread, 1);
    this.pushText(message);
    this.api.lua_concat(this.thread, 2);
    this.raise();
  }

  failArgument(index: number, message: string): never {
    throw this.api.luaL_argerror(this.thread, index, this.#stage(`${message}\0`));
  }

  #word(address: number): number {
    return this.block.view.getInt32(address, true);
  }

  #cString(address: number): string {
    const { bytes } = this.block;
    return bytes.toString('latin1', address, bytes.indexOf(0, address));
  }

  #slot(index: number): number {
    if (index < 0) return this.#word(this.thread + THREAD.top) + index * VALUE.bytes;
    return this.#word(this.thread + THREAD.base) + (index - 1) * VALUE.bytes;
  }

  /** Returns the new slot. */
  #push(type: number): number {
    const { view } = this.block;
    const slot = view.getInt32(this.thread + THREAD.top, true);
    view.setInt32(slot + VALUE.type, type, true);
    view.setInt32(this.thread + THREAD.top, slot + VALUE.bytes, true);
    return slot;
  }

  #pushFrom(source: number): void {
    const { view } = this.block;
    const slot = this.#push(this.#word(source + VALUE.type));
    view.setInt32(slot, this.#word(source), true);
    view.setInt32(slot + 4, this.#word(source + 4), true);
  }

  #stage(text: string): number {
    const { scratch } = this;
    const { bytes } = this.block;
    for (let index = 0; index < text.length; index++) bytes[scratch + index] = text.charCodeAt(index);
    return scratch;
  }
}

export type Guard = (lua: Lua, original: (thread: number) => number) => number;

/** Puts guards in front of functions of the table on top. They run in the same frame, so errors read the same. */
export function guardFunctions(lua: Lua, guards: Readonly<Record<string, Guard>>): void {
  for (const [name, guard] of Object.entries(guards)) {
    lua.pushField(-1, name);
    const pointer = lua.api.lua_tocfunction(lua.thread, -1);
    const original = lua.native(pointer);
    const upvalueCount = lua.api.lua_getupvalue(lua.thread, -1, 1) === 0 ? 0 : 1;
    lua.pushFunction(() => guard(lua, original), upvalueCount, pointer);
    lua.api.lua_remove(lua.thread, -2);
    lua.setField(name);
  }
}
