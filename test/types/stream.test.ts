// A stream does what an array does, packed or not, and so do the copies that are built from its log and its snapshots.
import { expect, test } from 'vitest';
import { Keyspace } from '../../node/engine/keyspace.ts';
import { OperandReader, OperandWriter } from '../../node/engine/operands.ts';
import { STREAM } from '../../node/engine/record.ts';
import { Snapshot } from '../../node/engine/snapshot.ts';
import type { Cursor } from '../../node/types/stream/cursor.ts';
import { deliveryCountOf, deliveryTimeOf } from '../../node/types/stream/group.ts';
import { Groups } from '../../node/types/stream/groups.ts';
import { GREATEST_ID, LONGEST_ID_TEXT, StreamId, ZERO_ID } from '../../node/types/stream/id.ts';
import { IdTable } from '../../node/types/stream/id-table.ts';
import { bytesOfId, Step } from '../../node/types/stream/steps.ts';
import { Stream } from '../../node/types/stream/stream.ts';
import { streamType } from '../../node/types/stream/stream-type.ts';
import { countToTrim } from '../../node/types/stream/trimming.ts';
import { ByteQueue } from '../../protocol/byte-queue.ts';
import { Block, Slice, sliceOfText, textOf } from '../../protocol/bytes.ts';
import { MalformedFrame } from '../../protocol/frame.ts';
import { Dice } from '../engine/dice.ts';
import { Follower } from '../engine/follower.ts';

/** An ID as one 128-bit number. */
const numberOf = (id: StreamId): bigint => (id.exactMs << 64n) | id.exactSequence;
const idOf = (number: bigint): StreamId => StreamId.of(number >> 64n, BigInt.asUintN(64, number));
const MS = 1n << 64n;
const name = sliceOfText;

function streamIn({ databases: [db] }: Keyspace, key = 'stream'): Stream {
  return new Stream(db.write(db.keyOf(name(key)), STREAM));
}

function add(stream: Stream, id: StreamId, texts: string[]): void {
  const items = texts.map(name);
  stream.add(id, items, stream.needsSegment(items));
}

function show(cursor: Cursor): string {
  const fields = Array.from({ length: cursor.fieldCount }, () => `${textOf(cursor.name())},${textOf(cursor.value())}`);
  return `${numberOf(cursor.id)},${fields}`;
}

function walk(cursor: Cursor, direction: 'next' | 'previous', limit = Number.POSITIVE_INFINITY): string[] {
  const entries: string[] = [];
  while (entries.length < limit && cursor[direction]()) entries.push(show(cursor));
  return entries;
}

function rowsOf(table: IdTable): bigint[] {
  const ids: bigint[] = [];
  for (const row = table.seek(ZERO_ID); row.exists; row.advance()) ids.push(numberOf(row.id));
  return ids;
}

/** All but the entries. */
function stateOf(stream: Stream) {
  const { length, addedCount, lastId, maxDeletedId, segmentCount } = stream;
  const groups = new Groups(stream).all.map((group) => {
    const pending: string[] = [];
    for (const row = group.pending.seek(ZERO_ID); row.exists; row.advance()) {
      pending.push(
        `${numberOf(row.id)} ${textOf(group.ownerOf(row).name)} ${deliveryTimeOf(row)} ${deliveryCountOf(row)}`,
      );
    }
    const consumers = group.consumers.members.map(
      (each) => `${textOf(each.name)} ${each.seenTime} ${each.activeTime} ${rowsOf(each.pending)}`,
    );
    return { name: textOf(group.name), lastId: group.lastId, readCount: group.readCount, pending, consumers };
  });
  const needsSegment = stream.entry.keyspace.settings.streamNodeMaxBytes === 0 && stream.needsSegment([]);
  return { length, addedCount, lastId, maxDeletedId, segmentCount, needsSegment, groups };
}

function copiesOf(master: Keyspace, replica: Follower): Stream[] {
  const [db] = master.databases;
  db.transfer(db.keyOf(name('stream')), db, db.keyOf(name('copy')), true);
  replica.follow(master);
  const restored = new Follower();
  Snapshot.start(master, restored)?.complete();
  for (const { keyspace } of [replica, restored]) Object.assign(keyspace.settings, master.settings);
  return [streamIn(master), streamIn(master, 'copy'), streamIn(replica.keyspace), streamIn(restored.keyspace)];
}

