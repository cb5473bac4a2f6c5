// The Bloom filter commands, with RedisBloom's replies.
import { NO_BYTES, type Slice } from '../../protocol/bytes.ts';
import type { BLOOM_COMMANDS } from '../../protocol/commands/table.ts';
import { parseDouble } from '../../protocol/double.ts';
import { parseInt64 } from '../../protocol/integer.ts';
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import { Notice } from '../engine/notices.ts';
import { BLOOM } from '../engine/record.ts';
import { Bloom, MAX_EXPANSION, TIGHTENING } from '../types/bloom/bloom.ts';
import { bytesOf, capacityOf, LAYER_HEADER_BYTES, layerHeaderFor } from '../types/bloom/layer.ts';
import { createFrom, outlineBytesOf, parseOutline } from '../types/bloom/outline.ts';
import type { NodeCall, NodeHandlers } from './call.ts';

const MAX_CAPACITY = 2 ** 30;
const MAX_ERROR_RATE = 0.25;
const CHUNK_BYTES = 16 << 20;
/** What RedisBloom counts beside the bits. */
const [FILTER_OVERHEAD_BYTES, LAYER_OVERHEAD_BYTES] = [32, 64];
const NOT_FOUND = refusals.because('not found');
const BAD_DATA = refusals.because('received bad data');

interface Plan {
  readonly capacity: number;
  readonly errorRate: number;
  readonly expansion: number;
  readonly scales: boolean;
}

const USUAL_PLAN: Plan = { capacity: 100, errorRate: 0.01, expansion: 2, scales: true };

const toWrite = ({ args, db }: NodeCall): Bloom => new Bloom(db.write(args.key(1), BLOOM));
const toRead = ({ args, db }: NodeCall): Bloom => new Bloom(db.read(args.key(1), BLOOM));
const wholeAt = ({ args }: NodeCall, index: number): number => Number(parseInt64(args.bytes(index)));
const rateAt = ({ args }: NodeCall, index: number): number => Number(parseDouble(args.bytes(index)));

function existing(bloom: Bloom): Bloom {
  if (!bloom.entry.exists) throw NOT_FOUND;
  return bloom;
}

function create(bloom: Bloom, { capacity, errorRate, expansion, scales }: Plan): void {
  const mayGrow = scales && expansion > 0;
  const header = layerHeaderFor(capacity, Math.min(errorRate, MAX_ERROR_RATE) * (mayGrow ? TIGHTENING : 1));
  if (!header) throw refusals.because('could not create filter, since it would be over 512 MB');
  createFrom(bloom, { expansion, scales: mayGrow, layerHeaders: [header] });
}

/** Answers for each item from `from` on, up to one that does not fit, and returns how many that was. */
function addItems(call: NodeCall, from: number, plan: Plan | undefined): number {
  const { args, db, reply } = call;
  const bloom = toWrite(call);
  if (!bloom.entry.exists && plan) create(bloom, plan);
  existing(bloom);
  let at = from;
  let hasAdded = false;
  for (let outcome = ''; at < args.count && outcome !== 'full'; at++) {
    outcome = bloom.add(args.bytes(at));
    hasAdded ||= outcome === 'added';
    if (outcome !== 'full') reply.boolean(outcome === 'added');
    else reply.error(refusals.because(bloom.scales ? 'problem inserting into filter' : 'non scaling filter is full'));
  }
  if (hasAdded) db.notify(Notice.module, 'bf.add', bloom.entry.key);
  return at - from;
}

function addMany(call: NodeCall, from: number, plan: Plan | undefined): void {
  const start = call.reply.output.end;
  call.reply.prefix(start, 'array', addItems(call, from, plan));
}

/** A key of another type holds no items. */
function checkItems(call: NodeCall): void {
  const { args, db, reply } = call;
  const bloom = (db.inspect(args.key(1))?.type ?? BLOOM) === BLOOM ? toRead(call) : undefined;
  for (let at = 2; at < args.count; at++) reply.boolean(bloom?.has(args.bytes(at)) ?? false);
}

function reserve(call: NodeCall): void {
  const { args, db, reply } = call;
  const plan = { ...USUAL_PLAN, errorRate: rateAt(call, 2), capacity: wholeAt(call, 3) };
  if (Number.isNaN(plan.errorRate)) throw refusals.because('bad error rate');
  if (plan.errorRate <= 0 || plan.errorRate >= 1)
    throw refusals.because('error rate must be in the range (0.000000, 1.000000)');
  if (Number.isNaN(plan.capacity)) throw refusals.because('bad capacity');
  if (plan.capacity < 1 || plan.capacity > MAX_CAPACITY)
    throw refusals.because(`capacity must be in the range [1, ${MAX_CAPACITY}]`);
  let expansion: number | undefined;
  for (let at = 4; at < args.count; at++) {
    if (args.is(at, 'nonscaling')) plan.scales = false;
    else if (!args.is(at, 'expansion')) throw refusals.syntax;
    else if (++at === args.count) throw refusals.because('no expansion');
    else expansion = wholeAt(call, at);
  }
  if (Number.isNaN(expansion)) throw refusals.because('bad expansion');
  if (expansion && !plan.scales) throw new Refusal('Nonscaling filters cannot expand');
  plan.expansion = expansion ?? plan.expansion;
  if (plan.expansion < 0 || plan.expansion > MAX_EXPANSION)
    throw refusals.because(`expansion must be in the range [0, ${MAX_EXPANSION}]`);
  const bloom = toWrite(call);
  if (bloom.entry.exists) throw refusals.because('item exists');
  create(bloom, plan);
  db.notify(Notice.module, 'bf.reserve', bloom.entry.key);
  reply.ok();
}

