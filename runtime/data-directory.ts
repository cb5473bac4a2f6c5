// One process at a time owns a data directory. The kernel drops the lock however the process ends.
import { mkdirSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { StartupError } from './startup-error.ts';

const { tryLock }: { tryLock(descriptor: number): boolean } = createRequire(import.meta.url)('fs-native-extensions');

/** Creates the directory if need be, and holds it until the process ends. */
export function claimDataDirectory(path: string): void {
  let descriptor: number;
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    descriptor = openSync(join(path, 'lock'), 'a', 0o600);
  } catch (error) {
    throw new StartupError(`data directory ${path} cannot be used: ${(error as Error).message}`);
  }
  if (!tryLock(descriptor)) {
    throw new StartupError(`data directory ${path} is in use by another process; stop it or choose another --dir`);
  }
}
