// TCP as an application sees it: ordered, delayed by loss, held by a partition, and ended by a close or a reset.
import type { Machine, Process } from './machine.ts';
import type { Scheduler, Thread } from './scheduler.ts';

const RETRANSMIT_MS = 200;
const FIN = Symbol('fin');
const RESET = Symbol('reset');

/** Bytes, or whole messages for the sentinels' mesh. */
export type Payload = Buffer | string;

export interface Reader {
  data(payload: Payload): void;
  end(): void;
  reset(code: string): void;
  /** There is room to send again. */
  writable?(): void;
}

/** One end of a connection, as the kernel holds it. */
export class Endpoint {
  readonly process: Process;
  peer!: Endpoint;
  reader: Reader | undefined;
  thread: Thread;
  isClosed = false;
  /** Sent, and not yet read by the other end. */
  unreadBytes = 0;
  isAwaitingRoom = false;
  readonly #network: Network;
  readonly #bootCount: number;
  /** On their way to this end. */
  readonly #inbox: { at: number; payload: Payload | symbol }[] = [];
  #isReadDue = false;
  #heldSince: number | undefined;

  constructor(thread: Thread) {
    this.thread = thread;
    this.process = thread.process;
    this.#network = this.process.machine.network;
    this.#bootCount = this.process.machine.bootCount;
    this.process.endpoints.add(this);
  }

  send(payload: Payload): void {
    if (this.isClosed) return;
    this.unreadBytes += payload.length;
    this.#transmit(payload);
  }

  shutDown(): void {
    if (!this.isClosed) this.#transmit(FIN);
  }

  close(): void {
    if (this.isClosed) return;
    this.#forget();
    if (this.process.machine.isOn) this.#transmit(this.#inbox.length > 0 ? RESET : FIN);
  }

  /** As a firewall or a NAT would. The other end learns of it only when it sends. */
  break(): void {
    this.#inbox.length = 0;
    this.#receive(this.#network.scheduler.now, RESET);
  }

  /** Call after setting `reader`. */
  readSoon(at = this.#network.scheduler.now): void {
    if (this.#isReadDue || this.#inbox.length === 0) return;
    this.#isReadDue = true;
    const time = Math.max(at, this.#inbox[0].at);
    this.#network.scheduler.at(time, this.#read, this.isClosed ? undefined : this.thread);
  }

  #forget(): void {
    this.isClosed = true;
    this.#isReadDue = false;
    this.process.endpoints.delete(this);
  }

  #transmit(payload: Payload | symbol): void {
    const sentAt = Math.max(this.#network.scheduler.now, this.thread.time);
    this.peer.#receive(sentAt + this.#network.delay(), payload);
  }

  #receive(at: number, payload: Payload | symbol): void {
    this.#inbox.push({ at: Math.max(at, this.#inbox.at(-1)?.at ?? 0), payload });
    this.readSoon();
  }

  readonly #read = (): void => {
    const network = this.#network;
    const { now, chance } = network.scheduler;
    const { machine } = this.process;
    this.#isReadDue = false;
    if (this.#inbox.length === 0) return;
    if (this.isClosed && this.peer.isClosed) return;
    if (!network.passes(this.peer.process.machine, machine)) {
      // What a machine had not got through when its power failed is gone.
      if (this.peer.#bootCount !== this.peer.process.machine.bootCount) this.#inbox.length = 0;
      this.#heldSince ??= now;
      this.readSoon(now + Math.min(1600, Math.max(chance.between(1, RETRANSMIT_MS), now - this.#heldSince)));
      return;
    }
    this.#heldSince = undefined;
    if (this.isClosed) {
      const hadData = this.#inbox.splice(0).some(({ payload }) => typeof payload !== 'symbol');
      if (hadData) this.#transmit(RESET);
    } else if (this.reader) {
      if (this.#inbox[0].at <= now) this.#deliver(this.reader, now);
      this.readSoon();
    }
  };

  #deliver(reader: Reader, now: number): void {
    const payload = this.#take(now);
    if (payload === FIN) {
      reader.end();
    } else if (typeof payload === 'symbol') {
      this.#forget();
      reader.reset('ECONNRESET');
    } else {
      const { peer } = this;
      peer.unreadBytes -= payload.length;
      if (peer.isAwaitingRoom) this.#network.scheduler.at(now + 0.1, () => peer.reader?.writable?.(), peer.thread);
      peer.isAwaitingRoom = false;
      reader.data(payload);
    }
  }

  /** Bytes that have arrived run together, and a read may stop anywhere in them. */
  #take(now: number): Payload | symbol {
    const inbox = this.#inbox;
    const { chance } = this.#network.scheduler;
    let { payload } = inbox.shift() as (typeof inbox)[0];
    if (typeof payload !== 'object') return payload;
    while (inbox[0]?.at <= now && typeof inbox[0].payload === 'object' && payload.length < 32_768)
      payload = Buffer.concat([payload, inbox.shift()?.payload as Buffer]);
    if (payload.length < 2 || !chance.of(this.#network.splitRate)) return payload;
    const length = 1 + chance.below(payload.length - 1);
    inbox.unshift({ at: now + this.#network.delay(), payload: payload.subarray(length) });
    return payload.subarray(0, length);
  }
}

export class Network {
  readonly scheduler: Scheduler;
  readonly machines = new Map<string, Machine>();
  latencyMs = 0.2;
  /** The share of packets that are lost, and arrive only when sent again. */
  lossRate = 0;
  splitRate = 0;
  windowBytes = 65_536;
  /** Each says of a direction whether it is cut. */
  readonly cuts = new Set<(from: Machine, to: Machine) => boolean>();

  constructor(scheduler: Scheduler) {
    this.scheduler = scheduler;
  }

  delay(): number {
    const { chance } = this.scheduler;
    const roll = chance.fraction();
    if (roll < this.lossRate) return chance.between(0.1, 1.5) * RETRANSMIT_MS;
    return this.latencyMs * (roll > 0.95 ? chance.between(1, 20) : 0.5 + roll);
  }

  passes(from: Machine, to: Machine): boolean {
    if (!to.isOn) return false;
    if (from !== to) for (const isCut of this.cuts) if (isCut(from, to)) return false;
    return true;
  }

  /** The kernel accepts for a process that is frozen. `wanted` turns false when the caller gives up. */
  connect(
    thread: Thread,
    host: string,
    port: number,
    wanted: () => boolean,
    done: (outcome: Endpoint | undefined) => void,
  ): void {
    const { scheduler } = this;
    const from = thread.process.machine;
    const attempt = (): void => {
      const to = this.machines.get(host);
      if (!thread.process.isAlive || !wanted()) return;
      if (!to || !this.passes(from, to) || !this.passes(to, from)) {
        scheduler.at(scheduler.now + 1000, attempt);
        return;
      }
      const listener = to.listeners.get(port);
      const near = listener && new Endpoint(thread);
      if (near) {
        const far = new Endpoint(listener.process.main);
        [near.peer, far.peer] = [far, near];
        listener.process.soon(() => listener.accept(far));
      }
      scheduler.at(scheduler.now + this.delay(), () => (wanted() ? done(near) : near?.close()), thread);
    };
    scheduler.at(Math.max(scheduler.now, thread.time) + this.delay(), attempt);
  }
}
