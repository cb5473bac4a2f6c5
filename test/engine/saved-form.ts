// A value of any type as text that is equal for equal values: a string's bytes, or the steps that would save a collection.
import type { Ref } from '../../node/engine/arena.ts';
import { Entry } from '../../node/engine/entry.ts';
import type { Keyspace } from '../../node/engine/keyspace.ts';
import type { OperandWriter } from '../../node/engine/operands.ts';
import { HASH, SET, STRING } from '../../node/engine/record.ts';
import type { Store } from '../../node/engine/store.ts';
import { VALUE_TYPES } from '../../node/engine/value-types.ts';
import { type Span, textOf } from '../../protocol/bytes.ts';

export function savedFormOf(keyspace: Keyspace, store: Store, ref: Ref): string {
  const type = store.typeOf(ref);
  if (type === STRING) return textOf(store.stringOf(ref));
  const steps: unknown[][] = [];
  const add = (operand: unknown): OperandWriter => {
    steps[steps.length - 1].push(operand);
    return recorder;
  };
  const recorder = { count: add, number: add, bytes: (span: Span) => add(textOf(span)) } as unknown as OperandWriter;
  const entry = new Entry(keyspace, store, store.records.keyOf(ref), type, ref);
  const begin = (code: number): OperandWriter => {
    steps.push([]);
    return add(code);
  };
  Array.from(VALUE_TYPES[type].save(entry, begin));
  const lines = steps.map((step) => JSON.stringify(step));
  return `${type} ${type === SET || type === HASH ? lines.sort() : lines}`;
}
