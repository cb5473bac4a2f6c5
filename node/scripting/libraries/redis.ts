// The `redis` table, which is all that a script knows of the node.
import { createHash } from 'node:crypto';
import { bufferOf, NO_BYTES, type Span, textOf } from '../../../protocol/bytes.ts';
import { MAX_DOUBLE_BYTES, writeDouble } from '../../../protocol/double.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Logger } from '../../../runtime/logger.ts';
import { REDIS_VERSION } from '../../../runtime/version.ts';
import { type HostFunction, type Lua, SCRATCH_BYTES, Type } from '../lua/lua.ts';
import { pushCommandError, pushError, pushReply } from '../replies.ts';
import type { Run } from '../run.ts';

export type Fields = Readonly<Record<string, HostFunction | string | number>>;

/** By Redis's levels. */
const LOG_LEVELS = ['debug', 'debug', 'info', 'warn'] as const;
const MAX_LOGGED_BYTES = 1024;
/** The last command of a script may overfill its frame by this much, which replicas still accept. */
const MAX_COMMAND_BYTES = 512 << 20;
const REPL_ALL = 3;

export const sha1Of = (bytes: Span): string => createHash('sha1').update(bufferOf(bytes)).digest('hex');

export function raiseError(lua: Lua, reason: string): never {
  pushError(lua, `ERR ${reason}`);
  return lua.raise();
}

/** Where each argument is in Lua's memory; or what is wrong with them. Numbers are written to the scratch space. */
function boundsOfArguments(lua: Lua): number[] | string {
  const count = lua.top;
  if (count === 0) return 'Please specify at least one argument for this redis lib call';
  const bounds: number[] = new Array(2 * count);
  let free = lua.scratch;
  let totalBytes = 0;
  for (let index = 1; index <= count; index++) {
    const type = lua.type(index);
    if (type === Type.string) {
      bounds[2 * index - 2] = lua.stringStart(index);
      bounds[2 * index - 1] = lua.stringEnd(index);
      // One string can be given thousands of times.
      totalBytes += bounds[2 * index - 1] - bounds[2 * index - 2];
      if (totalBytes > lua.limitBytes) return "the command's arguments are longer than lua-max-memory";
      if (totalBytes > MAX_COMMAND_BYTES) return "the command's arguments are longer than 512 MB";
    } else if (type === Type.number) {
      if (free + MAX_DOUBLE_BYTES > lua.scratch + SCRATCH_BYTES) return 'Too many arguments for one command';
      bounds[2 * index - 2] = free;
      // Adding zero makes -0 a plain 0.
      free = writeDouble(lua.block.bytes, free, lua.number(index) + 0);
      bounds[2 * index - 1] = free;
    } else {
      return 'Command arguments must be strings or integers';
    }
  }
  return bounds;
}

/** Pushes the reply. False if that is an error. */
function runCommand(lua: Lua, run: Run): boolean {
  run.watchdog.noteCommand(lua);
  const bounds = boundsOfArguments(lua);
  if (typeof bounds === 'string') {
    pushError(lua, refusals.because(bounds).message);
    return false;
  }
  const refusal = run.execute(lua.block, bounds);
  if (refusal === undefined) pushReply(lua, run.reply.output.block, 0);
  else pushCommandError(lua, refusal);
  return refusal === undefined;
}

function replying(push: (lua: Lua) => void): HostFunction {
  return (lua) => {
    if (lua.top === 1 && lua.type(1) === Type.string) push(lua);
    else pushError(lua, 'ERR wrong number or type of arguments');
    return 1;
  };
}

function pushErrorReply(lua: Lua): void {
  const text = (lua.text(1) as string).split('\0', 1)[0].replace(/^-/, '');
  const spaceAt = text.indexOf(' ');
  const reason = text.slice(spaceAt + 1).replace(/^[\r\n]+|(?<![\r\n])[\r\n]+$/g, '');
  pushError(lua, `${spaceAt < 0 ? 'ERR' : text.slice(0, spaceAt)} ${reason}`);
}

