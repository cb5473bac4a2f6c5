// The `cmsgpack` library: MessagePack without its binary and extension types, as in Redis.
import { type Lua, Type } from '../lua/lua.ts';
import { Output, readFloat, readInteger } from '../lua/output.ts';
import { shapeOf } from './table-shape.ts';

/** Deeper tables are written as nil, which also ends cycles. */
const MAX_PACKED_DEPTH = 16;
const MAX_UNPACKED_DEPTH = 1000;

/** The first of each run of tags, in which each next tag doubles the size. */
const Tag = {
  shortMap: 0x80,
  shortArray: 0x90,
  shortString: 0xa0,
  nil: 0xc0,
  false: 0xc2,
  true: 0xc3,
  float32: 0xca,
  unsigned8: 0xcc,
  signed8: 0xd0,
  string8: 0xd9,
  array16: 0xdc,
  map16: 0xde,
  negative: 0xe0,
} as const;

/** Writes the tag for the smallest size that holds `magnitude`, and then the value. */
function packSized(output: Output, firstTag: number, firstSize: number, value: number, magnitude = value): void {
  let step = 0;
  while (magnitude >= 256 ** (firstSize << step) && firstSize << step < 8) step++;
  output.byte(firstTag + step);
  output.integer(value, firstSize << step, false);
}

function packNumber(output: Output, value: number): void {
  if (!Number.isInteger(value) || value >= 2 ** 63 || value < -(2 ** 63)) {
    const isSingle = Math.fround(value) === value;
    output.byte(isSingle ? Tag.float32 : Tag.float32 + 1);
    output.float(value, isSingle ? 4 : 8, false);
  } else if (value >= -32 && value < 128) output.byte(value);
  else if (value > 0) packSized(output, Tag.unsigned8, 1, value);
  else packSized(output, Tag.signed8, 1, value, -2 * value - 1);
}

function packTable(lua: Lua, output: Output, depth: number): void {
  const { count, highest } = shapeOf(lua);
  const isArray = count === highest;
  if (count < 16) output.byte((isArray ? Tag.shortArray : Tag.shortMap) + count);
  else packSized(output, isArray ? Tag.array16 : Tag.map16, 2, count);
  if (isArray) {
    for (let position = 1; position <= count; position++) {
      lua.pushItem(-1, position);
      packTop(lua, output, depth + 1);
    }
    return;
  }
  for (lua.pushNil(); lua.next(-2); ) {
    lua.pushCopy(-2);
    packTop(lua, output, depth + 1);
    packTop(lua, output, depth + 1);
  }
}

/** Pops the value. */
function packTop(lua: Lua, output: Output, depth: number): void {
  const type = lua.type(-1);
  if (type === Type.string) {
    const { start, end, length } = lua.bytes(-1);
    if (length < 32) output.byte(Tag.shortString + length);
    else packSized(output, Tag.string8, 1, length);
    output.range(start, end);
  } else if (type === Type.number) packNumber(output, lua.number(-1));
  else if (type === Type.boolean) output.byte(lua.payload(-1) === 0 ? Tag.false : Tag.true);
  else if (type === Type.table && depth < MAX_PACKED_DEPTH) packTable(lua, output, depth);
  else output.byte(Tag.nil);
  lua.pop();
}

function pack(lua: Lua): number {
  const count = lua.top;
  if (count === 0) lua.failArgument(0, 'MessagePack pack needs input.');
  if (!lua.hasRoom(count + 4 * MAX_PACKED_DEPTH)) lua.failArgument(0, 'Too many arguments for MessagePack pack.');
  const output = new Output(lua);
  for (let index = 1; index <= count; index++) {
    lua.pushCopy(index);
    packTop(lua, output, 0);
  }
  output.push();
  return 1;
}

class Unpacker {
  at: number;
  readonly #lua: Lua;
  readonly #end: number;

  constructor(lua: Lua, start: number, end: number) {
    this.#lua = lua;
    this.at = start;
    this.#end = end;
  }

