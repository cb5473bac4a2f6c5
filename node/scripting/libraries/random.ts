// `math.random` over POSIX's `lrand48`, as in Redis, so that a seed gives the same numbers there and here.
import { randomInt } from 'node:crypto';
import type { Lua } from '../lua/lua.ts';

const HALF = 2 ** 24;
const [FACTOR_HIGH, FACTOR_LOW, INCREMENT] = [0x5de, 0xece66d, 0xb];
const LARGEST = 2 ** 31 - 1;

/** The two halves of its 48 bits, whose products a double holds exactly. */
let high = 0;
let low = 0;

export function seedByChance(): void {
  high = randomInt(HALF);
  low = randomInt(HALF);
}

seedByChance();

function nextFraction(): number {
  const product = low * FACTOR_LOW + INCREMENT;
  high = (high * FACTOR_LOW + low * FACTOR_HIGH + Math.floor(product / HALF)) % HALF;
  low = product % HALF;
  return ((high * 128 + (low >>> 17)) % LARGEST) / LARGEST;
}

/** C's cast from 64 bits to an `int`. */
const intAt = (lua: Lua, index: number): number => lua.checkInteger(index) | 0;

export const RANDOM = {
  random(lua: Lua): number {
    const fraction = nextFraction();
    const count = lua.top;
    if (count > 2) lua.fail('wrong number of arguments');
    if (count === 0) {
      lua.pushNumber(fraction);
      return 1;
    }
    const least = count === 2 ? intAt(lua, 1) : 1;
    const most = intAt(lua, count);
    if (least > most) lua.failArgument(count, 'interval is empty');
    lua.pushNumber(Math.floor(fraction * (most - least + 1)) + least);
    return 1;
  },

  randomseed(lua: Lua): number {
    const seed = intAt(lua, 1);
    lua.isTuned = true;
    high = seed >>> 8;
    low = ((seed & 0xff) << 16) | 0x330e;
    return 0;
  },
};
