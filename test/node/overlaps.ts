// Every pair of commands that write snapshots, with Redis 7.2's answer to the second while the first runs.

import { until } from '../harness/lab.ts';
import type { RawConnection } from './raw-connection.ts';

const SAVING = '-ERR Background save already in progress';
const FLAGS = ['rdb_bgsave_in_progress', 'aof_rewrite_in_progress', 'aof_rewrite_scheduled'];

type Overlap = [first: string, second: string, reply: string, raised: string[], saves: number, rewrites: number];

export const OVERLAPS: Overlap[] = [
  ['BGSAVE', 'SAVE', SAVING, [FLAGS[0]], 1, 0],
  ['BGSAVE', 'BGSAVE', SAVING, [FLAGS[0]], 1, 0],
  ['BGSAVE SCHEDULE', 'BGSAVE SCHEDULE', SAVING, [FLAGS[0]], 1, 0],
  ['BGSAVE', 'BGSAVE NOW', '-ERR syntax error', [FLAGS[0]], 1, 0],
  ['BGSAVE', 'BGREWRITEAOF', '+Background append only file rewriting scheduled', [FLAGS[0], FLAGS[2]], 1, 1],
  ['BGREWRITEAOF', 'SAVE', '+OK', [FLAGS[1]], 1, 1],
  [
    'BGREWRITEAOF',
    'BGSAVE',
    "-ERR Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE SCHEDULE in order to schedule a BGSAVE whenever possible.",
    [FLAGS[1]],
    0,
    1,
  ],
  ['BGREWRITEAOF', 'BGSAVE SCHEDULE', '+Background saving scheduled', [FLAGS[1]], 1, 1],
  ['BGREWRITEAOF', 'BGREWRITEAOF', '-ERR Background append only file rewriting already in progress', [FLAGS[1]], 0, 1],
];

const fieldsOf = (reply: string): Record<string, string> =>
  Object.fromEntries(Array.from(reply.matchAll(/^(\w+):(.*)\r$/gm), ([, name, value]) => [name, value]));

export async function persistenceOf(connection: RawConnection): Promise<Record<string, string>> {
  return fieldsOf(await connection.call('INFO', 'persistence'));
}

/** The commands arrive together, so the first is still running for the second. Waits for the snapshots that are due. */
export async function observeOverlap(connection: RawConnection, expected: Overlap): Promise<Overlap> {
  const [first, second, , , saves, rewrites] = expected;
  const before = await persistenceOf(connection);
  const commands = [['INCR', 'count'], first.split(' '), second.split(' '), ['INFO', 'persistence']];
  const [, , reply, during] = await connection.pipeline(commands);
  const raisedIn = (fields: Record<string, string>): string[] => FLAGS.filter((flag) => fields[flag] === '1');
  const counts = await until('the snapshots', async () => {
    const after = await persistenceOf(connection);
    const [saved, rewritten] = ['rdb_saves', 'aof_rewrites'].map((name) => Number(after[name]) - Number(before[name]));
    return raisedIn(after).length === 0 && saved + rewritten >= saves + rewrites && ([saved, rewritten] as const);
  });
  return [first, second, reply.trimEnd(), raisedIn(fieldsOf(during)), ...counts];
}
