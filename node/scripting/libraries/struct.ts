// The `struct` library: packs values into bytes and back, with the sizes of C's types on a 64-bit machine.
import { textOf } from '../../../protocol/bytes.ts';
import type { Lua } from '../lua/lua.ts';
import { Output, readFloat, readInteger } from '../lua/output.ts';

const SIZES: Record<string, number> = { b: 1, B: 1, h: 2, H: 2, l: 8, L: 8, T: 8, f: 4, d: 8, x: 1, s: 0 };
const INTEGERS = 'bBhHlLTiI';
const MAX_INTEGER_BYTES = 32;

/** Walks the format in argument 1. */
class Format {
  option = '';
  size = 0;
  isLittleEndian = true;
  readonly #lua: Lua;
  readonly #text: string;
  #at = 0;
  #alignment = 1;

  constructor(lua: Lua) {
    this.#lua = lua;
    [this.#text] = textOf(lua.checkString(1)).split('\0', 1);
  }

  /** Moves to the next option that stands for bytes. */
  advance(skipsUnknown = false): boolean {
    const lua = this.#lua;
    while (this.#at < this.#text.length) {
      const option = this.#text[this.#at++];
      this.option = option;
      if (option in SIZES || 'ciI'.includes(option)) {
        this.size = SIZES[option] ?? this.#count(option === 'c' ? 1 : 4);
        if (option !== 'c' && this.size > MAX_INTEGER_BYTES)
          lua.fail(`integral size ${this.size} is larger than limit of ${MAX_INTEGER_BYTES}`);
        return true;
      }
      if (option === '<' || option === '>') this.isLittleEndian = option === '<';
      else if (option === '!') this.#align(this.#count(8));
      else if (option !== ' ' && !(skipsUnknown && /[a-z0-9]/i.test(option)))
        lua.failArgument(1, `invalid format option '${option}'`);
    }
    return false;
  }

  paddingAt(offset: number): number {
    if (this.size === 0 || this.option === 'c') return 0;
    const unit = Math.min(this.size, this.#alignment);
    return (unit - (offset & (unit - 1))) & (unit - 1);
  }

  #align(alignment: number): void {
    if (alignment === 0 || (alignment & (alignment - 1)) !== 0)
      this.#lua.fail(`alignment ${alignment} is not a power of 2`);
    this.#alignment = alignment;
  }

  #count(otherwise: number): number {
    const start = this.#at;
    while (this.#text[this.#at] >= '0' && this.#text[this.#at] <= '9') this.#at++;
    const count = this.#at === start ? otherwise : Number(this.#text.slice(start, this.#at));
    return count < 2 ** 31 ? count : this.#lua.fail('integral size overflow');
  }
}

function pack(lua: Lua): number {
  const format = new Format(lua);
  const output = new Output(lua);
  // Redis reports a missing argument as nil.
  lua.pushNil();
  for (let index = 2; format.advance(); ) {
    const { option, size, isLittleEndian } = format;
    output.integer(0, format.paddingAt(output.length), true);
    if (option === 'x') output.byte(0);
    else if (INTEGERS.includes(option)) output.integer(lua.checkInteger(index++), size, isLittleEndian);
    else if (option === 'f' || option === 'd') output.float(lua.checkNumber(index++), size, isLittleEndian);
    else {
      const { start, length } = lua.checkString(index++);
      if (length < size) lua.failArgument(index, 'string too short');
      output.range(start, start + (size || length));
      if (option === 's') output.byte(0);
    }
  }
  output.push();
  return 1;
}

function unpack(lua: Lua): number {
  const format = new Format(lua);
  const { start, end } = lua.checkString(2);
  let at = start + lua.checkInteger(3, 1) - 1;
  if (!(at >= start)) lua.failArgument(3, 'offset must be 1 or greater');
  const top = lua.top;
  while (format.advance()) {
    const { option, isLittleEndian } = format;
    let { size } = format;
    at += format.paddingAt(at - start);
    if (option === 'c' && size === 0) {
      if (lua.top === top || lua.api.lua_isnumber(lua.thread, -1) === 0) lua.fail("format 'c0' needs a previous size");
      size = Math.trunc(lua.toNumber(-1));
      lua.pop();
    }
    if (!(size >= 0 && at + size <= end)) lua.failArgument(2, 'data string too short');
    if (!lua.hasRoom(2)) lua.fail('stack overflow (too many results)');
    if (INTEGERS.includes(option)) lua.pushNumber(readInteger(lua, at, size, isLittleEndian, option >= 'a'));
    else if (option === 'f' || option === 'd') lua.pushNumber(readFloat(lua, at, size, isLittleEndian));
    else if (option === 'c') lua.pushRange(at, at + size);
    else if (option === 's') {
      size = lua.block.bytes.indexOf(0, at) + 1 - at;
      if (at + size > end) lua.fail('unfinished string in data');
      lua.pushRange(at, at + size - 1);
    }
    at += size;
  }
  lua.pushNumber(at - start + 1);
  return lua.top - top;
}

function size(lua: Lua): number {
  const format = new Format(lua);
  let total = 0;
  while (format.advance(true)) {
    if (format.option === 's') lua.failArgument(1, "option 's' has no fixed size");
    if (format.option === 'c' && format.size === 0) lua.failArgument(1, "option 'c0' has no fixed size");
    total += format.paddingAt(total) + format.size;
  }
  lua.pushNumber(total);
  return 1;
}

export function pushStruct(lua: Lua): void {
  lua.pushTable();
  lua.setFields({ pack, unpack, size });
}
