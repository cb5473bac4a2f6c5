// Reads JSON into Lua values, as leniently as `cjson.decode` does and with its errors.
import type { Lua } from '../lua/lua.ts';
import { Output } from '../lua/output.ts';
import { JSON_SETTINGS, JsonSettings } from './json-settings.ts';

const [QUOTE, BACKSLASH, MINUS, ZERO, LETTER_U] = Buffer.from('"\\-0u');
const byByte = <Value>(table: Record<string, Value>): (Value | undefined)[] =>
  Array.from({ length: 256 }, (_, byte) => table[String.fromCharCode(byte)]);

/** Tokens have the names that errors give them. */
const MARKS = byByte({
  '{': 'T_OBJ_BEGIN',
  '}': 'T_OBJ_END',
  '[': 'T_ARR_BEGIN',
  ']': 'T_ARR_END',
  ':': 'T_COLON',
  ',': 'T_COMMA',
  '\0': 'T_END',
});
const BLANKS = byByte({ ' ': true, '\t': true, '\n': true, '\r': true });
const UNESCAPED = byByte({ '"': '"', '\\': '\\', '/': '/', b: '\b', t: '\t', n: '\n', f: '\f', r: '\r' });
const IN_NUMBER = Array.from({ length: 256 }, (_, byte) => /[\w.+-]/.test(String.fromCharCode(byte)));

