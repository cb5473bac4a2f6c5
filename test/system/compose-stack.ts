// Runs the services of docker-compose.yml without a container engine: each is a local process with the file's own
// command and environment, in one private network namespace, with a temporary folder for each volume.
import { type ChildProcess, execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const IS_ROOT = process.getuid?.() === 0;

/** What the image puts on its PATH. */
const PROGRAMS: Record<string, string[]> = {
  node: [process.execPath],
  picket: [process.execPath, 'dist/cli/main.js'],
};

export interface Service {
  readonly command: string[];
  readonly environment?: Record<string, string>;
  readonly volumes?: { source: string; target: string; read_only?: boolean }[];
  readonly ports?: { host_ip?: string; published: string; target: number }[];
  readonly depends_on?: Record<string, { condition: string }>;
  readonly healthcheck?: { test: string[] };
  readonly network_mode?: string;
  readonly restart?: string;
}

export type Services = Record<string, Service>;

export function renderServices(): Services {
  const rendered = execFileSync('docker-compose', ['config', '--format', 'json'], { cwd: ROOT, encoding: 'utf8' });
  return JSON.parse(rendered).services;
}

interface Container {
  readonly child: ChildProcess;
  /** The exit code, or null after a signal. */
  readonly ended: Promise<number | null>;
}

export class ComposeStack {
  readonly #services: Services;
  readonly #directory = mkdtempSync(join(tmpdir(), 'picket-compose-'));
  readonly #containers = new Map<string, Container>();
  readonly #namespace: ChildProcess;
  #log = '';

  private constructor(services: Services, namespace: ChildProcess) {
    this.#services = services;
    this.#namespace = namespace;
  }

  static async create(services: Services): Promise<ComposeStack> {
    const flags = IS_ROOT ? ['--net'] : ['--net', '--map-root-user'];
    // `cat` holds the namespace until its input closes.
    const namespace = spawn('unshare', [...flags, 'sh', '-c', 'ip link set lo up && echo ready && exec cat'], {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    await new Promise((resolve, reject) => {
      namespace.stdout.once('data', resolve);
      namespace.once('error', reject);
      namespace.once('exit', () => reject(new Error('no network namespace: this test needs `unshare` and `ip`')));
    });
    return new ComposeStack(services, namespace);
  }

  /** Everything that the services have printed. */
  get log(): string {
    return this.#log;
  }

  /** Where a path in a service's container is on this machine. */
  localPath(name: string, path: string): string {
    const volume = this.#services[name].volumes?.find(({ target }) => `${path}/`.startsWith(`${target}/`));
    if (!volume) throw new Error(`${name} uses ${path}, which is on none of its volumes`);
    const folder = join(this.#directory, volume.source);
    mkdirSync(folder, { recursive: true });
    return join(folder, path.slice(volume.target.length));
  }

  /** Starts every service that is not running, in the order that `depends_on` asks for. */
  async up(): Promise<void> {
    const visited = new Set<string>();
    const visit = async (name: string): Promise<void> => {
      if (visited.has(name)) return;
      visited.add(name);
      for (const [needed, { condition }] of Object.entries(this.#services[name].depends_on ?? {})) {
        await visit(needed);
        if (condition === 'service_started') continue;
        if (condition !== 'service_completed_successfully') throw new Error(`${condition} is not emulated`);
        if ((await this.#containers.get(needed)?.ended) !== 0) throw new Error(`${needed} failed:\n${this.#log}`);
      }
      const child = this.#containers.get(name)?.child;
      if (!child || child.exitCode !== null || child.signalCode !== null) this.start(name);
    };
    for (const name of Object.keys(this.#services)) await visit(name);
  }

  start(name: string): void {
    const { words, env } = this.#localize(name, this.#services[name].command);
    const child = spawn('nsenter', words, { cwd: ROOT, env, stdio: ['ignore', 'pipe', 'pipe'] });
    for (const output of [child.stdout, child.stderr]) {
      output.on('data', (chunk: Buffer) => {
        this.#log += `${name}: ${chunk}`;
      });
    }
    this.#containers.set(name, { child, ended: once(child, 'close').then(([code]) => code) });
  }

  async kill(name: string, signal: NodeJS.Signals): Promise<number | null> {
    const container = this.#containers.get(name);
    if (!container) throw new Error(`${name} was never started`);
    container.child.kill(signal);
    return container.ended;
  }

  /** Like `docker compose exec`: resolves with the output, and rejects if the command fails. */
  async exec(name: string, command: readonly string[]): Promise<string> {
    const { words, env } = this.#localize(name, command);
    return (await promisify(execFile)('nsenter', words, { cwd: ROOT, env, timeout: 30_000 })).stdout;
  }

  async remove(): Promise<void> {
    await Promise.all([...this.#containers.keys()].map((name) => this.kill(name, 'SIGKILL')));
    this.#namespace.stdin?.end();
    rmSync(this.#directory, { recursive: true, force: true });
  }

  #localize(name: string, [program, ...rest]: readonly string[]): { words: string[]; env: NodeJS.ProcessEnv } {
    const localize = (word: string): string => (word.startsWith('/') ? this.localPath(name, word) : word);
    const variables = Object.entries(this.#services[name].environment ?? {});
    const enter = [
      `--target=${this.#namespace.pid}`,
      '--net',
      ...(IS_ROOT ? [] : ['--user', '--preserve-credentials']),
    ];
    return {
      words: [...enter, '--', ...(PROGRAMS[program] ?? [program]), ...rest.map(localize)],
      env: { PATH: process.env.PATH, ...Object.fromEntries(variables.map(([key, value]) => [key, localize(value)])) },
    };
  }
}
