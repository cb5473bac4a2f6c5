// A real master and a real replica go through a full sync and some writes, and one thing that is sent gets spoilt.
import assert from 'node:assert/strict';
import { bufferOf, Slice } from '../../protocol/bytes.ts';
import { FIRST_BINARY_KIND, type Link } from '../../runtime/link.ts';
import type { Dice } from '../engine/dice.ts';
import type { Lab } from '../harness/lab.ts';
import { damageInPlace, distort } from './damage.ts';
import { converse, lastDialled, MemoryWire, runImmediates } from './memory-wire.ts';
import { groupOf, recordOf, SETTINGS, ShardNode } from './shard.ts';
import type { Outcome, Target } from './target.ts';
import { emptyLog, stateOf, Writer } from './writer.ts';

type AnyLink = Link<unknown, unknown>;
type Spoiler = (dice: Dice, link: AnyLink) => void;

const spoilMessages: Spoiler = (dice, link) => {
  const send = link.send.bind(link);
  link.send = (message) => send(dice.oneIn(2) ? distort(dice, message) : message);
};

/** A frame that is cut to nothing is not damaged but missing, and TCP rules that out. */
const spoilFrames: Spoiler = (dice, link) => {
  const send = link.sendBinary.bind(link);
  link.sendBinary = (kind, payload) => {
    const spoilt = kind >= FIRST_BINARY_KIND && dice.oneIn(5) ? damageInPlace(dice, bufferOf(payload)) : undefined;
    send(kind, spoilt?.length ? Slice.of(spoilt) : payload);
  };
};

function replicate(dice: Dice, lab: Lab, spoil: Spoiler, sender: 'master' | 'replica'): Outcome {
  const [writer, copy] = [new Writer(dice), emptyLog()];
  const [master, replica] = [new ShardNode(lab, writer.log), new ShardNode(lab, copy)];
  const group = groupOf([master, replica].map(({ member }, place) => recordOf(member.self, 1 + place)));
  master.member.adopt(group, performance.now());
  writer.write(3);
  const storage = replica.follow(group);
  const [dialled, accepted] = [lastDialled(), new MemoryWire()];
  accepted.listener = master.replicaLinks.accept(accepted.asWire(), SETTINGS);
  spoil(dice, (sender === 'master' ? accepted : dialled).listener as AnyLink);

  for (let turn = 0; turn < 4; turn++) {
    converse(dialled, accepted);
    writer.write(2);
    master.member.mastership?.settle(performance.now());
    runImmediates();
  }
  converse(dialled, accepted);

  const isFollowing = replica.member.following?.streaming === true && !storage.isCopying;
  const state = stateOf(copy.keyspace);
  if (isFollowing) assert.equal(state, writer.states.at(-1), 'a replica that follows has other data than its master');
  else assert.ok(storage.isCopying || writer.states.includes(state), 'a replica has data that its master never had');
  if (isFollowing && sender === 'master') assert.ok(Number.isInteger(copy.endOffset), 'an offset is not a number');
  return isFollowing ? 'taken' : 'refused';
}

export const streamToReplica: Target = (dice, lab) => replicate(dice, lab, spoilFrames, 'master');
export const streamToMaster: Target = (dice, lab) => replicate(dice, lab, spoilFrames, 'replica');
export const messagesToReplica: Target = (dice, lab) => replicate(dice, lab, spoilMessages, 'master');
export const messagesToMaster: Target = (dice, lab) => replicate(dice, lab, spoilMessages, 'replica');
