// The `cjson` library, and its encoder.
import { type Lua, Type } from '../lua/lua.ts';
import { Output } from '../lua/output.ts';
import { JsonDecoder } from './json-decoder.ts';
import { configuring, JSON_SETTINGS, JsonSettings } from './json-settings.ts';
import { pushRounded } from './standard.ts';
import { shapeOf } from './table-shape.ts';

const [QUOTE, COMMA] = Buffer.from('",');

/** By byte, for those that need one. */
const ESCAPES = Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  if (character === '/') return '\\/';
  if (character === '\x7f') return '\\u007f';
  const escaped = JSON.stringify(character).slice(1, -1);
  return escaped === character ? undefined : escaped;
});

class JsonEncoder {
  readonly output: Output;
  readonly #lua: Lua;
  readonly #settings: JsonSettings;

  constructor(lua: Lua) {
    this.#lua = lua;
    this.#settings = new JsonSettings(lua);
    this.output = new Output(lua);
  }

  /** Pops the value. */
  writeTop(depth: number): void {
    const lua = this.#lua;
    const type = lua.type(-1);
    if (type === Type.string) this.#writeString(-1);
    else if (type === Type.number) this.#writeNumber(-1);
    else if (type === Type.table) this.#writeTable(depth + 1);
    else if (type === Type.boolean) this.output.text(lua.payload(-1) === 0 ? 'false' : 'true');
    else if (type === Type.nil || type === Type.pointer) this.output.text('null');
    else this.#refuse(-1, 'type not supported');
    lua.pop();
  }

  #refuse(index: number, reason: string): never {
    return this.#lua.fail(`Cannot serialise ${this.#lua.typeName(index)}: ${reason}`);
  }

  #writeString(index: number): void {
    const { output } = this;
    const { block, start, end } = this.#lua.bytes(index);
    let plainFrom = start;
    output.byte(QUOTE);
    for (let at = start; at < end; at++) {
      const escaped = ESCAPES[block.bytes[at]];
      if (escaped === undefined) continue;
      output.range(plainFrom, at);
      output.text(escaped);
      plainFrom = at + 1;
    }
    output.range(plainFrom, end);
    output.byte(QUOTE);
  }

  #writeNumber(index: number): void {
    const { output } = this;
    const lua = this.#lua;
    const value = lua.number(index);
    const precision = this.#settings.get(JSON_SETTINGS.precision);
    if (Number.isInteger(value) && Math.abs(value) < 10 ** precision && !Object.is(value, -0)) {
      output.text(`${value}`);
    } else if (Number.isFinite(value)) {
      pushRounded(lua, value, precision);
      output.range(lua.stringStart(-1), lua.stringEnd(-1));
      lua.pop();
    } else {
      const choice = JSON_SETTINGS.encodesInvalid.allowed[this.#settings.get(JSON_SETTINGS.encodesInvalid)];
      if (choice === 'off') this.#refuse(index, 'must not be NaN or Inf');
      output.text(choice === 'null' ? choice : Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf');
    }
  }

  #writeTable(depth: number): void {
    const lua = this.#lua;
    const settings = this.#settings;
    if (depth > settings.get(JSON_SETTINGS.encodeDepth) || !lua.hasRoom(6))
      lua.fail(`Cannot serialise, excessive nesting (${depth})`);
    const { count, highest } = shapeOf(lua);
    const isList = count > 0 && Number.isFinite(highest);
    const ratio = settings.get(JSON_SETTINGS.sparseRatio);
    const isSparse = isList && ratio > 0 && highest > Math.max(count * ratio, settings.get(JSON_SETTINGS.sparseSafe));
    if (isSparse && settings.get(JSON_SETTINGS.convertsSparse) === 0) this.#refuse(-1, 'excessively sparse array');
    if (isList && !isSparse) this.#writeArray(highest, depth);
    else this.#writeObject(depth);
  }

  #writeArray(length: number, depth: number): void {
    this.output.text('[');
    for (let position = 1; position <= length; position++) {
      if (position > 1) this.output.byte(COMMA);
      this.#lua.pushItem(-1, position);
      this.writeTop(depth);
    }
    this.output.text(']');
  }

  #writeObject(depth: number): void {
    const { output } = this;
    const lua = this.#lua;
    output.text('{');
    lua.pushNil();
    for (let isFirst = true; lua.next(-2); isFirst = false) {
      if (!isFirst) output.byte(COMMA);
      if (lua.type(-2) === Type.string) this.#writeString(-2);
      else if (lua.type(-2) === Type.number) {
        output.byte(QUOTE);
        this.#writeNumber(-2);
        output.byte(QUOTE);
      } else this.#refuse(-2, 'table key must be a number or string');
      output.text(':');
      this.writeTop(depth);
    }
    output.text('}');
  }
}

function requireOneArgument(lua: Lua): void {
  if (lua.top !== 1) lua.failArgument(1, 'expected 1 argument');
}

const FUNCTIONS = {
  encode(lua: Lua): number {
    requireOneArgument(lua);
    const encoder = new JsonEncoder(lua);
    encoder.writeTop(0);
    encoder.output.push();
    return 1;
  },
  decode(lua: Lua): number {
    requireOneArgument(lua);
    new JsonDecoder(lua).pushDocument();
    return 1;
  },
  new(lua: Lua): number {
    pushCjson(lua);
    return 1;
  },
  encode_sparse_array: configuring(JSON_SETTINGS.convertsSparse, JSON_SETTINGS.sparseRatio, JSON_SETTINGS.sparseSafe),
  encode_max_depth: configuring(JSON_SETTINGS.encodeDepth),
  decode_max_depth: configuring(JSON_SETTINGS.decodeDepth),
  encode_number_precision: configuring(JSON_SETTINGS.precision),
  encode_keep_buffer: configuring(JSON_SETTINGS.keepsBuffer),
  encode_invalid_numbers: configuring(JSON_SETTINGS.encodesInvalid),
  decode_invalid_numbers: configuring(JSON_SETTINGS.decodesInvalid),
};

export function pushCjson(lua: Lua): JsonSettings {
  const settings = JsonSettings.pushNew(lua);
  lua.pushTable();
  for (const [name, body] of Object.entries(FUNCTIONS)) {
    lua.pushCopy(-2);
    lua.pushFunction(body, 1);
    lua.setField(name);
  }
  lua.pushPointer(0);
  lua.setField('null');
  lua.setFields({ _NAME: 'cjson', _VERSION: '2.1.0' });
  lua.api.lua_remove(lua.thread, -2);
  return settings;
}
