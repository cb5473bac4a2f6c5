// What the handlers of scripts and of functions share.
import type { Arguments } from '../../../protocol/resp/arguments.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { NodeCall } from '../call.ts';

export type Handler = (call: NodeCall) => void;

export function usingLua(handler: Handler): Handler {
  return (call) => call.node.frontend.scripts.attempt(handler, call);
}

export function checkKeyCount(args: Arguments, count: number): number {
  if (count > args.count - 3) throw refusals.because("Number of keys can't be greater than number of args");
  if (count < 0) throw refusals.because("Number of keys can't be negative");
  return count;
}

/** Either way, the flush is done at once. */
export function hasFlushOptions(args: Arguments): boolean {
  return args.count === 2 || (args.count === 3 && (args.is(2, 'sync') || args.is(2, 'async')));
}
