// Builds the simulator: the product's own source, with the modules and globals that reach outside replaced.
import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const builtin = (name: string): string => join(ROOT, 'test/sim/builtins', `${name}.ts`);

const STAND_INS: Record<string, string> = {
  'node:fs': 'fs',
  'node:fs/promises': 'fs',
  'node:net': 'net',
  'node:worker_threads': 'worker-threads',
  'node:crypto': 'others',
  'node:dns/promises': 'others',
  'node:module': 'others',
  'node:os': 'others',
  'node:timers/promises': 'others',
  'node:v8': 'others',
  '../mesh/mesh.ts': 'mesh',
  './rest/server.ts': 'exposed',
  './node.ts': 'exposed',
  '../raft/raft.ts': 'exposed',
};
const GLOBALS = `import { setTimeout, clearTimeout, setInterval, clearInterval, setImmediate, queueMicrotask, performance,
  process, wallClock as simulatedNow, random as simulatedRandom } from ${JSON.stringify(builtin('globals'))};`;

const isProduct = (path: string): boolean => /^(protocol|runtime|node|control-plane)\//.test(relative(ROOT, path));

const substitution: Plugin = {
  name: 'substitution',
  setup(builder) {
    builder.onResolve({ filter: /./ }, ({ path, importer }) =>
      isProduct(importer) && path in STAND_INS ? { path: builtin(STAND_INS[path]) } : undefined,
    );
    builder.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (!isProduct(path)) return undefined;
      const source = readFileSync(path, 'utf8')
        .replaceAll('Date.now', 'simulatedNow')
        .replaceAll('new Date()', 'new Date(simulatedNow())')
        .replaceAll('Math.random', 'simulatedRandom');
      return { contents: GLOBALS.replace('\n', '') + source, loader: 'ts' };
    });
  },
};

export async function bundleSimulator(outfile: string): Promise<void> {
  await build({
    entryPoints: [join(ROOT, 'test/sim/worker.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    sourcemap: 'inline',
    sourcesContent: false,
    tsconfig: join(ROOT, 'tsconfig.json'),
    logLevel: 'error',
    logOverride: { 'import-is-undefined': 'error' },
    plugins: [substitution],
  });
}
