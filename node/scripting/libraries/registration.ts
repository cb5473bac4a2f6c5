// `redis.register_function`, with which a library declares its functions while it loads.
import { flagNamed, isName, NAMING_RULE } from '../flags.ts';
import { type Lua, REGISTRY, Type } from '../lua/lua.ts';
import { raiseError } from './redis.ts';

export const MAX_TEXT_BYTES = 1 << 20;

export interface Declaration {
  readonly name: string;
  /** The name in lower case. */
  readonly key: string;
  readonly description: string | null;
  readonly flags: number;
  /** Its body's place in Lua's registry. */
  readonly reference: number;
}

/** The body is left on top of the stack. */
type Arguments = Omit<Declaration, 'key' | 'reference'>;

const refuse = (lua: Lua, argument: string, rule: string): never =>
  raiseError(lua, `${argument} to server.register_function must be a ${rule}`);

function flagsOnTop(lua: Lua): number {
  if (lua.type(-1) !== Type.table) refuse(lua, 'flags argument', 'table representing function flags');
  let flags = 0;
  for (let position = 1; lua.pushItem(-1, position) !== Type.nil; position++, lua.pop())
    flags |= flagNamed(lua.text(-1)?.toLowerCase() ?? '') || raiseError(lua, 'unknown flag given');
  lua.pop();
  return flags;
}

function namedArguments(lua: Lua): Arguments {
  if (lua.type(1) !== Type.table) {
    raiseError(
      lua,
      'calling server.register_function with a single argument is only applicable to Lua table (representing named arguments).',
    );
  }
  let name: string | undefined;
  let description: string | null = null;
  let flags = 0;
  lua.pushNil();
  for (lua.pushNil(); lua.next(1); lua.pop()) {
    const key = lua.text(-2)?.toLowerCase();
    if (key === undefined) raiseError(lua, 'named argument key given to server.register_function is not a string');
    else if (key === 'function_name') name = lua.text(-1) ?? refuse(lua, `${key} argument given`, 'string');
    else if (key === 'description') description = lua.text(-1) ?? refuse(lua, `${key} argument given`, 'string');
    else if (key === 'flags') flags = flagsOnTop(lua);
    else if (key !== 'callback') raiseError(lua, 'unknown argument given to server.register_function');
    else if (lua.type(-1) !== Type.function) refuse(lua, `${key} argument given`, 'function');
    else {
      lua.pushCopy(-1);
      lua.api.lua_replace(lua.thread, 2);
    }
  }
  if (name === undefined) raiseError(lua, 'server.register_function must get a function name argument');
  if (lua.type(2) === Type.nil) raiseError(lua, 'server.register_function must get a callback argument');
  return { name, description, flags };
}

function placedArguments(lua: Lua): Arguments {
  const name = lua.text(1) ?? refuse(lua, 'first argument', 'string');
  if (lua.type(2) !== Type.function) refuse(lua, 'second argument', 'function');
  return { name, description: null, flags: 0 };
}

/** The functions of the library that is loading. */
export class Registration {
  /** By lower-case name. */
  readonly declared = new Map<string, Declaration>();
  #textBytes = 0;

  register(lua: Lua): void {
    if (lua.top < 1 || lua.top > 2) raiseError(lua, 'wrong number of arguments to server.register_function');
    const given = lua.top === 1 ? namedArguments(lua) : placedArguments(lua);
    const key = given.name.toLowerCase();
    if (!isName(given.name)) raiseError(lua, NAMING_RULE);
    if (this.declared.has(key)) raiseError(lua, 'Function already exists in the library');
    this.#textBytes += given.name.length + (given.description?.length ?? 0);
    if (this.#textBytes > MAX_TEXT_BYTES) raiseError(lua, "the library's names and descriptions are longer than 1 MB");
    this.declared.set(key, { ...given, key, reference: lua.api.luaL_ref(lua.thread, REGISTRY) });
  }
}
