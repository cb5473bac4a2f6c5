// Installs the outside programs that system tests and benchmarks use, from Debian and conda-forge, and puts them on PATH.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

const CACHE = process.env.PICKET_TOOLS ?? join(homedir(), '.cache', 'picket-tools');

const FROM_DEBIAN = {
  chromium: 'chromium',
  ip: 'iproute2',
  nft: 'nftables',
  unshare: 'util-linux',
  taskset: 'util-linux',
};
/** Redis is the version whose replies Picket gives; Valkey is the fastest peer. */
const FROM_CONDA = {
  'redis-server': 'redis-server=7.2.11',
  'valkey-server': 'valkey-server=9.1.0',
  'docker-compose': 'docker-compose',
};

const isOnPath = (program: string): boolean => spawnSync('sh', ['-c', 'command -v "$0"', program]).status === 0;

function run(program: string, args: string[], purpose: string): void {
  if (!isOnPath(program)) throw new Error(`${program} is needed to install ${purpose}`);
  execFileSync(program, args, { stdio: ['ignore', 2, 2], env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } });
}

export function installTools(
  tools: readonly string[] = [...Object.keys(FROM_DEBIAN), ...Object.keys(FROM_CONDA)],
): void {
  const packages = Object.entries(FROM_DEBIAN).flatMap(([tool, name]) =>
    tools.includes(tool) && !isOnPath(tool) ? [name] : [],
  );
  if (packages.length > 0) {
    run('apt-get', ['update', '-qq'], packages.join(', '));
    run('apt-get', ['install', '-y', '-qq', '--no-install-recommends', ...packages], packages.join(', '));
  }
  for (const [tool, specification] of Object.entries(FROM_CONDA)) {
    if (!tools.includes(tool)) continue;
    const prefix = join(CACHE, specification.replace('=', '-'));
    const bin = join(prefix, 'bin');
    if (!existsSync(join(bin, tool)))
      run('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', specification], tool);
    // In this order, so that `redis-cli` is Redis's own and not Valkey's link of that name.
    process.env.PATH =
      tool === 'valkey-server' ? [process.env.PATH, bin].join(delimiter) : [bin, process.env.PATH].join(delimiter);
  }
}