  pushValue(depth: number): void {
    const lua = this.#lua;
    const tag = lua.block.bytes[this.#take(1)];
    if (tag < Tag.shortMap || tag >= Tag.negative) lua.pushNumber((tag << 24) >> 24);
    else if (tag < Tag.shortArray) this.#pushTable(tag - Tag.shortMap, true, depth);
    else if (tag < Tag.shortString) this.#pushTable(tag - Tag.shortArray, false, depth);
    else if (tag < Tag.nil) this.#pushString(tag - Tag.shortString);
    else if (tag === Tag.nil) lua.pushNil();
    else if (tag === Tag.false || tag === Tag.true) lua.pushBoolean(tag === Tag.true);
    else if (tag >= Tag.map16) this.#pushTable(this.#integer(2 << (tag - Tag.map16)), true, depth);
    else if (tag >= Tag.array16) this.#pushTable(this.#integer(2 << (tag - Tag.array16)), false, depth);
    else if (tag >= Tag.string8) this.#pushString(this.#integer(1 << (tag - Tag.string8)));
    else if (tag < Tag.float32 || tag > Tag.signed8 + 3) lua.fail('Bad data format in input.');
    else if (tag >= Tag.signed8) lua.pushNumber(this.#integer(1 << (tag - Tag.signed8), true));
    // Redis reads the widest unsigned integer as a signed one.
    else if (tag >= Tag.unsigned8) lua.pushNumber(this.#integer(1 << (tag - Tag.unsigned8), tag === Tag.unsigned8 + 3));
    else {
      const size = 4 << (tag - Tag.float32);
      lua.pushNumber(readFloat(lua, this.#take(size), size, false));
    }
  }

  requireRoom(depth: number): void {
    if (depth < MAX_UNPACKED_DEPTH && this.#lua.hasRoom(4)) return;
    this.#lua.fail('stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)');
  }

  #take(count: number): number {
    if (this.at + count > this.#end) this.#lua.fail('Missing bytes in input.');
    this.at += count;
    return this.at - count;
  }

  #integer(size: number, isSigned = false): number {
    return readInteger(this.#lua, this.#take(size), size, false, isSigned);
  }

  #pushString(length: number): void {
    this.#lua.pushRange(this.#take(length), this.at);
  }

  #pushTable(count: number, isMap: boolean, depth: number): void {
    const lua = this.#lua;
    this.requireRoom(depth);
    lua.pushTable();
    for (let position = 1; position <= count; position++) {
      if (isMap) this.pushValue(depth + 1);
      else lua.pushNumber(position);
      this.pushValue(depth + 1);
      lua.setPair();
    }
  }
}

/** With neither a limit nor an offset it gives all the values, and otherwise the next offset before them. */
function unpackSome(lua: Lua, limit: number, offset: number): number {
  const { start, end, length } = lua.checkString(1);
  if (!(offset >= 0 && limit >= 0))
    lua.fail(`Invalid request to unpack with offset of ${offset} and limit of ${length}.`);
  if (offset > length) lua.fail(`Start offset ${offset} greater than input length ${length}.`);
  const isWhole = limit === 0 && offset === 0;
  const unpacker = new Unpacker(lua, start + offset, end);
  let count = 0;
  for (; unpacker.at < end && (isWhole || count < limit); count++) {
    unpacker.requireRoom(0);
    unpacker.pushValue(0);
  }
  if (isWhole) return count;
  lua.pushNumber(unpacker.at === end ? -1 : unpacker.at - start);
  lua.api.lua_insert(lua.thread, -count - 1);
  return count + 1;
}

const CMSGPACK = {
  pack,
  unpack: (lua: Lua): number => unpackSome(lua, 0, 0),
  unpack_one: (lua: Lua): number => unpackSome(lua, 1, lua.checkInteger(2, 0)),
  unpack_limit: (lua: Lua): number => unpackSome(lua, lua.checkInteger(2), lua.checkInteger(3, 0)),
  _NAME: 'cmsgpack',
  _VERSION: 'lua-cmsgpack 0.4.0',
};

export function pushCmsgpack(lua: Lua): void {
  lua.pushTable();
  lua.setFields(CMSGPACK);
}
