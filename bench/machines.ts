// Where each server runs: a port on loopback or, so that it can be cut off, a network namespace of its own.
import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { promisify } from 'node:util';
import type { Address } from '../protocol/address.ts';
import { type Environment, freePorts, HOST, type Lab, type Program } from '../test/harness/lab.ts';

const SUBNET = '10.213.0';
const CLIENT = `${SUBNET}.1`;
const PRIVATE = 'PICKET_BENCH_PRIVATE_NETWORK';

const FILTERS = {
  inward: { hook: 'prerouting', match: 'iifname wire ip saddr' },
  outward: { hook: 'postrouting', match: 'oifname wire ip daddr' },
};
export type Direction = keyof typeof FILTERS;

const ip = (words: string): unknown => execFileSync('ip', words.split(' '));

/** Runs this program again in a network with no way out, and ends with it. Needs root. */
export function movePrivate(): void {
  if (!process.env[PRIVATE]) {
    const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
    const env = { ...process.env, [PRIVATE]: 'yes' };
    process.exit(spawnSync('unshare', ['--net', '--mount', ...again], { env, stdio: 'inherit' }).status ?? 1);
  }
  // The namespaces' names then vanish with this process, whatever becomes of it.
  execFileSync('mount', ['--mkdir', '--types', 'tmpfs', 'names', '/run/netns']);
  for (const words of ['link set lo up', 'link add switch up type bridge', `address add ${CLIENT}/24 dev switch`])
    ip(words);
}

let namespaceCount = 0;

export class Machine implements Address {
  readonly host: string;
  /** The port after it is free too. */
  readonly port: number;
  readonly dir: string;
  readonly password = 'bench-password';
  program!: Program;
  readonly #lab: Lab;
  readonly #inside: string[] = [];

  private constructor(lab: Lab, port: number) {
    this.#lab = lab;
    this.port = port;
    this.dir = lab.folder();
    this.host = HOST;
    if (!process.env[PRIVATE]) return;
    const name = `machine${++namespaceCount}`;
    this.host = `${SUBNET}.${2 + (namespaceCount % 250)}`;
    this.#inside = ['ip', 'netns', 'exec', name];
    ip(`netns add ${name}`);
    ip(`link add ${name} up master switch type veth peer name wire netns ${name}`);
    for (const words of ['link set lo up', 'link set wire up', `address add ${this.host}/24 dev wire`])
      ip(`-n ${name} ${words}`);
    lab.defer(() => [`link delete ${name}`, `netns delete ${name}`, 'neighbour flush dev switch'].map(ip));
  }

  static async several(lab: Lab, count: number): Promise<Machine[]> {
    const first = await freePorts(2 * count);
    return Array.from({ length: count }, (_, index) => new Machine(lab, first + 2 * index));
  }

  run(command: (string | number)[], environment?: Environment): void {
    this.program = this.#lab.run([...this.#inside, ...command], environment);
  }

  /** Silently drops all that it exchanges with other machines. The benchmark's own clients still reach it. */
  cutOff(): Promise<unknown> {
    return this.drop(['inward', 'outward']);
  }

  /** Silently drops packets in these directions, to or from the given machines or else all others. */
  drop(directions: readonly Direction[], peers?: readonly Machine[]): Promise<unknown> {
    const hosts = peers ? `{ ${peers.map(({ host }) => host).join(', ')} }` : `!= ${CLIENT}`;
    const chains = directions.map((direction) => {
      const { hook, match } = FILTERS[direction];
      return `chain ${hook} { type filter hook ${hook} priority 0; ${match} ${hosts} drop; };`;
    });
    return this.#firewall(`table ip partition { ${chains.join(' ')} }`);
  }

  reconnect(): Promise<unknown> {
    return this.#firewall('delete table ip partition');
  }

  #firewall(rules: string): Promise<unknown> {
    if (this.#inside.length === 0) throw new Error('only a machine with a network of its own can be cut off');
    const [program, ...args] = this.#inside;
    return promisify(execFile)(program, [...args, 'nft', rules]);
  }
}
