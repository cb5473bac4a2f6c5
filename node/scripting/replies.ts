// Turns commands' replies into Lua values, and what scripts return into replies.
import { type Block, type Slice, sliceOfText } from '../../protocol/bytes.ts';
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import type { Reply } from '../../protocol/resp/reply.ts';
import type { Meter } from '../monitoring/meter.ts';
import { shapeOf } from './libraries/table-shape.ts';
import { truncate64 } from './libraries/wide-format.ts';
import { type Lua, Type } from './lua/lua.ts';

const [BULK, INTEGER, STATUS, ERROR, ARRAY, MAP, SET, DOUBLE, BOOLEAN, VERBATIM, TRUE, ZERO, CR] =
  Buffer.from('$:+-*%~,#=t0\r');
const MINUS = ERROR;
const MAX_DEPTH = 1000;
const TOO_DEEP = refusals.because('reached lua stack limit');
const TOO_LONG = refusals.because("the script's reply is longer than lua-max-memory");
/** Marks the error of a command, which the statistics have counted already. */
const COUNTED = 'ignore_error_stats_update';

/** A command's error that a script passes on. */
export class RelayedRefusal extends Refusal {}

const untilZero = (text: string): string => text.split('\0', 1)[0];
const oneLine = (text: string): string => text.replace(/[\r\n]/g, ' ');

export function pushError(lua: Lua, message: string): void {
  lua.pushTable();
  lua.setFields({ err: message });
}

export function pushCommandError(lua: Lua, { message }: Refusal): void {
  pushError(lua, oneLine(message));
  lua.pushBoolean(true);
  lua.setField(COUNTED);
}

/** The error that the table on top stands for, with `suffix` after its text. */
export function refusalIn(lua: Lua, suffix = ''): Refusal {
  lua.pushField(-1, 'err');
  const message = untilZero(lua.text(-1) ?? 'ERR unknown error') + suffix;
  const isCounted = lua.pushField(-2, COUNTED) === Type.boolean && lua.payload(-1) !== 0;
  lua.pop(2);
  let end = message.length;
  while (message[end - 1] === '\r' || message[end - 1] === '\n') end--;
  return new (isCounted ? RelayedRefusal : Refusal)(message.slice(0, end));
}

/** Pushes the reply that starts at `start`, and returns where it ends. */
export function pushReply(lua: Lua, block: Block, start: number): number {
  const { bytes } = block;
  const kind = bytes[start];
  const isNegative = bytes[start + 1] === MINUS;
  let lineEnd = isNegative ? start + 2 : start + 1;
  let count = 0;
  for (; bytes[lineEnd] !== CR; lineEnd++) count = count * 10 + (bytes[lineEnd] - ZERO);
  const next = lineEnd + 2;
  if (kind === INTEGER) {
    const isExact = count <= Number.MAX_SAFE_INTEGER;
    lua.pushNumber(isExact ? (isNegative ? -count : count) : Number(bytes.toString('latin1', start + 1, lineEnd)));
  } else if ((kind === BULK || kind === ARRAY) && isNegative) {
    lua.pushBoolean(false);
  } else if (kind === BULK) {
    lua.pushBytes(block, next, next + count);
    return next + count + 2;
  } else if (kind === STATUS) {
    openField(lua, 'ok');
    lua.pushBytes(block, start + 1, lineEnd);
    lua.setPair();
  } else if (kind === ARRAY) {
    return pushArray(lua, block, next, count);
  } else if (kind === MAP || kind === SET) {
    return pushKeyed(lua, block, next, count, kind === MAP);
  } else if (kind === VERBATIM) {
    openField(lua, 'verbatim_string');
    openField(lua, 'string');
    lua.pushBytes(block, next + 4, next + count);
    lua.setPair();
    lua.setFields({ format: bytes.toString('latin1', next, next + 3) });
    lua.setPair();
    return next + count + 2;
  } else if (kind === DOUBLE) {
    openField(lua, 'double');
    lua.pushNumber(Number(bytes.toString('latin1', start + 1, lineEnd).replace('inf', 'Infinity')));
    lua.setPair();
  } else if (kind === BOOLEAN) lua.pushBoolean(bytes[start + 1] === TRUE);
  else if (kind === ERROR) pushCommandError(lua, new Refusal(bytes.toString('latin1', start + 1, lineEnd)));
  else lua.pushNil();
  return next;
}

/** Pushes a table and the name of its one field. */
function openField(lua: Lua, name: string): void {
  lua.pushTable(0, 1);
  lua.pushText(name);
}

function pushArray(lua: Lua, block: Block, start: number, count: number): number {
  lua.hasRoom(8);
  lua.pushTable(count);
  let at = start;
  for (let position = 1; position <= count; position++) {
    at = pushReply(lua, block, at);
    lua.setItem(position);
  }
  return at;
}

function pushKeyed(lua: Lua, block: Block, start: number, count: number, isMap: boolean): number {
  lua.hasRoom(10);
  openField(lua, isMap ? 'map' : 'set');
  lua.pushTable();
  let at = start;
  for (let done = 0; done < count; done++) {
    at = pushReply(lua, block, at);
    if (isMap) at = pushReply(lua, block, at);
    else lua.pushBoolean(true);
    lua.setPair();
  }
  lua.setPair();
  return at;
}

