// Bundles the source and the dashboard into dist/. A process starts in half the time from a few files,
// compared with the thousands that its libraries come in.
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { build } from 'rolldown';

rmSync('dist', { recursive: true, force: true });
await build({
  // The source finds the threads beside itself, the executable one folder up, and the dashboard two.
  input: {
    main: 'cli/main.ts',
    'parts/heartbeat-thread': 'node/replication/heartbeat-thread.ts',
    'parts/side-door-thread': 'runtime/side-door-thread.ts',
  },
  platform: 'node',
  transform: { target: 'node20' },
  output: { dir: 'dist/cli', chunkFileNames: 'parts/[name]-[hash].js' },
});
chmodSync('dist/cli/main.js', 0o755);
execFileSync('node_modules/.bin/vite', ['build', 'dashboard', '--logLevel', 'warn'], { stdio: 'inherit' });
