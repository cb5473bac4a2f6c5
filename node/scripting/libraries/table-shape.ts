// Whether a table is a list, which both JSON and MessagePack must decide before they write it.
import { type Lua, Type } from '../lua/lua.ts';

export interface TableShape {
  readonly count: number;
  /** The highest key; infinite if any key is not a positive whole number. */
  readonly highest: number;
}

/** Of the table on top. */
export function shapeOf(lua: Lua): TableShape {
  let count = 0;
  let highest = 0;
  for (lua.pushNil(); lua.next(-2); lua.pop()) {
    const key = lua.type(-2) === Type.number ? lua.number(-2) : 0;
    highest = key >= 1 && Number.isInteger(key) ? Math.max(highest, key) : Number.POSITIVE_INFINITY;
    count++;
  }
  return { count, highest };
}