function insert(call: NodeCall): void {
  const { args } = call;
  const plan = { ...USUAL_PLAN };
  let mayCreate = true;
  let at = 2;
  for (; at + 1 < args.count && !args.is(at, 'items'); at++) {
    if (args.is(at, 'nocreate')) mayCreate = false;
    else if (args.is(at, 'nonscaling')) plan.scales = false;
    else if (args.is(at, 'capacity')) plan.capacity = wholeAt(call, ++at);
    else if (args.is(at, 'error')) plan.errorRate = rateAt(call, ++at);
    else if (args.is(at, 'expansion')) plan.expansion = wholeAt(call, ++at);
    else throw new Refusal('Unknown argument received');
    if (!(plan.capacity >= 1 && plan.capacity <= MAX_CAPACITY)) throw new Refusal('Bad capacity');
    if (!(plan.errorRate > 0 && plan.errorRate < 1)) throw new Refusal('Bad error rate');
    if (!(plan.expansion >= 0 && plan.expansion <= MAX_EXPANSION)) throw new Refusal('Bad expansion');
  }
  if (at + 1 >= args.count) throw refusals.arity('bf.insert');
  addMany(call, at + 1, mayCreate ? plan : undefined);
}

function describe(call: NodeCall): void {
  const { args, reply } = call;
  if (args.count > 3) throw refusals.arity('bf.info');
  const bloom = existing(toRead(call));
  const total = (measure: (layer: Slice) => number): number =>
    bloom.layers.reduce((sum, layer) => sum + measure(layer), 0);
  const facts = [
    ['capacity', 'Capacity', total(capacityOf)],
    ['size', 'Size', FILTER_OVERHEAD_BYTES + total((layer) => LAYER_OVERHEAD_BYTES + bytesOf(layer))],
    ['filters', 'Number of filters', bloom.layers.length],
    ['items', 'Number of items inserted', bloom.itemCount],
    ['expansion', 'Expansion rate', bloom.scales ? bloom.expansion : null],
  ] as const;
  const chosen = facts.filter(([word]) => args.count === 2 || args.is(2, word));
  if (chosen.length === 0) throw new Refusal('Invalid information value');
  const isTitled = args.count === 2 || reply.protocol === 3;
  if (isTitled) reply.map(chosen.length);
  else reply.array(1);
  for (const [, title, value] of chosen) {
    if (isTitled) reply.status(title);
    reply.value(value);
  }
}

/** Cursors count the bytes of all the layers' bits, from one. */
function locate({ layers }: Bloom, cursor: number): { index: number; offset: number; restBytes: number } | undefined {
  for (let index = 0, offset = cursor - 1; index < layers.length && offset >= 0; offset -= bytesOf(layers[index++])) {
    if (offset < bytesOf(layers[index])) return { index, offset, restBytes: bytesOf(layers[index]) - offset };
  }
  return undefined;
}

function scanDump(call: NodeCall): void {
  const { reply } = call;
  const bloom = existing(toRead(call));
  const cursor = wholeAt(call, 2);
  if (Number.isNaN(cursor)) throw new Refusal('Second argument must be numeric');
  const place = locate(bloom, cursor);
  const from = LAYER_HEADER_BYTES + (place?.offset ?? 0);
  const chunk = place && bloom.layers[place.index].part(from, from + Math.min(place.restBytes, CHUNK_BYTES));
  reply.array(2);
  reply.integer(chunk ? cursor + chunk.length : Number(cursor === 0));
  reply.bulk(chunk ?? (cursor === 0 ? outlineBytesOf(bloom) : NO_BYTES));
}

function loadChunk(call: NodeCall): void {
  const cursor = wholeAt(call, 2);
  if (Number.isNaN(cursor)) throw refusals.because('Second argument must be numeric');
  const chunk = call.args.bytes(3);
  const bloom = toWrite(call);
  if (!bloom.entry.exists && cursor === 1) {
    const outline = parseOutline(chunk);
    if (!outline) throw BAD_DATA;
    createFrom(bloom, outline);
  } else {
    const place = locate(existing(bloom), cursor - chunk.length);
    if (cursor <= 0 || cursor < chunk.length) throw BAD_DATA;
    if (!place) throw refusals.because('invalid offset - no link found');
    if (chunk.length > place.restBytes) throw refusals.because('invalid chunk - Too big for current filter');
    bloom.writeBits(place.index, place.offset, chunk);
  }
  call.reply.ok();
}

export const bloomHandlers: NodeHandlers<typeof BLOOM_COMMANDS> = {
  'bf.reserve': reserve,
  'bf.add': (call) => addItems(call, 2, USUAL_PLAN),
  'bf.madd': (call) => addMany(call, 2, USUAL_PLAN),
  'bf.insert': insert,
  'bf.exists': checkItems,

  'bf.mexists'(call) {
    call.reply.array(call.args.count - 2);
    checkItems(call);
  },

  'bf.card': (call) => call.reply.integer(toRead(call).itemCount),
  'bf.info': describe,
  'bf.scandump': scanDump,
  'bf.loadchunk': loadChunk,
};
