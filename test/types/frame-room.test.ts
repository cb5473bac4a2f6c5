// Commands that log what they find, not what they were sent, in a transaction whose frame is nearly full.
import { expect, test, vi } from 'vitest';
import type { NodeCall } from '../../node/commands/call.ts';
import { listHandlers } from '../../node/commands/lists/lists.ts';
import { setHandlers } from '../../node/commands/sets/sets.ts';
import { Keyspace } from '../../node/engine/keyspace.ts';
import { sliceOfText } from '../../protocol/bytes.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { Reply } from '../../protocol/resp/reply.ts';

const handlers: Record<string, (call: NodeCall) => void> = { ...listHandlers, ...setHandlers };
const [a, b, c] = [...'abc'].map((letter) => letter.repeat(1000));

function run(keyspace: Keyspace, words: string[]): void {
  const [db] = keyspace.databases;
  const bytes = (index: number) => sliceOfText(words[index]);
  const args = { count: words.length, bytes, key: (index: number) => db.keyOf(bytes(index)) };
  handlers[words[0]]({ args, db, reply: new Reply(), node: { keyspace } } as unknown as NodeCall);
}

test.each([
  { command: 'spop key', filler: 'sadd', roomBytes: 900 },
  { command: 'spop key 2', filler: 'sadd', roomBytes: 1900 },
  { command: 'rpoplpush key other', filler: 'rpush', roomBytes: 900 },
])('$command changes nothing without room in the frame', ({ command, filler, roomBytes }) => {
  const keyspace = new Keyspace(false);
  const { journal } = keyspace;
  run(keyspace, [filler, 'key', a, b, c]);
  const { changeCount } = journal;
  const hasRoom = vi.spyOn(journal, 'hasRoom').mockImplementation((bytes) => bytes <= roomBytes);
  expect(() => run(keyspace, command.split(' '))).toThrow(refusals.changeTooBig.message);
  expect(journal.changeCount).toBe(changeCount);
  hasRoom.mockRestore();
  run(keyspace, command.split(' '));
  expect(journal.changeCount).toBeGreaterThan(changeCount);
});
