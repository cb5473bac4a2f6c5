// Applies frames of effects, from disk or from the master.
import { Slice, type Span, textOf } from '../../protocol/bytes.ts';
import { FRAME_HEADER_BYTES, requireSense } from '../../protocol/frame.ts';
import { isCount } from '../../protocol/shapes.ts';
import { slotOf } from '../../protocol/slot.ts';
import { NO_REF } from './arena.ts';
import { EFFECT_HEADER_BYTES, Effect, type EffectWriter, NUMBER_BYTES } from './effects.ts';
import { Entry } from './entry.ts';
import { hashOf, Key, MAX_KEY_BYTES } from './key.ts';
import { DATABASE_COUNT, type Keyspace } from './keyspace.ts';
import { expectLookup, touchExpected } from './lookahead.ts';
import { OperandReader } from './operands.ts';
import { NO_DEADLINE, STRING } from './record.ts';
import type { Store } from './store.ts';
import { VALUE_TYPES } from './value-types.ts';

const BATCH_EFFECTS = 64;
const MAX_STRING_BYTES = 512 << 20;
const hashes = new Int32Array(BATCH_EFFECTS);
const slots = new Int32Array(BATCH_EFFECTS);

export interface ReplayTarget {
  readonly keyspace: Keyspace;
  /** Where keys go: the live stores for a log, and those that were live when it began for a snapshot. */
  readonly stores: readonly Store[];
  beginEpoch(epoch: number, writer: string, shard: string): void;
  endSnapshot(): void;
  /** For frames from another shard, which may touch only the keys of these slots. */
  readonly slotMask?: Uint8Array | undefined;
}

const keyEndOf = (view: DataView, at: number): number => at + EFFECT_HEADER_BYTES + view.getUint16(at + 2, true);
const endOf = (view: DataView, at: number): number => keyEndOf(view, at) + view.getUint32(at + 4, true);

const concernsKey = (kind: number): boolean => kind <= Effect.move || kind === Effect.steps;

function fits(view: DataView, at: number, end: number): boolean {
  return at + EFFECT_HEADER_BYTES <= end && endOf(view, at) <= end && view.getUint8(at + 1) < DATABASE_COUNT;
}

export function replayFrame({ block, start, end }: Span, target: ReplayTarget): void {
  const { view, bytes } = block;
  const { keyspace, slotMask } = target;
  let at = start + FRAME_HEADER_BYTES;
  while (at < end) {
    requireSense(fits(view, at, end));
    const { records } = target.stores[bytes[at + 1]];
    let count = 0;
    for (let next = at; count < BATCH_EFFECTS && fits(view, next, end); next = endOf(view, next), count++) {
      const keyStart = next + EFFECT_HEADER_BYTES;
      hashes[count] = hashOf(block, keyStart, keyEndOf(view, next));
      slots[count] = keyspace.slotted ? slotOf(bytes, keyStart, keyEndOf(view, next)) : 0;
      expectLookup(records, slots[count], hashes[count]);
    }
    touchExpected(records);
    for (let index = 0; index < count; index++, at = endOf(view, at)) {
      if (slotMask !== undefined)
        requireSense(concernsKey(bytes[at]) && bytes[at + 1] === 0 && slotMask[slots[index]] === 1);
      const key = new Key(block, at + EFFECT_HEADER_BYTES, keyEndOf(view, at), hashes[index], slots[index]);
      const payload = new Slice(block, key.end, endOf(view, at));
      if (bytes[at] === Effect.putString) target.stores[bytes[at + 1]].putString(key, payload, NO_DEADLINE);
      else if (bytes[at] === Effect.steps) applySteps(keyspace, target.stores[bytes[at + 1]], key, payload);
      else applyOther(bytes[at], bytes[at + 1], key, payload, target);
      if (concernsKey(bytes[at])) keyspace.noteChange(bytes[at + 1], key);
    }
    keyspace.journal.changeCount += count;
  }
}

