// The `bit` library: operations on 32-bit integers.
import type { HostFunction, Lua } from '../lua/lua.ts';

/** Adding this rounds to the nearest even integer and leaves it in the low bits, as LuaBitOp does. */
const ROUNDER = 2 ** 52 + 2 ** 51;
const rounding = new DataView(new ArrayBuffer(8));

function bitsAt(lua: Lua, index: number): number {
  rounding.setFloat64(0, lua.checkNumber(index) + ROUNDER);
  return rounding.getInt32(4);
}

type Operation = (left: number, right: number) => number;

/** `lastOf` says up to which argument the operation is folded. */
function folding(lastOf: (lua: Lua) => number, operation: Operation): HostFunction {
  return (lua) => {
    let bits = bitsAt(lua, 1);
    for (let index = 2, last = lastOf(lua); index <= last; index++) bits = operation(bits, bitsAt(lua, index));
    lua.pushNumber(bits | 0);
    return 1;
  };
}

const ofAll = (operation: Operation): HostFunction => folding((lua) => lua.top, operation);
const ofTwo = (operation: Operation): HostFunction => folding(() => 2, operation);

function ofOne(operation: (bits: number) => number): HostFunction {
  return (lua) => {
    lua.pushNumber(operation(bitsAt(lua, 1)));
    return 1;
  };
}

function tohex(lua: Lua): number {
  const digits = (bitsAt(lua, 1) >>> 0).toString(16).padStart(8, '0');
  const count = lua.top < 2 ? 8 : bitsAt(lua, 2);
  const shown = digits.slice(8 - Math.min(Math.abs(count), 8));
  lua.pushText(count < 0 ? shown.toUpperCase() : shown);
  return 1;
}

const BIT = {
  tobit: ofOne((bits) => bits),
  bnot: ofOne((bits) => ~bits),
  bswap: ofOne((bits) => (bits >>> 24) | ((bits >>> 8) & 0xff00) | ((bits & 0xff00) << 8) | (bits << 24)),
  band: ofAll((left, right) => left & right),
  bor: ofAll((left, right) => left | right),
  bxor: ofAll((left, right) => left ^ right),
  lshift: ofTwo((bits, count) => bits << count),
  rshift: ofTwo((bits, count) => bits >>> count),
  arshift: ofTwo((bits, count) => bits >> count),
  rol: ofTwo((bits, count) => (bits << count) | (bits >>> -count)),
  ror: ofTwo((bits, count) => (bits >>> count) | (bits << -count)),
  tohex,
};

export function pushBit(lua: Lua): void {
  lua.pushTable();
  lua.setFields(BIT);
}
