// Sets a damaged node's files aside, its identity with them. It then starts as a node with an emptied disk does: under
// a new id, which no in-sync set names, so no election can take its silence about a write for an answer.
// Every step is a rename, which needs no room.
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { type DamageError, syncPath } from '../../runtime/durable-file.ts';
import type { Logger } from '../../runtime/logger.ts';
import { ALLEGIANCE_FILE } from '../replication/allegiance.ts';
import { DataFiles } from './data-files.ts';
import { IDENTITY_FILE } from './identity.ts';

/** The identity's name while the data is being renamed, so that a start after a crash finishes the job. */
const UNFINISHED = `${IDENTITY_FILE}.damaged`;

export function quarantineSuffix(): string {
  return `.damaged-${new Date().toISOString().replace(/[-:.]/g, '')}`;
}

export function quarantine(dir: string, { finding }: DamageError, logger: Logger): void {
  logger.error(finding);
  renameSync(join(dir, IDENTITY_FILE), join(dir, UNFINISHED));
  syncPath(dir);
  finishQuarantine(dir, logger);
}

export function finishQuarantine(dir: string, logger: Logger): void {
  if (!existsSync(join(dir, UNFINISHED))) return;
  const suffix = quarantineSuffix();
  const files = new DataFiles(dir);
  const allegiance = join(dir, ALLEGIANCE_FILE);
  if (existsSync(allegiance)) renameSync(allegiance, `${allegiance}${suffix}`);
  files.setAside(suffix);
  files.close();
  renameSync(join(dir, UNFINISHED), join(dir, `${IDENTITY_FILE}${suffix}`));
  syncPath(dir);
  logger.error(`the files are kept as ${join(dir, `*${suffix}`)}; starting empty, to be refilled from the shard`);
}
