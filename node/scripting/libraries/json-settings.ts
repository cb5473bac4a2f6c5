// The settings of one `cjson` table. They are in Lua's memory, as its functions' upvalue, so they go when it does.
import { textOf } from '../../../protocol/bytes.ts';
import { FIRST_UPVALUE, type HostFunction, type Lua, Type } from '../lua/lua.ts';

interface Setting {
  readonly offset: number;
  readonly initial: number;
  /** Either the words that stand for 0, 1 and so on, or the least and the most. */
  readonly allowed: readonly string[] | { readonly least: number; readonly most: number };
}

const SWITCH = ['off', 'on'];
const COUNT = { least: 0, most: 2 ** 31 - 1 };
const DEPTH = { ...COUNT, least: 1 };

export const JSON_SETTINGS = {
  convertsSparse: { offset: 0, initial: 0, allowed: SWITCH },
  sparseRatio: { offset: 4, initial: 2, allowed: COUNT },
  sparseSafe: { offset: 8, initial: 10, allowed: COUNT },
  encodeDepth: { offset: 12, initial: 1000, allowed: DEPTH },
  decodeDepth: { offset: 16, initial: 1000, allowed: DEPTH },
  precision: { offset: 20, initial: 14, allowed: { least: 1, most: 14 } },
  keepsBuffer: { offset: 24, initial: 1, allowed: SWITCH },
  encodesInvalid: { offset: 28, initial: 0, allowed: [...SWITCH, 'null'] },
  decodesInvalid: { offset: 32, initial: 1, allowed: SWITCH },
} satisfies Record<string, Setting>;

const ALL_SETTINGS = Object.values(JSON_SETTINGS);

export class JsonSettings {
  readonly #lua: Lua;
  readonly #address: number;

  /** Without an address, those of the running function. */
  constructor(lua: Lua, address = lua.api.lua_touserdata(lua.thread, FIRST_UPVALUE)) {
    this.#lua = lua;
    this.#address = address;
  }

  static pushNew(lua: Lua): JsonSettings {
    const settings = new JsonSettings(lua, lua.api.lua_newuserdata(lua.thread, 4 * ALL_SETTINGS.length));
    settings.reset();
    return settings;
  }

  reset(): void {
    for (const setting of ALL_SETTINGS) this.set(setting, setting.initial);
  }

  get({ offset }: Setting): number {
    return this.#lua.block.view.getInt32(this.#address + offset, true);
  }

  set({ offset }: Setting, value: number): void {
    this.#lua.block.view.setInt32(this.#address + offset, value, true);
  }
}

function readSetting(lua: Lua, index: number, { allowed }: Setting): number {
  if ('least' in allowed) {
    const value = lua.checkInteger(index);
    if (value >= allowed.least && value <= allowed.most) return value;
    lua.failArgument(1, `expected integer between ${allowed.least} and ${allowed.most}`);
  }
  if (lua.type(index) === Type.boolean) return lua.payload(index);
  const word = textOf(lua.checkString(index)).slice(0, 200);
  return allowed.includes(word) ? allowed.indexOf(word) : lua.failArgument(index, `invalid option '${word}'`);
}

/** A function that changes the settings for which it is given a value, and returns them all. */
export function configuring(...chosen: Setting[]): HostFunction {
  return (lua) => {
    if (lua.top > chosen.length) lua.failArgument(chosen.length + 1, 'found too many arguments');
    lua.api.lua_settop(lua.thread, chosen.length);
    const settings = new JsonSettings(lua);
    lua.isTuned = true;
    for (const [place, setting] of chosen.entries()) {
      if (lua.type(place + 1) !== Type.nil) settings.set(setting, readSetting(lua, place + 1, setting));
      const value = settings.get(setting);
      if ('least' in setting.allowed) lua.pushNumber(value);
      else if (value < SWITCH.length) lua.pushBoolean(value === 1);
      else lua.pushText(setting.allowed[value]);
    }
    return chosen.length;
  };
}
