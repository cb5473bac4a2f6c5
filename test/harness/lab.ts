// Real processes, free ports and scratch folders, all of which end with the lab. The benchmarks use it too.
import { type ChildProcess, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { MESH_PORT_OFFSET } from '../../protocol/address.ts';

export { sleep };
export const HOST = '127.0.0.1';
export const PICKET = [process.execPath, fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))];

/** Below the ephemeral range even with a sentinel's second port, so no outgoing connection can take one. */
const PORT_COUNT = 4000;
/** Two test files may run at once, each in a worker with its own ports. */
const FIRST_PORT = 13_000 + PORT_COUNT * (Number(process.env.VITEST_POOL_ID ?? 0) % 2);
let nextPort = randomInt(PORT_COUNT);

type Falsy = false | 0 | '' | null | undefined;

/** Polls until `check` gives something truthy, and returns that. A check that throws has not come true yet. */
export async function until<Result>(
  what: string,
  check: () => Result | Falsy | Promise<Result | Falsy>,
  limitMs = 30_000,
): Promise<Result> {
  let cause: unknown;
  for (const deadline = performance.now() + limitMs; performance.now() < deadline; await sleep(10)) {
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`waited in vain for ${what}${cause ? ` (${cause})` : ''}`);
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, HOST);
  const listening = await once(server, 'listening').catch(() => undefined);
  if (listening) await once(server.close(), 'close');
  return listening !== undefined;
}

/** The first of `count` consecutive free ports, each of which a sentinel could use. */
export async function freePorts(count = 1): Promise<number> {
  for (;;) {
    if (nextPort + count > PORT_COUNT) nextPort = 0;
    const ports = Array.from({ length: count }, () => FIRST_PORT + nextPort++);
    const free = await Promise.all(ports.flatMap((port) => [isFree(port), isFree(port + MESH_PORT_OFFSET)]));
    if (!free.includes(false)) return ports[0];
  }
}

export type Environment = Record<string, string>;

/** A program that can be struck and started again. */
export class Program {
  /** What it wrote to either stream, in all its runs. */
  output = '';
  command: string[];
  environment: Environment;
  exited!: Promise<number | NodeJS.Signals>;
  #child!: ChildProcess;

  constructor(command: (string | number)[], environment: Environment) {
    this.command = command.map(String);
    this.environment = environment;
    this.start();
  }

  get pid(): number {
    return this.#child.pid as number;
  }

  get isRunning(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  start(): void {
    const [program, ...args] = this.command;
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('PICKET_'));
    const env = { ...Object.fromEntries(inherited), ...this.environment };
    this.#child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream?.setEncoding('utf8').on('data', (text) => {
        this.output += text;
      });
    }
    this.exited = once(this.#child, 'close').then(([code, signal]) => signal ?? code);
  }

  signal(name: NodeJS.Signals): void {
    this.#child.kill(name);
  }

  /** Resolves with how it ended. */
  end(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | NodeJS.Signals> {
    this.signal(signal);
    return this.exited;
  }

  says(pattern: RegExp): Promise<RegExpExecArray> {
    return until(`the output ${pattern}`, () => pattern.exec(this.output));
  }
}

export class Lab {
  readonly programs: Program[] = [];
  readonly #root = mkdtempSync(join(tmpdir(), 'picket-'));
  readonly #cleanUps: (() => unknown)[] = [];
  #folderCount = 0;

  folder(): string {
    const path = join(this.#root, `${++this.#folderCount}`);
    mkdirSync(path);
    return path;
  }

  run(command: (string | number)[], environment: Environment = {}): Program {
    const program = new Program(command, environment);
    this.programs.push(program);
    return program;
  }

  /** Clean-ups run last first, before the programs are ended. */
  defer(cleanUp: () => unknown): void {
    this.#cleanUps.unshift(cleanUp);
  }

  async close(): Promise<void> {
    // One may add another.
    while (this.#cleanUps.length > 0) await this.#cleanUps.shift()?.();
    await Promise.all(this.programs.map((program) => program.end()));
    rmSync(this.#root, { recursive: true, force: true, maxRetries: 10 });
  }
}