export class ResultWriter {
  readonly #lua: Lua;
  readonly #reply: Reply;
  /** A table may hold another many times over, so its reply can be far larger than it is. */
  readonly #endLimit: number;
  readonly #hasBooleans: boolean;
  readonly #meter: Meter;

  /** `protocol` is the one that the script chose, which decides what its booleans mean. */
  constructor(lua: Lua, reply: Reply, protocol: number, meter: Meter) {
    this.#meter = meter;
    this.#lua = lua;
    this.#reply = reply;
    this.#endLimit = reply.output.end + lua.limitBytes;
    this.#hasBooleans = protocol === 3;
  }

  /** Pops the value. If it is itself an error, that is thrown. */
  writeTop(depth: number): void {
    const lua = this.#lua;
    const reply = this.#reply;
    const type = lua.type(-1);
    if (reply.output.end > this.#endLimit) throw TOO_LONG;
    if (type === Type.string) reply.bulk(lua.bytes(-1));
    else if (type === Type.number) {
      const whole = Math.trunc(lua.number(-1));
      reply.integer(Number.isSafeInteger(whole) ? whole : truncate64(whole));
    } else if (type === Type.table) {
      if (depth >= MAX_DEPTH || !lua.hasRoom(8)) this.#writeError(TOO_DEEP);
      else if (!lua.hasFields(-1) || !this.#writeTagged(depth)) this.#writeArray(depth);
    } else if (type === Type.boolean && (this.#hasBooleans || lua.payload(-1) !== 0)) {
      if (this.#hasBooleans) reply.boolean(lua.payload(-1) !== 0);
      else reply.integer(1);
    } else reply.null();
    lua.pop();
  }

  #writeError(refusal: Refusal): void {
    if (!(refusal instanceof RelayedRefusal)) this.#meter.countError(refusal);
    this.#reply.error(refusal);
  }

  #writeArray(depth: number): void {
    const lua = this.#lua;
    let count = 0;
    for (; lua.pushItem(-1, count + 1) !== Type.nil; lua.pop()) count++;
    lua.pop();
    this.#reply.array(count);
    for (let position = 1; position <= count; position++) {
      lua.pushItem(-1, position);
      this.writeTop(depth + 1);
    }
  }

  /** Pushes the field of the table on top only if it has this type. */
  #finds(name: string, type: number): boolean {
    if (this.#lua.pushField(-1, name) === type) return true;
    this.#lua.pop();
    return false;
  }

  /** False if the table has none of the fields that make it something other than an array. */
  #writeTagged(depth: number): boolean {
    const lua = this.#lua;
    const reply = this.#reply;
    if (this.#finds('err', Type.string)) {
      lua.pop();
      if (depth === 0) throw refusalIn(lua);
      this.#writeError(refusalIn(lua));
      return true;
    }
    if (this.#finds('ok', Type.string)) this.#writeStatus(lua.bytes(-1));
    else if (this.#finds('double', Type.number)) reply.double(lua.number(-1));
    else if (this.#finds('big_number', Type.string)) this.#writeBigNumber(oneLine(lua.text(-1) as string));
    else if (this.#writeVerbatim()) return true;
    else if (this.#finds('map', Type.table)) this.#writeKeyed('map', depth);
    else if (this.#finds('set', Type.table)) this.#writeKeyed('set', depth);
    else return false;
    lua.pop();
    return true;
  }

  #writeStatus({ block: { bytes }, start, end }: Slice): void {
    if (end - start === 2 && bytes[start] === 0x4f && bytes[start + 1] === 0x4b) this.#reply.ok();
    else this.#reply.status(oneLine(untilZero(bytes.toString('latin1', start, end))));
  }

  /** For the kinds of RESP3 that no command writes. */
  #writeLine(line: string): void {
    this.#reply.encoded(sliceOfText(`${line}\r\n`));
  }

  #writeBigNumber(digits: string): void {
    if (this.#reply.protocol === 3) this.#writeLine(`(${digits}`);
    else this.#reply.text(digits);
  }

  #writeVerbatim(): boolean {
    const lua = this.#lua;
    if (!this.#finds('verbatim_string', Type.table)) return false;
    const [format, text] = ['format', 'string'].map((name) => {
      const field = lua.pushField(-1, name) === Type.string ? lua.text(-1) : undefined;
      lua.pop();
      return field;
    });
    lua.pop();
    if (format === undefined || text === undefined) return false;
    if (this.#reply.protocol === 2) this.#reply.text(text);
    else this.#writeLine(`=${text.length + 4}\r\n${untilZero(format).slice(0, 3).padEnd(3)}:${text}`);
    return true;
  }

  #writeKeyed(kind: 'map' | 'set', depth: number): void {
    const lua = this.#lua;
    this.#reply[kind](shapeOf(lua).count);
    for (lua.pushNil(); lua.next(-2); ) {
      lua.pushCopy(-2);
      this.writeTop(depth + 1);
      if (kind === 'map') this.writeTop(depth + 1);
      else lua.pop();
    }
  }
}
