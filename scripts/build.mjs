// Compiles the source and the dashboard into dist/.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync } from 'node:fs';

const run = (program, ...args) => execFileSync(`node_modules/.bin/${program}`, args, { stdio: 'inherit' });

run('tsc');
chmodSync('dist/cli/main.js', 0o755);
if (existsSync('dashboard/vite.config.ts')) run('vite', 'build', 'dashboard', '--logLevel', 'warn');
