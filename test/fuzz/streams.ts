// Parsers of byte streams. What precedes the damage must come out whole, and how reads split the bytes must not matter.
import assert from 'node:assert/strict';
import { encodePacket, type Packet, PacketReader } from '../../control-plane/mesh/packets.ts';
import { bufferOf, Slice, textOf } from '../../protocol/bytes.ts';
import { Arguments } from '../../protocol/resp/arguments.ts';
import { MAX_BATCH_COMMANDS, ParseProgress, RequestBatch } from '../../protocol/resp/request-batch.ts';
import { FIRST_BINARY_KIND, Link, type LinkListener } from '../../runtime/link.ts';
import type { Dice } from '../engine/dice.ts';
import { damage, distort, inPieces, intactCount, noise, several } from './damage.ts';
import { converse, lastDialled, MemoryWire } from './memory-wire.ts';
import type { Target } from './target.ts';

const LIMITS = { commands: MAX_BATCH_COMMANDS, arguments: 1000, bulkBytes: 1000, verdict: 'invalid' };
const NOWHERE = { host: '127.0.0.1', port: 1 };

function parseRequests(pieces: Buffer[]): { commands: string[][]; error?: string } {
  const [batch, progress] = [new RequestBatch(), new ParseProgress()];
  const args = new Arguments(batch);
  const commands: string[][] = [];
  let unparsed = Buffer.alloc(0);
  for (const piece of pieces) {
    unparsed = Buffer.concat([unparsed, piece]);
    do {
      const { block, start, end } = Slice.of(unparsed);
      batch.parse(block, start, end, LIMITS, progress);
      for (let index = 0; index < batch.count; index++) {
        args.select(index);
        commands.push(Array.from({ length: args.count }, (_, at) => textOf(args.bytes(at))));
      }
      if (batch.error !== undefined) return { commands, error: batch.error };
      unparsed = unparsed.subarray(batch.inputOffset[batch.count] - start);
    } while (batch.count > 0);
  }
  return { commands };
}

export const resp: Target = (dice) => {
  const word = (): string => noise(dice, dice.below(dice.pick([4, 12, 200]))).toString('latin1');
  const commands = several(dice, 8, () => several(dice, 5, word));
  const requests = commands.map((words) => {
    const quoted = words.map((text) => `"${Buffer.from(text, 'latin1').toString('hex').replace(/../g, '\\x$&')}"`);
    const bulks = words.map((text) => `$${text.length}\r\n${text}\r\n`);
    return Buffer.from(dice.oneIn(5) ? `${quoted.join(' ')}\r\n` : `*${words.length}\r\n${bulks.join('')}`, 'latin1');
  });
  const input = damage(dice, Buffer.concat(requests));
  const parsed = parseRequests([input]);
  const intact = intactCount(requests, input);
  assert.deepEqual(parsed.commands.slice(0, intact), commands.slice(0, intact));
  assert.deepEqual(parseRequests(inPieces(dice, input)), parsed);
  return parsed.error === undefined ? 'taken' : 'refused';
};

export const meshPackets: Target = (dice) => {
  const packets = several(dice, 6, (): Packet => {
    return dice.oneIn(3)
      ? { type: 'ping' }
      : { type: 'message', body: noise(dice, dice.below(200)).toString('latin1') };
  });
  const parts = packets.map(encodePacket);
  const odd = encodePacket(distort(dice, packets[0]));
  const input = dice.oneIn(4) ? Buffer.concat([...parts, odd]) : damage(dice, Buffer.concat(parts));
  const intact = intactCount(parts, input);
  const intactBytes = Buffer.concat(parts.slice(0, intact)).length;
  const reader = new PacketReader();
  const read = (bytes: Buffer): Packet[] => inPieces(dice, bytes).flatMap((piece) => reader.read(piece));
  assert.deepEqual(read(input.subarray(0, intactBytes)), packets.slice(0, intact));
  let rest: Packet[];
  try {
    rest = read(input.subarray(intactBytes));
  } catch (error) {
    // The mesh closes the link with the message.
    if (error instanceof SyntaxError || /^a packet /.test((error as Error).message)) return 'refused';
    throw error;
  }
  for (const { type } of rest) assert.equal(typeof type, 'string');
  return 'taken';
};

