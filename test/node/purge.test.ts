// A master deletes the keys of slots that are not its own, but gives its replicas time to hear of a handover.
import { expect, onTestFinished, test, vi } from 'vitest';
import { NO_DEADLINE } from '../../node/engine/record.ts';
import { Purge } from '../../node/moves/purge.ts';
import { sliceOfText } from '../../protocol/bytes.ts';
import { maskOf } from '../../protocol/slot-ranges.ts';
import { emptyLog } from '../fuzz/writer.ts';

function masterOnFakeTime() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const log = emptyLog();
  const { keyspace } = log;
  const [db] = keyspace.databases;
  keyspace.clear(true);
  keyspace.deletesExpired = true;
  return { log, keyspace, db };
}

test('slots that were just handed over go last, and by themselves', () => {
  const { log, keyspace, db } = masterOnFakeTime();
  const keys = ['imported', 'handed over', 'left over'].map((name) => db.keyOf(sliceOfText(name)));
  const [imported, handedOver] = keys;
  for (const key of keys) db.setString(key, key, NO_DEADLINE);
  keyspace.showSlots(maskOf([]));

  const purge = new Purge({
    log,
    changed() {},
    knowsSlotsDurably: () => true,
    mayLinger: () => false,
    logged: () => log.seal(),
    isWanted: (slot) => slot === imported.slot,
  });
  purge.spareBriefly(maskOf([[handedOver.slot, handedOver.slot]]));
  purge.lookAgain();
  purge.advance(log.endOffset);
  vi.advanceTimersByTime(200);
  expect(keys.map((key) => db.has(key))).toEqual([true, true, false]);
  vi.advanceTimersByTime(100);
  expect(keys.map((key) => db.has(key))).toEqual([true, false, false]);
});

test('they also wait for the other moves, though not for long, and for the disk to know of the handover', () => {
  const { log, keyspace, db } = masterOnFakeTime();
  const key = db.keyOf(sliceOfText('handed over'));
  db.setString(key, key, NO_DEADLINE);
  keyspace.showSlots(maskOf([]));

  let isStored = true;
  const host = { log, changed() {}, logged: () => log.seal(), knowsSlotsDurably: () => isStored };
  const purge = new Purge({ ...host, mayLinger: () => true, isWanted: () => false });
  purge.spareBriefly(maskOf([[key.slot, key.slot]]));
  vi.advanceTimersByTime(4900);
  isStored = false;
  vi.advanceTimersByTime(60_000);
  expect(db.has(key)).toBe(true);
  isStored = true;
  purge.advance(log.endOffset);
  vi.advanceTimersByTime(10);
  expect(db.has(key)).toBe(false);
});