/** For a frame of this node's own log. An effect on two keys is in one slot, as its command was. */
export function copyEffectsIn(slotMask: Uint8Array, { block, start, end }: Span, writer: EffectWriter): void {
  const { view, bytes } = block;
  for (let at = start + FRAME_HEADER_BYTES; at < end; at = endOf(view, at)) {
    if (concernsKey(bytes[at]) && slotMask[slotOf(bytes, at + EFFECT_HEADER_BYTES, keyEndOf(view, at))] === 1)
      writer.copy(block, at, endOf(view, at));
  }
}

/** The keys in these slots that a frame's effects are on, as far as the frame can be read. */
export function* keysIn(slotMask: Uint8Array, { block, start, end }: Span): Iterable<Key> {
  const { view } = block;
  for (let at = start + FRAME_HEADER_BYTES; fits(view, at, end); at = endOf(view, at)) {
    const key = Key.at(block, at + EFFECT_HEADER_BYTES, keyEndOf(view, at), true);
    if (slotMask[key.slot] === 1) yield key;
  }
}

function applySteps(keyspace: Keyspace, store: Store, key: Key, payload: Slice): void {
  const operands = new OperandReader(payload);
  const type = operands.count();
  const ref = store.records.find(key);
  requireSense(type in VALUE_TYPES && (ref === NO_REF || store.typeOf(ref) === type));
  const entry = new Entry(keyspace, store, key, type, ref).prepare();
  while (!operands.isAtEnd) VALUE_TYPES[type].replay(entry, operands.count(), operands);
}

function holdsNoCollection(store: Store, key: Key): boolean {
  const ref = store.records.find(key);
  return ref === NO_REF || store.typeOf(ref) === STRING;
}

function isApplicable(kind: number, store: Store, key: Key, number: number, restLength: number): boolean {
  if (kind === Effect.remove || kind === Effect.flush || kind === Effect.endSnapshot) return true;
  if (kind === Effect.putLibrary) return true;
  if (restLength < 0 || !Number.isFinite(number)) return false;
  const isDatabase = isCount(number) && number < DATABASE_COUNT;
  switch (kind) {
    case Effect.putExpiringString:
      return true;
    case Effect.setDeadline:
      return store.records.find(key) !== NO_REF;
    case Effect.writeRange:
      return isCount(number) && number + restLength <= MAX_STRING_BYTES && holdsNoCollection(store, key);
    case Effect.copy:
    case Effect.move:
      return isDatabase && restLength <= MAX_KEY_BYTES && store.records.find(key) !== NO_REF;
    case Effect.swap:
      return isDatabase;
    default:
      return kind === Effect.beginEpoch && isCount(number);
  }
}

function applyOther(kind: number, database: number, key: Key, payload: Slice, target: ReplayTarget): void {
  const { keyspace, stores } = target;
  const store = stores[database];
  const number = payload.length < NUMBER_BYTES ? 0 : payload.block.view.getFloat64(payload.start, true);
  const rest = payload.part(NUMBER_BYTES, payload.length);
  requireSense(isApplicable(kind, store, key, number, payload.length - NUMBER_BYTES));
  switch (kind) {
    case Effect.putExpiringString:
      store.putString(key, rest, number);
      break;
    case Effect.remove:
      store.remove(key);
      break;
    case Effect.setDeadline:
      store.setDeadline(key, number);
      break;
    case Effect.writeRange:
      store.writeRange(key, number | 0, rest);
      break;
    case Effect.copy:
    case Effect.move: {
      const targetKey = Key.at(rest.block, rest.start, rest.end, keyspace.slotted);
      if (target.slotMask !== undefined) requireSense(number === 0 && targetKey.slot === key.slot);
      store.transfer(key, stores[number], targetKey, kind === Effect.copy);
      keyspace.noteChange(number, targetKey);
      break;
    }
    case Effect.putLibrary:
      keyspace.libraries.put(textOf(key), payload);
      break;
    case Effect.flush:
      keyspace.emptyStore(database);
      break;
    case Effect.swap:
      keyspace.swapStores(database, number);
      break;
    case Effect.beginEpoch:
      target.beginEpoch(number, textOf(rest), textOf(key));
      break;
    case Effect.endSnapshot:
      target.endSnapshot();
      break;
  }
}
