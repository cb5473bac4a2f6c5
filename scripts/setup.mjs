// Brings a clone up to date before it runs: installs what the lock file says, and builds what has changed.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const npm = (...args) => execFileSync('npm', [...args, '--loglevel=error'], { stdio: 'inherit' });

const folders = [...JSON.parse(readFileSync('tsconfig.json', 'utf8')).include, 'dashboard'];
const sources = folders.flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)));
const builtAt = changedAt('dist/dashboard/index.html');

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  console.log('Installing and building Picket...');
  npm('ci', '--include=dev', '--ignore-scripts');
  npm('run', 'build');
} else if (['tsconfig.json', ...folders, ...sources].some((path) => changedAt(path) > builtAt)) {
  npm('run', 'build');
}
