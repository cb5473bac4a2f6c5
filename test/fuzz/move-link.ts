// Two real masters move a slot while it is written to, and what one of them sends gets spoilt.
import assert from 'node:assert/strict';
import { specFrom } from '../../control-plane/actions/declaration.ts';
import { newShard } from '../../control-plane/topology/shard-steps.ts';
import { NO_REF } from '../../node/engine/arena.ts';
import { EffectWriter } from '../../node/engine/effects.ts';
import { Key } from '../../node/engine/key.ts';
import { NO_DEADLINE } from '../../node/engine/record.ts';
import type { Log } from '../../node/log/log.ts';
import { MoveFrame } from '../../node/moves/move-frames.ts';
import { Moves } from '../../node/moves/moves.ts';
import { Identity } from '../../node/persistence/identity.ts';
import { ReplicaLinks } from '../../node/replication/replica-links.ts';
import { ShardMember } from '../../node/replication/shard-member.ts';
import { bufferOf, Slice, sliceOfText, textOf } from '../../protocol/bytes.ts';
import { FRAME_HEADER_BYTES, frameOf } from '../../protocol/frame.ts';
import { complementOf, type Slots } from '../../protocol/slot-ranges.ts';
import { blankGroup, type Group } from '../../protocol/topology.ts';
import { FIRST_BINARY_KIND, type Link } from '../../runtime/link.ts';
import type { Dice } from '../engine/dice.ts';
import type { Lab } from '../harness/lab.ts';
import { damage, distort, noise } from './damage.ts';
import { SILENT } from './data-files.ts';
import { converse, lastDialled, MemoryWire, runImmediates } from './memory-wire.ts';
import { DEPLOYMENT, recordOf, SETTINGS } from './shard.ts';
import type { Outcome, Target } from './target.ts';
import { emptyLog, entriesOf, stateOf } from './writer.ts';

type AnyLink = Link<unknown, unknown>;
type Spoiler = (dice: Dice, source: AnyLink, target: AnyLink) => void;

const [MOVING, STAYING] = ['{moving}', '{staying}'];

function keyIn(tag: string, dice: Dice): Key {
  const { block, start, end } = sliceOfText(tag + dice.below(4));
  return Key.at(block, start, end, true);
}

function slottedLog(): Log {
  const log = emptyLog();
  log.keyspace.clear(true);
  return log;
}

function write(log: Log, tag: string, dice: Dice): void {
  const [db] = log.keyspace.databases;
  db.setString(keyIn(tag, dice), Slice.of(noise(dice, dice.below(20))), dice.oneIn(3) ? 4e12 : NO_DEADLINE);
  const [key, other] = [keyIn(tag, dice), keyIn(tag, dice)];
  if (dice.oneIn(3)) db.delete(key);
  else if (db.has(key) && textOf(key) !== textOf(other)) db.transfer(key, db, other, dice.oneIn(2));
  log.seal();
}

/** A line for each key, hidden or not. */
function linesOf({ keyspace }: Log): string[] {
  keyspace.showSlots(undefined);
  return stateOf(keyspace).split('\n').filter(Boolean);
}

function masterIn(lab: Lab, log: Log): { member: ShardMember; links: ReplicaLinks; moves: Moves } {
  const identity = Object.defineProperty(new Identity(lab.folder(), 'off'), 'deployment', { value: DEPLOYMENT });
  const ignore = (): void => {};
  const links = new ReplicaLinks(log, identity, undefined, SILENT, {
    guestArrived: (link, greeting) => moves.admit(link, greeting as Parameters<Moves['admit']>[1]),
    followRequested: ignore,
    acknowledged: ignore,
    gone: ignore,
  });
  const effects = Object.assign(links, { endEpoch: ignore });
  const member = new ShardMember(identity.member, log, effects, Number.NEGATIVE_INFINITY);
  const moves: Moves = new Moves({
    log,
    member,
    secret: undefined,
    deployment: () => DEPLOYMENT,
    changed: () => moves.update(),
    logged: () => log.seal(),
    isFull: () => false,
    offerLibrary: ignore,
    knowsSlotsDurably: () => true,
    reportNow: ignore,
    shownChanged: ignore,
  });
  log.moves = moves;
  return { member, links, moves };
}

function movingGroup(members: ShardMember[], slots: Slots): Group {
  const blank = blankGroup('main');
  const nodes = members.map(({ self }, place) => recordOf(self, 1 + place));
  const shards = [slots, complementOf(slots)].map((own, id) => newShard(blank, id, own, [nodes[id]]));
  const spec = specFrom({ kind: 'sharded', shards: 2, replicas: 0, minInSync: 1 }, undefined);
  const moves = [{ id: 'move', from: 0, to: 1, fromEpoch: shards[0].epoch, toEpoch: shards[1].epoch, slots }];
  return { ...blank, version: 1, spec, shards, nodes, moves };
}