function pushStatusReply(lua: Lua): void {
  lua.pushTable();
  lua.pushCopy(1);
  lua.setField('ok');
}

function sha1hex(lua: Lua): number {
  if (lua.top !== 1) raiseError(lua, 'wrong number of arguments');
  lua.pushText(sha1Of(lua.type(1) === Type.string || lua.type(1) === Type.number ? lua.checkString(1) : NO_BYTES));
  return 1;
}

function setReplication(lua: Lua): number {
  if (lua.top !== 1) raiseError(lua, 'redis.set_repl() requires one argument.');
  const flags = Math.trunc(lua.toNumber(1));
  if (!(flags >= 0 && flags <= REPL_ALL))
    raiseError(lua, 'Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.');
  if (flags !== REPL_ALL) raiseError(lua, 'redis.set_repl() takes only REPL_ALL: every write is logged and replicated');
  return 0;
}

function giving(value: boolean): HostFunction {
  return (lua) => {
    lua.pushBoolean(value);
    return 1;
  };
}

/** What a library may use while it loads, too. */
export function basicFields(logger: Logger): Fields {
  return {
    log(lua) {
      const count = lua.top;
      if (count < 2) raiseError(lua, 'redis.log() requires two arguments or more.');
      if (lua.api.lua_isnumber(lua.thread, 1) === 0) raiseError(lua, 'First argument must be a number (log level).');
      const level = LOG_LEVELS[Math.trunc(lua.toNumber(1))] ?? raiseError(lua, 'Invalid debug level.');
      let line = '';
      for (let index = 2; index <= count && line.length < MAX_LOGGED_BYTES; index++) {
        if (lua.api.lua_isstring(lua.thread, index) === 0) continue;
        const word = lua.checkString(index);
        line += (line && ' ') + textOf(word.part(0, Math.min(word.length, MAX_LOGGED_BYTES)));
      }
      const script = Buffer.from(line, 'latin1').toString('utf8', 0, MAX_LOGGED_BYTES);
      logger[level]({ script }, 'a script logs');
      return 0;
    },
    LOG_DEBUG: 0,
    LOG_VERBOSE: 1,
    LOG_NOTICE: 2,
    LOG_WARNING: 3,
    REDIS_VERSION,
    REDIS_VERSION_NUM: REDIS_VERSION.split('.').reduce((number, part) => number * 256 + Number(part), 0),
  };
}

export function runningFields(run: Run): Fields {
  return {
    call: (lua) => (runCommand(lua, run) ? 1 : lua.raise()),
    pcall(lua) {
      runCommand(lua, run);
      return 1;
    },
    setresp(lua) {
      if (lua.top !== 1) raiseError(lua, 'redis.setresp() requires one argument.');
      const protocol = Math.trunc(lua.toNumber(1));
      run.reply.protocol =
        protocol === 2 || protocol === 3 ? protocol : raiseError(lua, 'RESP version must be 2 or 3.');
      return 0;
    },
    acl_check_cmd(lua) {
      const bounds = boundsOfArguments(lua);
      if (typeof bounds === 'string') raiseError(lua, bounds);
      if (!run.knows(lua.block, bounds)) raiseError(lua, 'Invalid command passed to server.acl_check_cmd()');
      // The one user may run everything.
      lua.pushBoolean(true);
      return 1;
    },
    error_reply: replying(pushErrorReply),
    status_reply: replying(pushStatusReply),
    sha1hex,
    set_repl: setReplication,
    REPL_NONE: 0,
    REPL_AOF: 1,
    REPL_SLAVE: 2,
    REPL_REPLICA: 2,
    REPL_ALL,
  };
}

/** Functions lack these. The last two are what Redis's are outside its debugger. */
export const EVAL_FIELDS: Fields = { replicate_commands: giving(true), breakpoint: giving(false), debug: () => 0 };
