// Compiles the source and the dashboard into dist/.
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';

const run = (program, ...args) => execFileSync(`node_modules/.bin/${program}`, args, { stdio: 'inherit' });

rmSync('dist', { recursive: true, force: true });
run('tsc');
chmodSync('dist/cli/main.js', 0o755);
run('vite', 'build', 'dashboard', '--logLevel', 'warn');
