// Machines with clocks of their own, and the processes on them.
import type { Disk } from './disk.ts';
import type { Endpoint, Network } from './network.ts';
import { type Event, running, type Scheduler, Thread } from './scheduler.ts';

/** Any two clocks stay within the 10% that leases allow for. */
const DRIFT = 0.047;
const CALL_MS = 0.002;
const EPOCH_MS = Date.UTC(2030, 0, 1);

export class Machine {
  readonly host: string;
  readonly network: Network;
  readonly rate: number;
  wallOffsetMs = EPOCH_MS;
  bootCount = 1;
  isOn = true;
  readonly processes = new Set<Process>();
  readonly disks = new Set<Disk>();
  readonly listeners = new Map<number, { process: Process; accept(endpoint: Endpoint): void }>();

  constructor(host: string, network: Network) {
    const { chance } = network.scheduler;
    this.host = host;
    this.network = network;
    this.rate = 1 + DRIFT * chance.pick([-1, 1, 0, chance.between(-1, 1)]);
    network.machines.set(host, this);
  }

  /** Closes nothing: peers hear only silence. */
  losePower(): void {
    this.isOn = false;
    this.bootCount++;
    for (const process of this.processes) process.kill();
    for (const disk of this.disks) disk.losePower();
  }
}

export class Process {
  readonly name: string;
  readonly machine: Machine;
  readonly disk: Disk;
  readonly scheduler: Scheduler;
  readonly main = new Thread(this);
  readonly threads = [this.main];
  readonly endpoints = new Set<Endpoint>();
  isAlive = true;
  isFrozen = false;
  hasMetDiskError = false;
  /** How likely it is to be held up at any one call to the system. */
  stallRate = 0;
  /** Called when it ends by itself, with the exception if there was one. */
  ended: (error: Error | undefined) => void = () => {};
  /** The product's own objects, for the invariants to look at. */
  readonly exposed: Record<string, unknown> = {};
  readonly #startedAt: number;
  #fuse: { callsLeft: number; strike(): void } | undefined;

  constructor(name: string, machine: Machine, disk: Disk) {
    this.name = name;
    this.machine = machine;
    this.disk = disk;
    this.scheduler = machine.network.scheduler;
    this.#startedAt = this.scheduler.now - 100;
    machine.isOn = true;
    machine.processes.add(this);
    machine.disks.add(disk);
  }

  clockAt(time: number): number {
    return (time - this.#startedAt) * this.machine.rate;
  }

  soon(run: () => void): Event {
    return this.scheduler.at(this.scheduler.now, run, this.main);
  }

  /** Reading the clock takes time too, and may be where the thread is held up. */
  spendTime(): number {
    const { chance } = this.scheduler;
    running.thread.time += chance.of(this.stallRate) ? chance.scale(1, 300) : CALL_MS;
    return running.thread.time;
  }

  /** Returns whether the call takes effect. A process that dies in an event runs on to its end, and affects nothing. */
  enterSystem(): boolean {
    this.spendTime();
    if (this.#fuse && this.isAlive && --this.#fuse.callsLeft === 0) this.#fuse.strike();
    return this.isAlive;
  }

  /** Strikes just before one of its next writes to a file or a socket. */
  strikeAfter(callCount: number, strike: () => void): void {
    this.#fuse = { callsLeft: callCount, strike };
  }

  defuse(): void {
    this.#fuse = undefined;
  }

  thaw(): void {
    this.isFrozen = false;
    for (const thread of this.threads) this.scheduler.wake(thread);
  }

  kill(): void {
    const { listeners, processes } = this.machine;
    this.isAlive = false;
    processes.delete(this);
    for (const [port, { process }] of listeners) if (process === this) listeners.delete(port);
    for (const endpoint of this.endpoints) endpoint.close();
  }

  threw(error: Error | undefined): void {
    if (!this.isAlive) return;
    this.kill();
    this.ended(error);
  }
}
