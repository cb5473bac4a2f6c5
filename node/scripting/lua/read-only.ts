// Read-only tables, which stock Lua lacks. Scripts see an empty table whose metatable leads to the contents, and the
// functions that bypass metatables are guarded.
import { type Guard, type Lua, Type } from './lua.ts';

/** Item 1 of such a metatable. No script can make a pointer. */
const MARK = 1;

const READ_ONLY = 'Attempt to modify a readonly table';

const refuseChange = (lua: Lua): never => lua.fail(READ_ONLY);

function refuseMissing(lua: Lua): never {
  const name = lua.text(2) ?? lua.fail('Second argument to luaProtectedTableError must be a string or number');
  return lua.fail(`Script attempted to access nonexistent global variable '${name}'`);
}

/** Makes it an error to read what the table on top lacks. */
export function makeStrict(lua: Lua): void {
  lua.pushTable();
  lua.setFields({ __index: refuseMissing });
  lua.api.lua_setmetatable(lua.thread, -2);
}

/** Replaces the table on top with its read-only view. */
export function makeReadOnly(lua: Lua): void {
  lua.pushTable();
  lua.pushTable(1, 3);
  lua.pushPointer(MARK);
  lua.setItem(1);
  lua.pushCopy(-3);
  lua.setField('__index');
  lua.setFields({ __newindex: refuseChange });
  // `getmetatable` gives the view itself, which is as read-only as Redis's metatables are.
  lua.pushCopy(-2);
  lua.setField('__metatable');
  lua.api.lua_setmetatable(lua.thread, -2);
  lua.api.lua_remove(lua.thread, -2);
}

function isReadOnly(lua: Lua, index: number): boolean {
  if (lua.type(index) !== Type.table || !lua.hasMetatable(index)) return false;
  lua.api.lua_getmetatable(lua.thread, index);
  const isMarked = lua.pushItem(-1, 1) === Type.pointer && lua.payload(-1) === MARK;
  lua.pop(2);
  return isMarked;
}

/** For a function that changes its first argument. */
export const changing: Guard = (lua, original) => {
  if (!isReadOnly(lua, 1)) return original(lua.thread);
  lua.pushText(READ_ONLY);
  return lua.raise();
};

/** For a function that reads its first argument, and does not return it. */
export const reading: Guard = (lua, original) => {
  if (isReadOnly(lua, 1)) {
    lua.api.lua_getmetatable(lua.thread, 1);
    lua.pushField(-1, '__index');
    lua.api.lua_replace(lua.thread, 1);
    lua.pop();
  }
  return original(lua.thread);
};

const nextOfView = (lua: Lua): number =>
  reading(lua, (thread) => {
    lua.api.luaL_checktype(thread, 1, Type.table);
    lua.api.lua_settop(thread, 2);
    return lua.next(1) ? 2 : 0;
  });

/** For `pairs`, so that other tables are still walked without leaving Lua. */
export const walking: Guard = (lua, original) => {
  if (!isReadOnly(lua, 1)) return original(lua.thread);
  lua.pushFunction(nextOfView);
  lua.pushCopy(1);
  lua.pushNil();
  return 3;
};
