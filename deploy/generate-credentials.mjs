// Writes a random secret, password and token into a directory, and keeps any that are there already.
// Usage: node generate-credentials.mjs DIRECTORY
import { randomBytes } from 'node:crypto';
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const [directory] = process.argv.slice(2);

for (const name of ['secret', 'password', 'token']) {
  const path = join(directory, name);
  if (existsSync(path)) continue;
  // Renamed into place, so that a crash cannot leave half a credential for the next start to keep.
  writeFileSync(`${path}.new`, `${randomBytes(24).toString('hex')}\n`, { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
  console.log(`Generated ${path}`);
}
