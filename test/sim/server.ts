// A node or a sentinel on a simulated machine, started by the same functions as the command line starts it.
import type { Operator } from '../../control-plane/operator.ts';
import type { Sentinel } from '../../control-plane/sentinel.ts';
import { startSentinel } from '../../control-plane/start-sentinel.ts';
import type { Node } from '../../node/node.ts';
import { startNode } from '../../node/start-node.ts';
import { optionsOf } from '../../protocol/options.ts';
import { DATA_DIRECTORY } from './builtins/fs.ts';
import { Disk } from './os/disk.ts';
import { type Machine, Process } from './os/machine.ts';
import type { World } from './world.ts';

export const PASSWORD = 'password';
const CREDENTIALS = { secret: 'secret', password: PASSWORD, token: 'token' };

export type Role = 'node' | 'sentinel';

const OPTIONS = { node: optionsOf('node'), sentinel: optionsOf('sentinel') };

function settingsOf(role: Role, flags: Record<string, string>) {
  return Object.fromEntries(
    OPTIONS[role].map(({ key, name, defaults, parse }) => {
      const text = flags[name] ?? defaults[role];
      return [key, text === null ? undefined : parse(text)];
    }),
  );
}

export class Server {
  readonly name: string;
  readonly role: Role;
  readonly machine: Machine;
  readonly disk: Disk;
  readonly flags: Record<string, string> = {};
  port: number;
  process: Process | undefined;
  /** As of its latest start. */
  id: string | undefined;
  readonly #world: World;
  #lastWords = '';
  #stop: Promise<() => Promise<void>> | undefined;

  constructor(world: World, name: string, role: Role, machine: Machine) {
    this.#world = world;
    this.name = name;
    this.role = role;
    this.machine = machine;
    this.disk = new Disk(world.chance);
    this.port = role === 'node' ? 6379 : 16_379;
  }

  get address(): string {
    return `${this.machine.host}:${this.port}`;
  }

  get isRunning(): boolean {
    return this.process?.isAlive === true;
  }

  get node(): Node | undefined {
    return this.isRunning ? (this.process?.exposed.node as Node) : undefined;
  }

  get sentinel(): Sentinel | undefined {
    return this.isRunning ? (this.process?.exposed.sentinel as Sentinel) : undefined;
  }

  start(): void {
    if (this.isRunning) return;
    const world = this.#world;
    const process = new Process(this.name, this.machine, this.disk);
    const place = { dir: DATA_DIRECTORY, bind: this.machine.host, port: `${this.port}` };
    const settings = settingsOf(this.role, { ...this.flags, ...place });
    this.process = process;
    this.#stop = undefined;
    this.#lastWords = '';
    process.stallRate = world.stallRate;
    process.ended = (error) => this.#ended(error);
    world.note(this.name, `starts at ${this.address}`);
    process.soon(() => {
      const start = this.role === 'node' ? startNode : startSentinel;
      this.#stop = start(settings, CREDENTIALS, this.#loggerFor(process));
      this.#stop.catch((error) => process.threw(error));
    });
  }

  /** As SIGTERM does. */
  terminate(): void {
    const { process } = this;
    process?.soon(() =>
      this.#stop
        ?.then((stop) => stop())
        .then(
          () => process.kill(),
          (error) => process.threw(error),
        ),
    );
  }

  /** As a REST call does. A refusal is an answer like any other. */
  request(what: string, call: (operator: Operator) => Promise<unknown>): void {
    const { process } = this;
    process?.soon(() => {
      if (!process.exposed.operator) return;
      this.#world.note(this.name, `is asked to ${what}`);
      call(process.exposed.operator as Operator).catch((error) => {
        if (error.problem) this.#world.note(this.name, `refuses to ${what}: ${error.message}`);
        else process.threw(error);
      });
    });
  }

  /** Only a bad disk excuses a process that ends by itself. It is started again, as a service manager would. */
  #ended(error: Error | undefined): void {
    const world = this.#world;
    // A member of a quorum that has been taken over ends, and is started again with an empty directory.
    const isSuperseded = world.isRecovering && /has taken over from this one|were rolled back/.test(this.#lastWords);
    if (isSuperseded) this.disk.restore(new Map());
    else if (!this.process?.hasMetDiskError)
      world.fail(`${this.name} ended by itself: ${error?.stack ?? this.#lastWords}`);
    world.note(this.name, `ends${error ? `: ${error.message}` : ''}`);
    const { process } = this;
    world.scheduler.at(world.now + 300, () => this.process === process && this.machine.isOn && this.start());
  }

  #loggerFor(process: Process) {
    const log = (...parts: unknown[]): void => {
      const text = `${parts.at(-1)}`;
      if (!process.isAlive) return;
      this.#world.note(this.name, text);
      // This network garbles nothing, so a stream that makes no sense was misread, or resumed from the wrong place.
      if (/damaged on its way|does not speak/.test(text)) this.#world.fail(`${this.name}: ${text}`);
    };
    const fatal = (text: string): void => {
      if (process.isAlive) this.#lastWords = text;
      log(text);
    };
    return { debug: () => {}, info: log, warn: log, error: log, fatal };
  }
}
