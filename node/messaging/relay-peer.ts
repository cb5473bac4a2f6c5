// The messages on their way to one other node. It never makes a publisher wait: what does not fit is dropped.
import { formatAddress } from '../../protocol/address.ts';
import { ByteQueue } from '../../protocol/byte-queue.ts';
import type { Span } from '../../protocol/bytes.ts';
import type { RelayGreeting, ToFollower } from '../../protocol/link.ts';
import type { NodeRecord } from '../../protocol/topology.ts';
import { KeptLink } from '../../runtime/kept-link.ts';
import { FIRST_BINARY_KIND } from '../../runtime/link.ts';
import { EchoWatch } from './echo-watch.ts';

export const PARCELS_FRAME = FIRST_BINARY_KIND;
/** Checked before a message is added, so that one of any size can pass. */
export const MAX_UNSENT_BYTES = 32 << 20;
const PATIENCE_MS = 5000;

export interface Sender {
  readonly secret: string | undefined;
  greeting(): RelayGreeting;
  warn(text: string): void;
}

export class RelayPeer {
  node: NodeRecord;
  readonly #sender: Sender;
  readonly #unsent = new ByteQueue(64 * 1024);
  #kept: KeptLink<ToFollower, RelayGreeting> | undefined;
  readonly #patienceMs: number;
  #watch: EchoWatch | undefined;
  /** The run of the node that the link has reached; unset until it has. */
  #reached: string | undefined;
  /** How much of what is unsent is older than the latest dial. */
  #staleBytes = 0;
  #hasDropped = false;

  constructor(node: NodeRecord, sender: Sender, patienceMs = PATIENCE_MS) {
    this.node = node;
    this.#sender = sender;
    this.#patienceMs = patienceMs;
  }

  /** A link to an earlier run may look open, if its machine went without a word. */
  update(node: NodeRecord): void {
    const before = this.node;
    const hasRestarted = node.incarnation !== before.incarnation && node.incarnation !== this.#reached;
    this.node = node;
    if (!hasRestarted && formatAddress(node) === formatAddress(before)) return;
    this.stop();
    this.flush();
  }

  add({ block, start, end }: Span): void {
    const unsentBytes = this.#unsent.length + (this.#kept?.link.wire.backlogBytes ?? 0);
    if (unsentBytes < MAX_UNSENT_BYTES) this.#unsent.append(block, start, end);
    else this.#hasDropped = true;
  }

  flush(): void {
    if (this.#hasDropped)
      this.#sender.warn(`dropping messages for the node at ${formatAddress(this.node)}, which is 32 MB behind`);
    this.#hasDropped = false;
    if (this.#unsent.length === 0) return;
    this.#kept ??= this.#dial();
    if (this.#reached === undefined || !this.#kept.link.isOpen) return;
    this.#kept.link.sendBinary(PARCELS_FRAME, this.#unsent);
    this.#watch?.sent();
    this.#unsent.clear();
    this.#staleBytes = 0;
  }

  stop(): void {
    this.#watch?.stop();
    this.#kept?.stop();
    this.#kept = undefined;
    this.#reached = undefined;
  }

  #dial(): KeptLink<ToFollower, RelayGreeting> {
    const kept: KeptLink<ToFollower, RelayGreeting> = new KeptLink(this.node, this.#sender.secret, {
      message: (message: ToFollower) => {
        if (message.type !== 'introduction' || message.id !== this.node.id || this.#reached !== undefined) {
          kept.link.close('another process answers there', 'REFUSED');
          return;
        }
        this.#reached = message.incarnation;
        this.#watch = new EchoWatch(kept.link, this.#patienceMs);
        kept.link.send(this.#sender.greeting());
        this.flush();
      },
      binary: () => this.#watch?.answered(),
      closed: ({ code, reason }) => {
        this.#watch?.stop();
        this.#reached = undefined;
        if (code === 'REFUSED') this.#sender.warn(`cannot relay messages to ${formatAddress(this.node)}: ${reason}`);
        // A node that is not there has no subscribers, and those that it gets later should not hear old news.
        if (code === 'REFUSED' || code === 'ECONNREFUSED') this.#unsent.consume(this.#staleBytes);
        this.#staleBytes = this.#unsent.length;
      },
    });
    return kept;
  }
}