/** What C's `strtod` takes. */
const NUMBER = /^([+-]?)(?:(inf(?:inity)?)|nan|(0x[0-9a-f]+)|((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?))/i;
const NOT_JSON = /^(?:\+|-?(?:0[x\d]|inf|nan))/i;
const EXACT_DIGITS = 15;

export class JsonDecoder {
  readonly #lua: Lua;
  readonly #settings: JsonSettings;
  readonly #start: number;
  #at: number;
  #tokenAt = 0;

  /** Of argument 1. It ends at a zero byte, which every Lua string has after it. */
  constructor(lua: Lua) {
    const { block, start, length } = lua.checkString(1);
    if (length >= 2 && (block.bytes[start] === 0 || block.bytes[start + 1] === 0))
      lua.fail('JSON parser does not support UTF-16 or UTF-32');
    this.#lua = lua;
    this.#settings = new JsonSettings(lua);
    this.#start = start;
    this.#at = start;
  }

  pushDocument(): void {
    this.#finishValue(this.#next(), 0);
    this.#expect(this.#next(), 'T_END', 'the end');
  }

  #expect(found: string, token: string, expected: string): void {
    if (found === token) return;
    this.#lua.fail(`Expected ${expected} but found ${found} at character ${this.#tokenAt - this.#start + 1}`);
  }

  #finishValue(token: string, depth: number): void {
    if (token === 'T_OBJ_BEGIN') this.#pushObject(depth + 1);
    else if (token === 'T_ARR_BEGIN') this.#pushArray(depth + 1);
    else if (token !== 'T_STRING' && token !== 'T_NUMBER' && token !== 'T_BOOLEAN')
      this.#expect(token, 'T_NULL', 'value');
  }

  #openTable(depth: number): void {
    const lua = this.#lua;
    if (depth > this.#settings.get(JSON_SETTINGS.decodeDepth) || !lua.hasRoom(6))
      lua.fail(`Found too many nested data structures (${depth}) at character ${this.#at - this.#start}`);
    lua.pushTable();
  }

  #pushObject(depth: number): void {
    this.#openTable(depth);
    let token = this.#next();
    if (token === 'T_OBJ_END') return;
    for (; ; token = this.#next()) {
      this.#expect(token, 'T_STRING', 'object key string');
      this.#expect(this.#next(), 'T_COLON', 'colon');
      this.#finishValue(this.#next(), depth);
      this.#lua.setPair();
      token = this.#next();
      if (token === 'T_OBJ_END') return;
      this.#expect(token, 'T_COMMA', 'comma or object end');
    }
  }

  #pushArray(depth: number): void {
    this.#openTable(depth);
    let token = this.#next();
    if (token === 'T_ARR_END') return;
    for (let position = 1; ; position++, token = this.#next()) {
      this.#finishValue(token, depth);
      this.#lua.setItem(position);
      token = this.#next();
      if (token === 'T_ARR_END') return;
      this.#expect(token, 'T_COMMA', 'comma or array end');
    }
  }

  /** Reads a token, and pushes it if it is a whole value. For what is no token, returns what is wrong. */
  #next(): string {
    const lua = this.#lua;
    const { bytes } = lua.block;
    while (BLANKS[bytes[this.#at]]) this.#at++;
    this.#tokenAt = this.#at;
    const byte = bytes[this.#at];
    const mark = MARKS[byte];
    if (mark !== undefined) {
      this.#at++;
      return mark;
    }
    if (byte === QUOTE) return this.#readString();
    if (this.#skips('null')) {
      lua.pushPointer(0);
      return 'T_NULL';
    }
    const isTrue = this.#skips('true');
    if (!isTrue && !this.#skips('false')) return this.#readNumber();
    lua.pushBoolean(isTrue);
    return 'T_BOOLEAN';
  }

  #skips(word: string): boolean {
    const { bytes } = this.#lua.block;
    for (let index = 0; index < word.length; index++)
      if (bytes[this.#at + index] !== word.charCodeAt(index)) return false;
    this.#at += word.length;
    return true;
  }

  #readNumber(): string {
    const lua = this.#lua;
    const { bytes } = lua.block;
    const start = this.#at;
    let end = start;
    let whole = 0;
    while ((bytes[end] - ZERO) >>> 0 <= 9) whole = whole * 10 + bytes[end++] - ZERO;
    const isNumeric = end > start || bytes[start] === MINUS;
    if (end > start && end - start <= EXACT_DIGITS && bytes[start] !== ZERO && !IN_NUMBER[bytes[end]]) {
      this.#at = end;
      lua.pushNumber(whole);
      return 'T_NUMBER';
    }
    while (IN_NUMBER[bytes[end]]) end++;
    const text = bytes.toString('latin1', start, Math.min(end, start + 4096));
    const isAllowed = NOT_JSON.test(text) ? this.#settings.get(JSON_SETTINGS.decodesInvalid) === 1 : isNumeric;
    const match = isAllowed ? NUMBER.exec(text) : null;
    if (!match) return isNumeric || isAllowed ? 'invalid number' : 'invalid token';
    const [all, sign, infinite, hexadecimal, decimal] = match;
    const magnitude = infinite ? Number.POSITIVE_INFINITY : Number(hexadecimal ?? decimal);
    this.#at += all.length;
    lua.pushNumber(sign === '-' ? -magnitude : magnitude);
    return 'T_NUMBER';
  }

  #readString(): string {
    const lua = this.#lua;
    const { bytes } = lua.block;
    let output: Output | undefined;
    let plainFrom = this.#at + 1;
    let at = plainFrom;
    while (bytes[at] !== QUOTE) {
      if (bytes[at] === 0) return this.#wrongAt(at, 'unexpected end of string');
      if (bytes[at++] !== BACKSLASH) continue;
      output ??= new Output(lua);
      output.range(plainFrom, at - 1);
      const plain = UNESCAPED[bytes[at]];
      if (plain !== undefined) {
        output.text(plain);
        at++;
      } else {
        if (bytes[at] !== LETTER_U) return this.#wrongAt(at - 1, 'invalid escape code');
        const character = this.#characterAt(at - 1);
        if (character === undefined) return this.#wrongAt(at - 1, 'invalid unicode escape code');
        output.text(Buffer.from(character).toString('latin1'));
        at += 6 * character.length - 1;
      }
      plainFrom = at;
    }
    this.#at = at + 1;
    if (output) {
      output.range(plainFrom, at);
      output.push();
    } else lua.pushRange(plainFrom, at);
    return 'T_STRING';
  }

  /** One `\uXXXX`, or a pair of surrogates. */
  #characterAt(at: number): string | undefined {
    const text = this.#lua.block.bytes.toString('latin1', at, at + 12);
    const match = /^\\u(?:([dD][89abAB]\w\w)\\u([dD][c-fC-F]\w\w)|(?![dD][89a-fA-F])(\w{4}))/.exec(text);
    const units = match?.slice(1).flatMap((digits) => (digits ? [Number(`0x${digits}`)] : []));
    return units?.every(Number.isInteger) ? String.fromCharCode(...units) : undefined;
  }

  #wrongAt(at: number, problem: string): string {
    this.#tokenAt = at;
    return problem;
  }
}
