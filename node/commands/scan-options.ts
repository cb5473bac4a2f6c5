// The arguments and the reply that SCAN shares with HSCAN, SSCAN and ZSCAN.
import type { Span } from '../../protocol/bytes.ts';
import { matchesGlob } from '../../protocol/glob.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import type { NodeCall } from './call.ts';

/** COUNT is a hint, and what one call finds is held on the heap. */
const MAX_COUNT = 1 << 20;

export interface ScanOptions {
  readonly count: number;
  /** SCAN's alone. */
  readonly type: string | undefined;
  /** False after HSCAN's NOVALUES or ZSCAN's NOSCORES. */
  readonly withValues: boolean;
  matches(name: Span): boolean;
}

export function cursorAt({ args }: NodeCall, index: number): number {
  const cursor = args.text(index);
  const digits = /^(?:[+-]?(\d{1,20}))?$/.exec(cursor);
  if (!digits || BigInt(digits[1] ?? 0) >= 2n ** 64n) throw refusals.because('invalid cursor');
  return Math.abs(Number(cursor));
}

export function readScanOptions({ args }: NodeCall, from: number): ScanOptions {
  let pattern: Span | undefined;
  let type: string | undefined;
  let count = 10;
  let withValues = true;
  for (let at = from; at < args.count; at++) {
    if (args.is(at, 'match')) pattern = args.bytes(++at);
    else if (args.is(at, 'type') && args.is(0, 'scan')) type = args.text(++at).toLowerCase();
    else if (args.is(at, 'count')) count = Math.min(args.integer(++at), MAX_COUNT);
    else if (args.is(at, 'novalues') && args.is(0, 'hscan')) withValues = false;
    else if (args.is(at, 'noscores') && args.is(0, 'zscan')) withValues = false;
    else throw refusals.syntax;
    if (count < 1) throw refusals.syntax;
  }
  return { count, type, withValues, matches: (name) => !pattern || matchesGlob(pattern, name) };
}

export function answerScan({ reply }: NodeCall, next: number, items: readonly Span[]): void {
  reply.array(2);
  reply.text(`${next}`);
  reply.array(items.length);
  for (const item of items) reply.bulk(item);
}
