// One process of `picket up`, started again whenever it dies, with its log passed on.
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import type { Role } from './layout.ts';

const EXECUTABLE = fileURLToPath(new URL('../main.js', import.meta.url));
const FIRST_DELAY_MS = 200;
const LONGEST_DELAY_MS = 5000;
/** A run this long was no crash loop, so the delay starts again from its shortest. */
const STEADY_MS = 3000;
const STOP_MS = 30_000;

export interface ChildListener {
  logged(line: string): void;
  /** What it wrote to its standard error, where it says why it cannot run. */
  complained(line: string): void;
  exited(cause: NodeJS.Signals | number): void;
}

export class Child {
  readonly role: Role;
  readonly #listener: ChildListener;
  #process: ChildProcess | undefined;
  #timer: NodeJS.Timeout | undefined;
  #delayMs = FIRST_DELAY_MS;
  #stopped = false;

  constructor(role: Role, listener: ChildListener) {
    this.role = role;
    this.#listener = listener;
    this.#start();
  }

  get pid(): number | undefined {
    return this.#process?.pid;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    const child = this.#process;
    if (!child) return;
    const timer = setTimeout(() => child.kill('SIGKILL'), STOP_MS);
    child.kill('SIGTERM');
    // A frozen process acts on the request only once it runs again.
    child.kill('SIGCONT');
    await once(child, 'close');
    clearTimeout(timer);
  }

  #start(): void {
    const startedAt = performance.now();
    // In a process group of its own, so that Ctrl-C reaches only the parent, which stops the children in order.
    const child = fork(EXECUTABLE, this.role.args, { detached: true, stdio: ['ignore', 'pipe', 'pipe', 'ipc'] });
    this.#process = child;
    createInterface(child.stdout as Readable).on('line', this.#listener.logged);
    createInterface(child.stderr as Readable).on('line', this.#listener.complained);
    child.on('error', ({ message }) => this.#listener.complained(message));
    child.on('close', (code, signal) => {
      this.#process = undefined;
      if (this.#stopped) return;
      if (performance.now() - startedAt > STEADY_MS) this.#delayMs = FIRST_DELAY_MS;
      this.#timer = setTimeout(() => this.#start(), this.#delayMs);
      this.#delayMs = Math.min(2 * this.#delayMs, LONGEST_DELAY_MS);
      this.#listener.exited(signal ?? code ?? 0);
    });
  }
}