/** Under good checksums other content may be valid too, so only where `isSpoilingSeen` must the copy be exact. */
function move(dice: Dice, lab: Lab, spoil: Spoiler, isSpoilingSeen = true): Outcome {
  const [from, to, replica] = [slottedLog(), slottedLog(), slottedLog()];
  to.replicas = { append: (frame) => replica.apply(frame) };
  const [source, target] = [masterIn(lab, from), masterIn(lab, to)];
  for (let count = 0; count < 4; count++) {
    write(from, MOVING, dice);
    write(to, STAYING, dice);
  }
  const own = linesOf(to);
  const { slot } = keyIn(MOVING, dice);
  const group = movingGroup([source.member, target.member], [[slot, slot]]);
  for (const { member, moves } of [source, target]) {
    member.adopt(group, performance.now());
    moves.update();
  }
  const [dialled, accepted] = [lastDialled(), new MemoryWire()];
  accepted.listener = target.links.accept(accepted.asWire(), SETTINGS);
  spoil(dice, dialled.listener as AnyLink, accepted.listener as AnyLink);

  // A slice of the snapshot that is short of time may do nothing, so the number of turns is open.
  for (let turn = 0; turn < 6 || from.keyspace.isSaving; turn++) {
    converse(dialled, accepted);
    if (source.moves.heldSlots.length === 0) write(from, MOVING, dice);
    target.moves.advance(to.endOffset);
    runImmediates();
  }

  const [lines, [db]] = [linesOf(to), to.keyspace.databases];
  const isMoving = (line: string): boolean => line.includes(MOVING);
  const others = lines.filter((line) => !isMoving(line));
  assert.deepEqual(others, own, 'a move has changed the keys of other slots');
  const copied = linesOf(replica);
  for (const { key } of entriesOf(replica.keyspace))
    assert.ok(
      db.store.records.find(db.keyOf(sliceOfText(key))) !== NO_REF,
      "a replica has a key that the target's purge would miss",
    );
  if (target.moves.reports[0]?.stage !== 'ready') return 'refused';
  assert.deepEqual(copied, lines, 'the target has other data than its log gives');
  if (isSpoilingSeen) assert.deepEqual(lines.filter(isMoving), linesOf(from), 'the target is ready with other data');
  return 'taken';
}

function spoilGreeting(dice: Dice, ...links: AnyLink[]): void {
  for (const link of links) {
    const send = link.send.bind(link);
    link.send = (message) => send(dice.oneIn(3) ? distort(dice, message) : message);
  }
}

function spoilFrames(dice: Dice, link: AnyLink): void {
  const send = link.sendBinary.bind(link);
  link.sendBinary = (kind, payload) => {
    if (kind < FIRST_BINARY_KIND || !dice.oneIn(4)) send(kind, payload);
    else if (dice.oneIn(3)) send(FIRST_BINARY_KIND + dice.below(7), payload);
    else send(kind, Slice.of(damage(dice, bufferOf(payload))));
  };
}

/** One effect that reaches beyond the slots of the move. */
function trespass(dice: Dice): Buffer {
  const effects = new EffectWriter();
  const [key, foreign] = [keyIn(MOVING, dice), keyIn(STAYING, dice)];
  dice.pick([
    () => effects.transfer(0, key, 0, foreign, dice.oneIn(2)),
    () => effects.transfer(0, key, 1, foreign, dice.oneIn(2)),
    () => effects.remove(0, foreign),
    () => effects.flush(0),
    () => effects.swap(0, 1),
  ])();
  let bytes = Buffer.alloc(0);
  effects.takeFrame((frame) => {
    bytes = Buffer.from(bufferOf(frame).subarray(FRAME_HEADER_BYTES));
  });
  return bytes;
}

function spoilEffects(dice: Dice, link: AnyLink): void {
  const send = link.sendBinary.bind(link);
  link.sendBinary = (kind, payload) => {
    if ((kind !== MoveFrame.snapshot && kind !== MoveFrame.changes) || dice.oneIn(2)) return send(kind, payload);
    const effects = bufferOf(payload).subarray(FRAME_HEADER_BYTES);
    send(kind, Slice.of(frameOf(dice.oneIn(2) ? damage(dice, effects) : Buffer.concat([effects, trespass(dice)]))));
  };
}

const spoilAnswers: Spoiler = (dice, _source, target) => spoilFrames(dice, target);

export const moveLink: Target = (dice, lab) => move(dice, lab, dice.pick([spoilGreeting, spoilFrames, spoilAnswers]));
export const moveEffects: Target = (dice, lab) => move(dice, lab, spoilEffects, false);