test('IDs are ordered, stepped and written as 128-bit numbers are', () => {
  const edges = [0n, 1n, 999_999_999n, 10n ** 9n, 2n ** 31n, 2n ** 32n - 1n, 2n ** 53n - 1n, 2n ** 53n + 1n, MS - 1n];
  const numbers = edges.flatMap((ms) => edges.map((sequence) => ms * MS + sequence));
  const text = Block.allocate(LONGEST_ID_TEXT);
  for (const number of numbers) {
    const id = idOf(number);
    expect(textOf(new Slice(text, 0, id.writeText(text, 0)))).toBe(`${number / MS}-${number % MS}`);
    expect(id.next()).toEqual(number === numberOf(GREATEST_ID) ? undefined : idOf(number + 1n));
    expect(id.previous()).toEqual(number === 0n ? undefined : idOf(number - 1n));
    expect(numbers.map((other) => id.compare(idOf(other)))).toEqual(
      numbers.map((other) => Math.sign(Number(number - other))),
    );
  }
});

test.each([
  [100, 4096, [0, 5, 200]],
  [3, 0, [1, 130, 700]],
  [0, 0, [2, 40, 9000]],
])('random changes with segments of %i entries or %i bytes, and values of %j bytes', (entries, bytes, lengths) => {
  const dice = new Dice(`stream ${entries}`);
  const master = new Keyspace(false);
  Object.assign(master.settings, { streamNodeMaxEntries: entries, streamNodeMaxBytes: bytes });
  master.journal.enabled = true;
  const replica = new Follower();
  const model: { id: bigint; text: string }[] = [];
  const texts = (some: typeof model): string[] => some.map(({ text }) => text);
  const forms = new Set<number>();
  let last = 0n;
  for (let turn = 1; turn <= 3000; turn++) {
    if (turn === 2000) master.databases[0].delete(streamIn(master).entry.key) && model.splice(0);
    const stream = streamIn(master);
    const near = model.length > 0 ? dice.pick(model).id + BigInt(dice.below(3) - 1) : 1n;
    const place = model.filter(({ id }) => id < near).length;
    if (model.length === 0 || dice.below(10) < (turn % 1000 < 800 ? 8 : 2)) {
      last += dice.pick([1n, 1n, 200n, MS - (last % MS), 77n * MS, dice.pick([2n ** 31n, 2n ** 29n * MS, 1n])]);
      const fields = dice.pick([['a'], ['a'], ['b'], ['a', '']]);
      const items = fields.flatMap((field) => [field, `${turn % 10}`.repeat(dice.pick(lengths))]);
      add(stream, idOf(last), items);
      model.push({ id: last, text: `${last},${items}` });
    } else if (dice.oneIn(turn % 1000 < 800 ? 150 : 30)) {
      const count = countToTrim(stream, { minId: idOf(near), maxLength: 0, isApproximate: false, limit: 0 });
      expect(count).toBe(place);
      if (count > 0) stream.trim(count);
      model.splice(0, count);
    } else {
      const isThere = model[place]?.id === near;
      expect(stream.delete(idOf(near))).toBe(isThere);
      if (isThere) model.splice(place, 1);
    }
    forms.add(stream.body ? Math.min(stream.pages.length, 2) : 0);
    if (turn % 10 === 0) {
      const index = model.filter(({ id }) => id < near).length;
      expect(walk(stream.from(idOf(near)), 'next', 5)).toEqual(texts(model.slice(index, index + 5)));
      expect(walk(stream.from(idOf(near)), 'previous', 5)).toEqual(texts(model.slice(0, index).reverse().slice(0, 5)));
    }
    if (turn % 400 !== 5) continue;
    for (const copy of copiesOf(master, replica)) {
      expect(`${walk(copy.from(ZERO_ID), 'next')}` === `${texts(model)}`).toBe(true);
      expect(`${walk(copy.after(undefined), 'previous').reverse()}` === `${texts(model)}`).toBe(true);
      expect(stateOf(copy)).toEqual(stateOf(streamIn(master)));
    }
  }
  expect([...forms].sort()).toEqual([0, 1, 2]);
});

