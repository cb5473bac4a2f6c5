// Connections that exist only in memory, so that links run whole conversations inside one call.
import { Block } from '../../protocol/bytes.ts';
import { Wire, type WireListener } from '../../runtime/wire.ts';

export class MemoryWire {
  listener: WireListener | undefined;
  isOpen = true;
  readonly backlogBytes = 0;
  readonly socket = { remoteAddress: '127.0.0.1', setTimeout: () => {} };
  readonly #written: Buffer[] = [];
  #hasClosed = false;

  /** A link tells a wire from an address by its class. */
  asWire(): Wire {
    return new Proxy(this, {
      getPrototypeOf: () => Wire.prototype,
      get: (wire, name) => {
        const member = Reflect.get(wire, name);
        return typeof member === 'function' ? member.bind(wire) : member;
      },
    }) as unknown as Wire;
  }

  write(bytes: Buffer, start: number, end: number): void {
    if (this.isOpen) this.#written.push(Buffer.from(bytes.subarray(start, end)));
  }

  finish(): void {
    this.isOpen = false;
  }

  destroy(): void {
    this.isOpen = false;
  }

  /** All that was written since the last call. */
  take(): Buffer {
    return Buffer.concat(this.#written.splice(0));
  }

  /** The block is longer than the bytes, and is overwritten afterwards, as the shared read buffer is. */
  receive(bytes: Buffer): void {
    const block = Block.allocate(bytes.length + 16);
    bytes.copy(block.bytes.fill(0xff));
    if (this.isOpen && bytes.length > 0) this.listener?.received(block, bytes.length);
    block.bytes.fill(0xff);
  }

  close(): void {
    if (this.#hasClosed) return;
    this.#hasClosed = true;
    this.isOpen = false;
    this.listener?.closed(undefined);
  }
}

/** Passes bytes both ways until neither end has more to say. */
export function converse(one: MemoryWire, other: MemoryWire): void {
  for (;;) {
    const [forth, back] = [one.take(), other.take()];
    if (forth.length + back.length === 0) break;
    other.receive(forth);
    one.receive(back);
  }
  if (!one.isOpen || !other.isOpen) for (const wire of [one, other]) wire.close();
}

const dialled: MemoryWire[] = [];

/** The wire of the link that the product dialled last. */
export const lastDialled = (): MemoryWire => dialled.at(-1) as MemoryWire;

const immediates: (() => void)[] = [];

/** Stands for one turn of the event loop. */
export function runImmediates(): void {
  for (const callback of immediates.splice(0)) callback();
}

/** While `work` runs, a dial gets a wire in memory and no timer is armed, so that nothing leaves or outlives a case. */
export function offline<Result>(work: () => Result): Result {
  const { dial } = Wire;
  const timers = { setTimeout, setInterval, setImmediate };
  const neverRings = (): NodeJS.Timeout => timers.setTimeout(() => {}, 0).close();
  const defer = (callback: () => void): unknown => immediates.push(callback);
  Object.assign(globalThis, { setTimeout: neverRings, setInterval: neverRings, setImmediate: defer });
  Wire.dial = (_address, listener) => {
    dialled.push(Object.assign(new MemoryWire(), { listener }));
    return lastDialled().asWire();
  };
  try {
    return work();
  } finally {
    dialled.length = immediates.length = 0;
    Wire.dial = dial;
    Object.assign(globalThis, timers);
  }
}
