// Filling, stopping and starting a standalone node, and reading why one would not start.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type Lab, type Program, until } from '../harness/lab.ts';
import { answering, type Server } from '../harness/servers.ts';
import { RawConnection } from './raw-connection.ts';

/** Starts a node that has ended, and forgets what its earlier runs said. */
export async function startAgain(lab: Lab, node: Server): Promise<void> {
  node.program.output = '';
  node.program.start();
  await answering(lab, node);
}

export async function restart(lab: Lab, node: Server, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
  expect(await node.program.end(signal)).toBe(signal === 'SIGTERM' ? 0 : signal);
  await startAgain(lab, node);
}

/** The one line of a program that exits with a failure. */
export async function refusalOf(program: Program): Promise<string> {
  await until('the program to refuse or start', () => !program.isRunning || program.output.includes('listening on'));
  expect(program.output).not.toContain('listening on');
  expect(await program.exited).toBe(1);
  expect(program.output).toMatch(/^error: .+\n$/);
  return program.output.slice('error: '.length, -1);
}

/** Paths, oldest first. */
export function filesOf({ dir }: Server, extension: 'log' | 'snapshot'): string[] {
  return readdirSync(dir)
    .filter((name) => name.endsWith(`.${extension}`))
    .sort()
    .map((name) => join(dir, name));
}

/** Enough kinds of write that each effect is logged: small and big values, deadlines, removals, moves and flushes. */
export async function writeVariedData(lab: Lab, node: Server, round: string): Promise<void> {
  const connection = await RawConnection.open(lab, node);
  const replies = await connection.pipeline([
    ...Array.from({ length: 500 }, (_, index) => ['SET', `${round}:${index}`, 'v'.repeat(index)]),
    ['SET', `\0\r\n\xff${round}`, '\xfe\0', 'EX', 3600],
    ['APPEND', 'big', round.repeat(30_000)],
    ['SETRANGE', 'sparse', 70_000, round],
    ['INCRBYFLOAT', 'sum', '0.1'],
    ['PEXPIRE', `${round}:1`, 3_600_000],
    ['DEL', `${round}:2`],
    ['RENAME', `${round}:3`, 'renamed'],
    ['MOVE', `${round}:4`, 5],
    ['MOVE', `${round}:5`, 6],
    ['SWAPDB', 5, 15],
    ['SELECT', 6],
    ['FLUSHDB'],
  ]);
  expect(replies.filter((reply) => reply.startsWith('-'))).toEqual([]);
}