test('pending entries follow deliveries, claims and acknowledgements, in every copy', () => {
  const dice = new Dice('pending');
  const master = new Keyspace(false);
  master.journal.enabled = true;
  const groups = new Groups(streamIn(master));
  for (let id = 1; id <= 3000; id++) add(groups.stream, StreamId.of(0, id), ['f', 'v']);
  const group = groups.put(name('group'), StreamId.of(0, 1500), 7);
  const model = new Map<number, string>();
  groups.deliver(group, groups.putConsumer(group, name('a'), 0, 0), 0, 1200);
  for (let id = 1501; id <= 2700; id++) model.set(id, 'a 0 1');
  for (let turn = 1; turn <= 6000; turn++) {
    const [id, who] = [1 + dice.below(3000), dice.pick(['a', 'a', 'ab', ''])];
    const consumer = groups.putConsumer(group, name(who), turn, -1);
    if (turn % 2500 === 0) {
      groups.removeConsumer(group, consumer);
      for (const [each, text] of model) if (text.startsWith(`${who} `)) model.delete(each);
    } else if (dice.oneIn(3)) {
      if (groups.acknowledge(group, StreamId.of(0, id)) !== model.delete(id)) expect.fail(`at turn ${turn}`);
    } else {
      groups.assign(group, consumer, StreamId.of(0, id), turn, id % 5);
      model.set(id, `${who} ${turn} ${id % 5}`);
    }
  }
  const sorted = [...model].sort(([one], [other]) => one - other);
  const state = stateOf(groups.stream);
  expect(state.groups[0].pending).toEqual(sorted.map(([id, text]) => `${id} ${text}`));
  for (const { name, pending } of group.consumers.members) {
    expect(rowsOf(pending)).toEqual(
      sorted.flatMap(([id, text]) => (text.startsWith(`${textOf(name)} `) ? BigInt(id) : [])),
    );
  }
  const copies = copiesOf(master, new Follower());
  for (const copy of copies) expect(stateOf(copy)).toEqual(state);
  groups.removeConsumer(group, group.consumers.members[0]);
  expect(stateOf(copies[1])).toEqual(state);
});

test('a table that is thinned out gives its memory back', () => {
  const tally = { usedBytes: 0 };
  const table = new IdTable(tally, 16);
  const ids = Array.from({ length: 50_000 }, (_, index) => StreamId.of(index, 0));
  for (const id of ids) table.insert(table.seek(id), id);
  expect(tally.usedBytes).toBeLessThan(18 * ids.length);
  for (const [index, id] of ids.entries()) if (index % 100 !== 0) table.remove(table.seek(id));
  expect(rowsOf(table)).toEqual(ids.filter((_, index) => index % 100 === 0).map(numberOf));
  expect(tally.usedBytes).toBeLessThan(60 * table.size);
});

test('entries share their names, and trimming and removing a group give the memory back', () => {
  const stream = streamIn(new Keyspace(false));
  const groups = new Groups(stream);
  for (let index = 1; index <= 50_000; index++) add(stream, StreamId.of(index, 0), ['temperature', '12345678']);
  const body = stream.unpack();
  const { usedBytes } = body;
  expect(usedBytes).toBeLessThan(16 * stream.length);
  const group = groups.put(name('group'), ZERO_ID, 0);
  groups.deliver(group, groups.putConsumer(group, name('ann'), 0, 0), 0, stream.length);
  expect(body.usedBytes - usedBytes).toBeLessThan(58 * stream.length);
  groups.remove(group);
  expect([body.usedBytes, body.memberCount]).toEqual([usedBytes, 0]);
  stream.trim(stream.length - 10);
  expect(body.usedBytes).toBeLessThan(4096);
});

const five = StreamId.of(5, 0);

test.each<[string, number, (operands: OperandWriter) => void]>([
  ['an old ID', Step.add, (to) => to.bytes(bytesOfId(five)).count(1).bytes(name('f')).bytes(name('v'))],
  ['no fields', Step.add, (to) => to.bytes(bytesOfId(GREATEST_ID)).count(0)],
  ['a short ID', Step.delete, (to) => to.bytes(name('five'))],
  ['too many entries', Step.trim, (to) => to.number(2)],
  ['a last ID below the top', Step.setHistory, (to) => to.bytes(bytesOfId(ZERO_ID)).bytes(bytesOfId(five)).number(1)],
  ['no count', Step.putGroup, (to) => to.bytes(name('new')).bytes(bytesOfId(five)).number(Number.NaN)],
  ['no such group', Step.removeGroup, (to) => to.bytes(name('other'))],
  ['no such consumer', Step.deliver, (to) => to.bytes(name('group')).bytes(name('ann')).number(0).number(1)],
  ['nothing pending', Step.acknowledge, (to) => to.bytes(name('group')).bytes(bytesOfId(five))],
  ['an unknown code', 99, (to) => to.bytes(name('group'))],
])('a step with %s makes no sense', (_, code, write) => {
  const stream = streamIn(new Keyspace(false));
  add(stream, five, ['f', 'v']);
  new Groups(stream).put(name('group'), ZERO_ID, 0);
  const before = stateOf(stream);
  const frame = new ByteQueue(0);
  frame.end = frame.reserve(4) + 4;
  write(new OperandWriter(frame));
  frame.start = 4;
  expect(() => streamType.replay(stream.entry, code, new OperandReader(frame))).toThrow(MalformedFrame);
  expect(stateOf(stream)).toEqual(before);
});
