// Sends the same commands to Picket and to a peer, and compares the bytes that come back.
import { expect } from 'vitest';
import { freePorts, HOST, type Lab } from '../../harness/lab.ts';
import { answering, type Server } from '../../harness/servers.ts';
import { itemsOf, type RawConnection } from '../../node/raw-connection.ts';
import type { Dialect } from './dialect.ts';

export async function startPeer(lab: Lab, name = 'redis-server'): Promise<Server> {
  const [dir, port] = [lab.folder(), await freePorts()];
  const program = lab.run([name, '--bind', HOST, '--port', port, '--dir', dir, '--save', '']);
  const peer = { host: HOST, port, dir, program };
  await answering(lab, peer);
  return peer;
}

const abridged = (_: string, value: unknown): unknown => (typeof value === 'string' ? value.slice(0, 300) : value);

/** Returns the peer's replies. For a command that is alone in a transaction, that is the one inside EXEC's. */
export async function expectAgreement(
  connections: RawConnection[],
  commands: string[][],
  agree: Dialect['agree'] = () => false,
): Promise<string[]> {
  const [ours, theirs] = await Promise.all(
    connections.map(async (connection) => {
      const replies = await connection.pipeline(commands);
      for (const [at, reply] of replies.entries()) {
        if (reply !== '+QUEUED\r\n' || commands[at - 1][0] !== 'MULTI' || commands[at + 1]?.[0] !== 'EXEC') continue;
        if (replies[at + 1].startsWith('*1\r\n')) [replies[at], replies[at + 1]] = [itemsOf(replies[at + 1])[0], '*1'];
      }
      return replies;
    }),
  );
  const differences = commands.flatMap(([name, ...args], at) => {
    const [picket, peer] = [ours[at], theirs[at]];
    const isRight =
      picket === peer ||
      (picket[0] === peer[0] && peer[0] !== '-' && agree([name.toLowerCase(), ...args], picket, peer));
    return isRight ? [] : [JSON.stringify({ command: [name, ...args], picket, peer }, abridged)];
  });
  expect(differences.slice(0, 10)).toEqual([]);
  return theirs;
}
