// A TCP forwarder that stands for a port mapping, a load balancer, or a path that can be cut.
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import type { Address } from '../../protocol/address.ts';
import { freePorts, HOST, type Lab } from '../harness/lab.ts';

export class Forwarder implements Address {
  readonly host: string;
  readonly port: number;
  /** Where new connections go. Those that are open stay where they are. */
  target: Address;
  readonly #sockets = new Set<Socket>();
  /** While it is cut, all that would have happened. */
  #heldBack: (() => unknown)[] | undefined;

  private constructor({ host, port }: Address, target: Address) {
    this.host = host;
    this.port = port;
    this.target = target;
  }

  static async start(lab: Lab, target: Address, place?: Address): Promise<Forwarder> {
    const forwarder = new Forwarder(place ?? { host: HOST, port: await freePorts() }, target);
    const server = createServer({ noDelay: true }, (client) => forwarder.#accept(client));
    lab.defer(() => {
      server.close();
      for (const socket of forwarder.#sockets) socket.destroy();
    });
    await once(server.listen(forwarder.port, forwarder.host), 'listening');
    return forwarder;
  }

  /** Nothing passes, not even a close. As with TCP across a partition, it all arrives late once that heals. */
  cut(): void {
    this.#heldBack ??= [];
  }

  heal(): void {
    const steps = this.#heldBack ?? [];
    this.#heldBack = undefined;
    for (const step of steps) step();
  }

  #accept(client: Socket): void {
    const server = connect({ host: this.target.host, port: this.target.port, noDelay: true });
    this.#pass(client, server);
    this.#pass(server, client);
  }

  #pass(from: Socket, to: Socket): void {
    const whenOpen = (step: () => unknown): unknown => (this.#heldBack ? this.#heldBack.push(step) : step());
    this.#sockets.add(from);
    from.on('error', () => {}).on('data', (bytes) => whenOpen(() => to.write(bytes)));
    from.on('close', () => {
      this.#sockets.delete(from);
      whenOpen(() => to.end());
    });
  }
}
