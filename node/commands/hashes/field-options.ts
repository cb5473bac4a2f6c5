// The arguments of the hash commands that take `FIELDS numfields field ...`, with Valkey's errors.
import { type Refusal, refusals } from '../../../protocol/resp/errors.ts';
import { NO_DEADLINE } from '../../engine/record.ts';
import type { NodeCall } from '../call.ts';
import { deadlineFrom, type TimeForm, timeFormAt } from '../expiry.ts';

const wrongCount = refusals.because('numfields should be greater than 0 and match the provided number of fields');

/** The first FIELDS from `from` on. What lies before it are options. */
export function findFieldsWord({ args }: NodeCall, from: number): number {
  for (let at = from; at < args.count - 1; at++) if (args.is(at, 'fields')) return at;
  throw wrongCount;
}

/** Checks the count after FIELDS, and returns the place of the first field. Each takes `stride` arguments. */
export function firstFieldAfter({ args }: NodeCall, wordAt: number, stride = 1, refusal: Refusal = wrongCount): number {
  const count = args.integer(wordAt + 1);
  if (count < 1 || count * stride !== args.count - wordAt - 2) throw refusal;
  if (!args.is(wordAt, 'fields')) {
    throw refusals.because('Mandatory argument FIELDS is missing or not at the right position');
  }
  return wordAt + 2;
}

/** Never `NO_DEADLINE`, which the Unix time 0 would be. */
export function fieldDeadlineAt(call: NodeCall, index: number, form: TimeForm): number {
  const time = call.args.int64(index);
  if (time < 0) throw refusals.invalidExpiry(call.args.text(0).toLowerCase());
  return Math.max(1, deadlineFrom(call, time, form));
}

/** The options of HGETEX and HSETEX. */
export class FieldOptions {
  readonly firstField: number;
  /** KEEPTTL for HSETEX, PERSIST for HGETEX. */
  hasLifetimeWord = false;
  /** From NX or XX. */
  keyMustExist: boolean | undefined = undefined;
  /** From FNX or FXX. */
  fieldsMustExist: boolean | undefined = undefined;
  #form: TimeForm | undefined = undefined;
  #timeAt = 0;

  constructor(call: NodeCall, isSet: boolean) {
    const { args } = call;
    const end = findFieldsWord(call, 2);
    for (let at = 2; at < end; at++) {
      const form = timeFormAt(args, at);
      if (form && !this.hasLifetimeWord && (this.#form ?? form) === form && at + 1 < end) {
        this.#form = form;
        this.#timeAt = ++at;
      } else if (args.is(at, isSet ? 'keepttl' : 'persist') && !this.#form) this.hasLifetimeWord = true;
      else if (isSet && args.is(at, 'nx') && this.keyMustExist !== true) this.keyMustExist = false;
      else if (isSet && args.is(at, 'xx') && this.keyMustExist !== false) this.keyMustExist = true;
      else if (isSet && args.is(at, 'fnx') && this.fieldsMustExist !== true) this.fieldsMustExist = false;
      else if (isSet && args.is(at, 'fxx') && this.fieldsMustExist !== false) this.fieldsMustExist = true;
      else throw refusals.syntax;
    }
    this.firstField = firstFieldAfter(call, end, isSet ? 2 : 1);
  }

  /** Read late, since a bad time is reported only after the key's type. */
  deadline(call: NodeCall): number {
    return this.#form ? fieldDeadlineAt(call, this.#timeAt, this.#form) : NO_DEADLINE;
  }
}
