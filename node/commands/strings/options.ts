// The options of SET and GETEX.
import { refusals } from '../../../protocol/resp/errors.ts';
import { NO_DEADLINE } from '../../engine/record.ts';
import type { NodeCall } from '../call.ts';
import { deadlineFrom, type TimeForm, timeFormAt } from '../expiry.ts';

export function positiveDeadline(call: NodeCall, index: number, form: TimeForm): number {
  const time = call.args.int64(index);
  if (time <= 0) throw refusals.invalidExpiry(call.args.text(0).toLowerCase());
  return deadlineFrom(call, time, form);
}

/** One of these serves every command in turn, so that reading options allocates nothing. */
export class StringOptions {
  condition: 'nx' | 'xx' | 'ifeq' | undefined = undefined;
  /** The index of IFEQ's argument. */
  expectedAt = 0;
  get = false;
  /** KEEPTTL for SET, PERSIST for GETEX. */
  lifetimeWord = false;
  #form: TimeForm | undefined = undefined;
  #timeAt = 0;

  read({ args }: NodeCall, command: 'set' | 'getex'): void {
    const isSet = command === 'set';
    this.condition = this.#form = undefined;
    this.get = this.lifetimeWord = false;
    for (let at = isSet ? 3 : 2; at < args.count; at++) {
      const form = timeFormAt(args, at);
      const hasValue = at + 1 < args.count;
      if (form && hasValue && !this.lifetimeWord && (this.#form ?? form) === form) {
        this.#form = form;
        this.#timeAt = ++at;
      } else if (args.is(at, isSet ? 'keepttl' : 'persist') && !this.#form) this.lifetimeWord = true;
      else if (!isSet) throw refusals.syntax;
      else if (args.is(at, 'nx') && (this.condition ?? 'nx') === 'nx') this.condition = 'nx';
      else if (args.is(at, 'xx') && (this.condition ?? 'xx') === 'xx') this.condition = 'xx';
      else if (args.is(at, 'get')) this.get = true;
      else if (args.is(at, 'ifeq') && hasValue && !this.condition) {
        this.condition = 'ifeq';
        this.expectedAt = ++at;
      } else throw refusals.syntax;
    }
  }

  /** Apart from `read`, since GETEX checks its time only if the key exists. */
  deadline(call: NodeCall): number {
    return this.#form ? positiveDeadline(call, this.#timeAt, this.#form) : NO_DEADLINE;
  }
}
