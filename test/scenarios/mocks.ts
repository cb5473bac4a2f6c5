// The tests' end of the preloads that give real processes false names and false clocks.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment, Lab } from '../harness/lab.ts';

const preload = (file: string): Environment => ({ NODE_OPTIONS: `--import=${new URL(file, import.meta.url)}` });

/** So that no process reads half of it. */
function replace(path: string, text: string): void {
  writeFileSync(`${path}.new`, text);
  renameSync(`${path}.new`, path);
}

export class MockResolver {
  /** For the processes that are to use it. */
  readonly environment: Environment;
  readonly #path: string;

  constructor(lab: Lab, addresses: Record<string, string>) {
    this.#path = join(lab.folder(), 'hosts.json');
    this.environment = { ...preload('mock-resolver.mjs'), MOCK_HOSTS: this.#path };
    this.answer(addresses);
  }

  /** The names that were looked up since the answers last changed. */
  get asked(): string[] {
    return readFileSync(`${this.#path}.asked`, 'utf8').split('\n').slice(0, -1);
  }

  /** From now on only these names resolve. */
  answer(addresses: Record<string, string>, delayMs = 0): void {
    replace(this.#path, JSON.stringify({ addresses, delayMs }));
    writeFileSync(`${this.#path}.asked`, '');
  }
}

export class MockClock {
  /** For the processes that are to use it. */
  readonly environment: Environment;
  readonly #path: string;

  constructor(lab: Lab) {
    this.#path = join(lab.folder(), 'shift');
    this.environment = { ...preload('mock-clock.mjs'), MOCK_CLOCK: this.#path };
    this.shiftTo(0);
  }

  shiftTo(aheadMs: number): void {
    replace(this.#path, `${aheadMs}`);
  }
}
