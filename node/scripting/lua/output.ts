// A string that a library builds outside Lua's memory, within the same limit.
import { ByteQueue } from '../../../protocol/byte-queue.ts';
import type { Lua } from './lua.ts';
import { OUT_OF_MEMORY } from './machine.ts';

/** Nothing that builds a string runs Lua code, so one is enough. */
const queue = new ByteQueue(256 * 1024);

export class Output {
  readonly #lua: Lua;

  constructor(lua: Lua) {
    this.#lua = lua;
    queue.clear();
  }

  get length(): number {
    return queue.end;
  }

  byte(value: number): void {
    const at = this.#extend(1);
    queue.block.bytes[at] = value;
  }

  text(text: string): void {
    const at = this.#extend(text.length);
    const { bytes } = queue.block;
    for (let index = 0; index < text.length; index++) bytes[at + index] = text.charCodeAt(index);
  }

  /** Bytes of Lua's memory. */
  range(start: number, end: number): void {
    this.#check(end - start);
    queue.append(this.#lua.block, start, end);
  }

  /** A whole number in two's complement, of which only the lowest eight bytes can be other than zero. */
  integer(value: number, size: number, isLittleEndian: boolean): void {
    const at = this.#extend(size);
    const { bytes } = queue.block;
    for (let place = 0, rest = value; place < size; place++, rest = Math.floor(rest / 256))
      bytes[isLittleEndian ? at + place : at + size - 1 - place] = place < 8 ? rest & 0xff : 0;
  }

  float(value: number, size: number, isLittleEndian: boolean): void {
    const at = this.#extend(size);
    if (size === 4) queue.block.view.setFloat32(at, value, isLittleEndian);
    else queue.block.view.setFloat64(at, value, isLittleEndian);
  }

  /** Pushes it, and starts anew. */
  push(): void {
    this.#lua.pushBytes(queue.block, 0, queue.end);
    queue.clear();
  }

  #check(count: number): void {
    if (queue.end + count <= this.#lua.limitBytes) return;
    queue.clear();
    throw OUT_OF_MEMORY;
  }

  #extend(count: number): number {
    this.#check(count);
    const at = queue.reserve(count);
    queue.end = at + count;
    return at;
  }
}

/** The reverse of `Output.integer`, rounded to a Lua number. */
export function readInteger(lua: Lua, at: number, size: number, isLittleEndian: boolean, isSigned: boolean): number {
  const { bytes } = lua.block;
  const highest = Math.min(size, 8) - 1;
  let high = 0;
  let low = 0;
  for (let place = highest; place >= 0; place--) {
    const byte = bytes[isLittleEndian ? at + place : at + size - 1 - place];
    const digit = isSigned && place === highest ? (byte << 24) >> 24 : byte;
    if (place >= 4) high = high * 256 + digit;
    else low = low * 256 + digit;
  }
  return high * 2 ** 32 + low;
}

export function readFloat(lua: Lua, at: number, size: number, isLittleEndian: boolean): number {
  const { view } = lua.block;
  return size === 4 ? view.getFloat32(at, isLittleEndian) : view.getFloat64(at, isLittleEndian);
}
