// A hash that is too big to be packed.
import { NO_DEADLINE } from '../../engine/record.ts';
import type { ValueObject } from '../../engine/value-type.ts';
import { Dictionary, type Handle } from '../dictionary/dictionary.ts';
import { FieldDeadlines } from './field-deadlines.ts';

export class BigHash implements ValueObject {
  readonly fields: Dictionary;
  /** Absent until some field has a deadline. */
  deadlines: FieldDeadlines | undefined;

  constructor(fields = new Dictionary(), deadlines?: FieldDeadlines) {
    this.fields = fields;
    this.deadlines = deadlines;
  }

  get usedBytes(): number {
    return this.fields.usedBytes + (this.deadlines?.usedBytes ?? 0);
  }

  get dictionary(): Dictionary {
    return this.fields;
  }

  get earliest(): number {
    return this.deadlines?.earliest ?? Number.POSITIVE_INFINITY;
  }

  deadlineAt(handle: Handle): number {
    return this.deadlines?.at(handle) ?? NO_DEADLINE;
  }

  setDeadline(handle: Handle, deadline: number): void {
    if (deadline !== NO_DEADLINE) this.deadlines ??= new FieldDeadlines();
    this.deadlines?.set(handle, deadline);
  }

  removeAt(handle: Handle): void {
    this.setDeadline(handle, NO_DEADLINE);
    this.fields.removeAt(handle);
  }

  clone(): BigHash {
    return new BigHash(this.fields.clone(), this.deadlines?.clone());
  }
}
