// Tells a directory from a copy of it. No tool that copies files can set a change time, so `node.json` records that of
// an empty file, the witness. Each start and each clean stop makes a new one.
import { existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { syncPath } from '../../runtime/durable-file.ts';
import { newIdentifier } from '../../runtime/identifier.ts';

const EXTENSION = '.witness';

export interface Witness {
  readonly name: string;
  readonly changedAtMs: number;
}

/** Under a new name, so that the last one still stands if the node ends before this one is recorded. */
export function makeWitness(dir: string): Witness {
  const name = `${newIdentifier().slice(0, 8)}${EXTENSION}`;
  writeFileSync(join(dir, name), '', { mode: 0o600, flush: true });
  syncPath(dir);
  return { name, changedAtMs: statSync(join(dir, name)).ctimeMs };
}

export function isOriginal(dir: string, witness: Witness | null): boolean {
  if (typeof witness?.name !== 'string') return false;
  const path = join(dir, witness.name);
  return existsSync(path) && statSync(path).ctimeMs === witness.changedAtMs;
}

/** Catches a restore that passes over unchanged files, the witness among them, and gives the others their old times. */
export function isYoungerThanItsContent(path: string): boolean {
  const { birthtimeMs, mtimeMs } = statSync(path);
  return birthtimeMs > mtimeMs;
}

export function removeWitnesses(dir: string, kept?: string): void {
  for (const name of readdirSync(dir)) {
    if (name.endsWith(EXTENSION) && name !== kept) rmSync(join(dir, name), { force: true });
  }
}
