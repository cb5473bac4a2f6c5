// Bare TCP for tests: one exchange of bytes, and proxies that record, stall or slow the traffic.
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import type { Address } from '../../protocol/address.ts';
import { freePorts, HOST, type Lab } from '../harness/lab.ts';

/** Resolves with all that the server said, once the server has closed the connection. */
export async function sayUntilClosed({ host, port }: Address, bytes: string | Buffer): Promise<string> {
  const socket = connect({ host, port }).setEncoding('latin1');
  socket.write(bytes);
  return (await socket.toArray()).join('');
}

export async function occupyPort(lab: Lab, port: number): Promise<void> {
  const server = createServer((socket) => socket.destroy()).listen(port, HOST);
  lab.defer(() => server.close());
  await once(server, 'listening');
}

export interface Relay extends Address {
  /** Both directions, as Latin-1. */
  recorded: string;
  /** The server's bytes are dropped once this many more have passed. */
  allowanceBytes: number;
  close(): void;
}

export interface Throttle extends Address {
  /** For the server's bytes, on each connection. What does not pass stays unread, so the server feels it. */
  bytesPerSecond: number;
}

export async function startThrottle(lab: Lab, targetPort: number): Promise<Throttle> {
  const TICKS_PER_SECOND = 100;
  const throttle = { host: HOST, port: await freePorts(), bytesPerSecond: Number.POSITIVE_INFINITY };
  const server = createServer((client) => {
    const target = connect(targetPort, HOST);
    let owedBytes = 0;
    const timer = setInterval(() => {
      owedBytes = Math.max(0, owedBytes - throttle.bytesPerSecond / TICKS_PER_SECOND);
      if (owedBytes === 0) target.resume();
    }, 1000 / TICKS_PER_SECOND);
    target.on('data', (bytes) => {
      client.write(bytes);
      owedBytes += bytes.length;
      if (owedBytes > throttle.bytesPerSecond / TICKS_PER_SECOND) target.pause();
    });
    const close = (): void => {
      clearInterval(timer);
      client.destroy();
      target.destroy();
    };
    for (const socket of [client, target]) socket.setNoDelay(true).on('error', close).on('close', close);
    client.pipe(target);
    lab.defer(close);
  });
  lab.defer(() => server.close());
  await once(server.listen(throttle.port, HOST), 'listening');
  return throttle;
}

export async function startRelay(lab: Lab, targetPort: number): Promise<Relay> {
  const sockets: Socket[] = [];
  const pass = (from: Socket, to: Socket, cost: number): void => {
    sockets.push(from.setNoDelay(true));
    from.on('error', () => {}).on('close', () => to.end());
    from.on('data', (bytes) => {
      relay.recorded += bytes.toString('latin1');
      if (cost === 0 || relay.allowanceBytes > 0) to.write(bytes);
      relay.allowanceBytes -= cost * bytes.length;
    });
  };
  const server = createServer((client) => {
    const target = connect(targetPort, HOST);
    pass(client, target, 0);
    pass(target, client, 1);
  });
  const relay: Relay = {
    host: HOST,
    port: await freePorts(),
    recorded: '',
    allowanceBytes: Number.POSITIVE_INFINITY,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
  lab.defer(relay.close);
  await once(server.listen(relay.port, HOST), 'listening');
  return relay;
}
