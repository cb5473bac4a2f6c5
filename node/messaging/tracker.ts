// One client that caches: what it asked for, and how invalidations reach it.
import { Slice, type Span, sliceOfText } from '../../protocol/bytes.ts';
import { Reply } from '../../protocol/resp/reply.ts';
import type { NodeFacts } from '../commands/call.ts';
import type { Client } from '../server/client.ts';
import { Outlet } from './outlet.ts';

export type TrackingMode = 'default' | 'optin' | 'optout' | 'bcast';

export interface TrackingOptions {
  readonly mode: TrackingMode;
  readonly redirect: Client | undefined;
  readonly noLoop: boolean;
}

const CHANNEL = sliceOfText('__redis__:invalidate');
/** Not the frontend's spare one, since a key may change while that is being written. */
const writer = new Reply();

export class Tracker {
  readonly client: Client;
  readonly options: TrackingOptions;
  /** CLIENT CACHING has made an exception of the next command or transaction. */
  isExcepting = false;
  isRedirectBroken = false;
  readonly #node: NodeFacts;
  readonly #own: Outlet;
  readonly #target: Outlet;

  constructor(client: Client, options: TrackingOptions, node: NodeFacts) {
    this.client = client;
    this.options = options;
    this.#node = node;
    this.#own = new Outlet(client, node);
    this.#target = options.redirect ? new Outlet(options.redirect, node) : this.#own;
  }

  get remembersReads(): boolean {
    const { mode } = this.options;
    return mode === 'default' || mode === (this.isExcepting ? 'optin' : 'optout');
  }

  /** No keys stand for all. A RESP2 connection can be told only as a subscriber that another one redirects to. */
  invalidate(keys: readonly Span[] | undefined): void {
    const { redirect } = this.options;
    if (redirect && (redirect.quitting || !redirect.wire.isOpen)) {
      this.#reportBroken(redirect);
      return;
    }
    const { protocol, isSubscriber } = this.#target.client;
    if (protocol === 2 && !(redirect && isSubscriber)) return;
    writer.protocol = protocol;
    writer.pushOf(protocol === 3 ? 2 : 3);
    writer.text(protocol === 3 ? 'invalidate' : 'message');
    if (protocol === 2) writer.bulk(CHANNEL);
    if (keys === undefined) writer.null();
    else writer.array(keys.length);
    for (const key of keys ?? []) writer.bulk(key);
    this.#send(this.#target);
  }

  #reportBroken({ id }: Client): void {
    this.isRedirectBroken = true;
    if (this.client.protocol === 2) return;
    writer.protocol = 3;
    writer.push(['tracking-redir-broken', id]);
    this.#send(this.#own);
  }

  /** It need not wait for the write to be safe: at worst the client reads again, and that read waits. */
  #send(outlet: Outlet): void {
    const { client } = outlet;
    if (client.isBlocked && client === this.#node.frontend.running) {
      // Its command is running again, and the reply, which is pushed too, must come first.
      const push = Slice.copyOf(writer.output);
      process.nextTick(() => outlet.send(push, 'nothing'));
    } else {
      outlet.send(writer.output, 'nothing');
    }
    writer.output.clear();
  }
}
