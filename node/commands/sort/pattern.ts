// The patterns of SORT's BY and GET. The first `*` stands for the element, and `->field` at the end reads a hash.
import { ByteQueue } from '../../../protocol/byte-queue.ts';
import { bufferOf, type Slice, type Span, textOf } from '../../../protocol/bytes.ts';
import { slotOf } from '../../../protocol/slot.ts';
import type { Database } from '../../engine/database.ts';
import { MAX_KEY_BYTES } from '../../engine/key.ts';
import { HASH } from '../../engine/record.ts';
import { Hash } from '../../types/hash/hash.ts';

const ARROW = '->';
const name = new ByteQueue(4 * MAX_KEY_BYTES);

export class SortPattern {
  /** Whether it names a key for each element. If not it is `#`, the element itself, or finds nothing. */
  readonly hasStar: boolean;
  readonly #isElement: boolean;
  readonly #prefix: Slice;
  readonly #suffix: Slice;
  readonly #field: Slice | undefined;

  constructor(pattern: Slice) {
    const bytes = bufferOf(pattern);
    // Redis looks for the marks only as far as the first zero byte.
    const marked = bytes.includes(0) ? bytes.subarray(0, bytes.indexOf(0)) : bytes;
    const starAt = marked.indexOf('*');
    const arrowAt = marked.indexOf(ARROW, starAt + 1);
    const hasField = starAt >= 0 && arrowAt >= 0 && arrowAt + ARROW.length < marked.length;
    this.hasStar = starAt >= 0;
    this.#isElement = marked.length === 1 && marked.includes('#');
    this.#prefix = pattern.part(0, this.hasStar ? starAt : pattern.length);
    this.#suffix = pattern.part(starAt + 1, hasField ? arrowAt : pattern.length);
    this.#field = hasField ? pattern.part(arrowAt + ARROW.length, pattern.length) : undefined;
  }

  /** Whether every key that it can name is in this slot, as judged by its text alone. */
  staysIn(slot: number): boolean {
    if (this.#isElement) return true;
    const { block, start, length } = this.#prefix;
    const text = textOf(this.#prefix.part(0, Math.min(length, MAX_KEY_BYTES)));
    const isTagged = /^[^{?[\\]*\{[^}?[\\]+\}/.test(text);
    const isPlain = !this.hasStar && !/[?[\\]/.test(text);
    return (isTagged || isPlain) && slotOf(block.bytes, start, start + text.length) === slot;
  }

  /** Valid until the next lookup. Undefined if the key or the field is missing, or the key is of another type. */
  lookUp(db: Database, element: Span): Span | undefined {
    if (this.#isElement) return element;
    const prefix = this.#prefix;
    const suffix = this.#suffix;
    if (!this.hasStar || prefix.length + element.end - element.start + suffix.length > MAX_KEY_BYTES) return undefined;
    name.clear();
    name.append(prefix.block, prefix.start, prefix.end);
    name.append(element.block, element.start, element.end);
    name.append(suffix.block, suffix.start, suffix.end);
    const key = db.keyOf(name);
    if (this.#field === undefined) return db.readIfString(key);
    const entry = db.readType(key, true) === HASH ? db.inspect(key) : undefined;
    return entry && new Hash(entry).get(this.#field);
  }
}
