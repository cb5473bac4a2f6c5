// The way to a client for messages and invalidations. Their senders cannot be made to wait, so a client that falls
// behind is closed, whether its output is unread or still held.
import { formatAddress } from '../../protocol/address.ts';
import type { Span } from '../../protocol/bytes.ts';
import type { OutputLimit } from '../../protocol/options.ts';
import { OutputWatch } from '../../runtime/output-watch.ts';
import type { NodeFacts } from '../commands/call.ts';
import type { Client } from '../server/client.ts';

/** Whether a push tells of writes, and so must wait until they are safe. */
export type Shows = 'nothing' | 'log';

export class Outlet {
  readonly client: Client;
  readonly #node: NodeFacts;
  #limit: OutputLimit | undefined;
  #watch: OutputWatch | undefined;

  constructor(client: Client, node: NodeFacts) {
    this.client = client;
    this.#node = node;
  }

  send(push: Span, shows: Shows): void {
    const { client } = this;
    if (!client.quitting && this.#currentWatch().admits(push.end - push.start)) client.push(push, shows);
  }

  #currentWatch(): OutputWatch {
    const limit = this.#node.settings.clientOutputBufferLimit.pubsub;
    if (this.#watch !== undefined && limit === this.#limit) return this.#watch;
    const { client } = this;
    this.#watch?.stop();
    this.#limit = limit;
    this.#watch = new OutputWatch(
      limit,
      () => client.heldBytes + client.wire.backlogBytes,
      (how) => this.#close(how),
    );
    return this.#watch;
  }

  #close(how: string): void {
    const { client } = this;
    if (!client.wire.isOpen) return;
    const { remoteAddress: host = '', remotePort: port = 0 } = client.wire.socket;
    const text = `closed a client with ${how} (client-output-buffer-limit pubsub)`;
    this.#node.logger.warn({ client: formatAddress({ host, port }) }, text);
    client.service.outputOverflowCount++;
    client.quitting = true;
    client.wire.destroy();
  }
}
