// The two ways in which blocking commands spell a timeout. Both give milliseconds, and zero for none.
import { addInt64, parseInt64 } from '../../protocol/integer.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import type { NodeCall } from './call.ts';
import { formatExtended, parseExtended } from './extended-float.ts';

const OUT_OF_RANGE = refusals.because('timeout is out of range');
const NEGATIVE = refusals.because('timeout is negative');

export function millisecondsAt({ args }: NodeCall, index: number): number {
  const timeoutMs = parseInt64(args.bytes(index));
  if (timeoutMs === undefined) throw refusals.because('timeout is not an integer or out of range');
  if (timeoutMs < 0) throw NEGATIVE;
  if (addInt64(timeoutMs, Date.now()) === undefined) throw OUT_OF_RANGE;
  return Number(timeoutMs);
}

export function secondsAt({ args }: NodeCall, index: number): number {
  const whole = parseInt64(args.bytes(index));
  if (typeof whole === 'number' && whole >= 0 && whole < 2 ** 31) return 1000 * whole;
  const text = args.text(index);
  const isPlain = /^\d{1,12}(\.\d{1,12})?$/.test(text);
  const parsed = isPlain ? undefined : parseExtended(args.bytes(index));
  if (!isPlain && parsed === undefined) throw refusals.because('timeout is not a float or out of range');
  if (typeof parsed === 'string') throw text[0] === '-' ? NEGATIVE : OUT_OF_RANGE;
  const seconds = Number(parsed ? formatExtended(parsed) : text);
  const timeoutMs = Math.ceil(1000 * seconds);
  if (timeoutMs < 0) throw NEGATIVE;
  if (timeoutMs + Date.now() >= 2 ** 63) throw OUT_OF_RANGE;
  return timeoutMs + 0;
}