/** Two real links that have yet to shake hands, and what each has passed on. */
function linkPair(dice: Dice, dialersSecret: string, takesBinary: boolean) {
  const endOf = (make: (listener: LinkListener<unknown>) => [Link<unknown, unknown>, MemoryWire]) => {
    const heard: unknown[] = [];
    const [link, wire] = make({
      message: (message) => heard.push(message),
      binary: takesBinary ? (kind, payload) => heard.push([kind, bufferOf(payload).toString('hex')]) : undefined,
      closed: () => {},
    });
    wire.listener = link;
    return { link, wire, heard };
  };
  const accepted = new MemoryWire();
  const dialer = endOf((listener) => [new Link(NOWHERE, dialersSecret, listener), lastDialled()]);
  const acceptor = endOf((listener) => [new Link(accepted.asWire(), 'secret', listener), accepted]);
  const [sender, receiver] = dice.oneIn(2) ? [dialer, acceptor] : [acceptor, dialer];
  return { dialer, acceptor, sender, receiver };
}

export const linkFrames: Target = (dice) => {
  const { sender, receiver } = linkPair(dice, 'secret', true);
  converse(sender.wire, receiver.wire);
  const sent: unknown[] = [];
  const frames = several(dice, 6, () => {
    const [kind, bytes] = [FIRST_BINARY_KIND + dice.below(8), noise(dice, dice.below(dice.pick([8, 300])))];
    const isMessage = dice.oneIn(2);
    sent.push(isMessage ? { text: bytes.toString('latin1') } : [kind, bytes.toString('hex')]);
    if (isMessage) sender.link.send(sent.at(-1));
    else sender.link.sendBinary(kind, Slice.of(bytes));
    return sender.wire.take();
  });
  const input = damage(dice, Buffer.concat(frames));
  for (const piece of inPieces(dice, input)) receiver.wire.receive(piece);
  const intact = intactCount(frames, input);
  assert.deepEqual(receiver.heard.slice(0, intact), sent.slice(0, intact));
  converse(sender.wire, receiver.wire);
  return receiver.link.isOpen ? 'taken' : 'refused';
};
// A peer that has proved itself gets room for a whole frame at once, up to the link's limit.
linkFrames.allowedBytes = 2 ** 31;

/** However the handshake is spoilt, a side that lacks the secret is never let in and never heard. */
export const linkHandshake: Target = (dice) => {
  const knowsSecret = dice.oneIn(2);
  const { dialer, acceptor } = linkPair(dice, knowsSecret ? 'secret' : 'another', !knowsSecret);
  const spoiltStep = dice.below(5);
  for (let step = 0; step < 4; step++) {
    const [from, to] = step % 2 === 0 ? [dialer, acceptor] : [acceptor, dialer];
    if (step === spoiltStep && dice.oneIn(3)) from.link.sendBinary(dice.below(4), Slice.of(Buffer.from('{}')));
    const bytes = from.wire.take();
    to.wire.receive(step === spoiltStep ? damage(dice, bytes) : bytes);
  }
  for (const { link } of [dialer, acceptor]) {
    if (knowsSecret) link.send('data');
    else link.sendBinary(dice.pick([FIRST_BINARY_KIND - 1, FIRST_BINARY_KIND]), Slice.of(Buffer.from('{}')));
  }
  const isOpen = dialer.link.isOpen || acceptor.link.isOpen;
  converse(dialer.wire, acceptor.wire);
  if (!knowsSecret) assert.deepEqual([isOpen, dialer.heard, acceptor.heard], [false, [], []]);
  else if (spoiltStep === 4) assert.deepEqual([dialer.heard.length, acceptor.heard.length], [1, 1]);
  return isOpen ? 'taken' : 'refused';
};
