// `string.format` with 64-bit integers. Those that this build would cut to 32 bits are written here, and passed as strings.
import { textOf } from '../../../protocol/bytes.ts';
import { type Guard, type Lua, Type } from '../lua/lua.ts';

const DIRECTIVE = /%([-+ #0]{0,5})(\d{0,2})(?:\.(\d{0,2}))?(.)/gs;
const BASES: Record<string, number> = { d: 10, i: 10, u: 10, o: 8, x: 16, X: 16 };
const NINE = 0x39;

const isNarrow = (value: number): boolean => value >= 0 && value < 2 ** 31;

/** Strings count as numbers too, and none that starts with a letter is one that has digits. */
function mayBeWide(lua: Lua, index: number): boolean {
  const type = lua.type(index);
  if (type === Type.number) return !isNarrow(lua.number(index));
  return type === Type.string && lua.block.bytes[lua.stringStart(index)] <= NINE && !isNarrow(lua.toNumber(index));
}

/** C's cast on x86-64, where what does not fit becomes the lowest number. */
export function truncate64(value: number): bigint {
  return Math.abs(value) < 2 ** 63 ? BigInt(Math.trunc(value)) : -(2n ** 63n);
}

function formatInteger(
  value: number,
  flags: string,
  width: number,
  precision: string | undefined,
  kind: string,
): string {
  const isSigned = kind === 'd' || kind === 'i';
  const whole = !isSigned && value >= 2 ** 63 ? BigInt(Math.min(value, 2 ** 64)) : truncate64(value);
  const magnitude = isSigned ? (whole < 0n ? -whole : whole) : BigInt.asUintN(64, whole);
  const digits = magnitude.toString(BASES[kind]).padStart(Number(precision ?? 0), '0');
  let prefix = '';
  if (isSigned) prefix = whole < 0n ? '-' : (['+', ' '].find((sign) => flags.includes(sign)) ?? '');
  else if (flags.includes('#') && kind === 'o') prefix = digits.startsWith('0') ? '' : '0';
  else if (flags.includes('#') && kind !== 'u') prefix = '0x';
  const padsWithZeros = flags.includes('0') && !flags.includes('-') && precision === undefined;
  const text = prefix + (padsWithZeros ? digits.padStart(width - prefix.length, '0') : digits);
  const padded = flags.includes('-') ? text.padEnd(width) : text.padStart(width);
  return kind === 'X' ? padded.toUpperCase() : padded;
}

function replaceArgument(lua: Lua, index: number, text: string): void {
  lua.pushText(text);
  lua.api.lua_replace(lua.thread, index);
}

function widen(lua: Lua): void {
  const template = textOf(lua.checkString(1));
  let rewritten = '';
  let copiedUntil = 0;
  let index = 1;
  for (const { 0: directive, 1: flags, 2: width, 3: precision, 4: kind, index: at } of template.matchAll(DIRECTIVE)) {
    if (directive === '%%') continue;
    if (++index > lua.top) break;
    if (!(kind in BASES) || !mayBeWide(lua, index)) continue;
    replaceArgument(lua, index, formatInteger(lua.toNumber(index), flags, Number(width), precision, kind));
    rewritten += `${template.slice(copiedUntil, at)}%s`;
    copiedUntil = at + directive.length;
  }
  if (copiedUntil > 0) replaceArgument(lua, 1, rewritten + template.slice(copiedUntil));
}

export const formatWide: Guard = (lua, original) => {
  let index = lua.top;
  while (index > 1 && !mayBeWide(lua, index)) index--;
  if (index > 1) widen(lua);
  return original(lua.thread);
};
