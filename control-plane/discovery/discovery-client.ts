// One RESP client of a sentinel, with its subscriptions.
import { sliceOfText } from '../../protocol/bytes.ts';
import type { CommandSet } from '../../protocol/commands/command-set.ts';
import { matchesGlob } from '../../protocol/glob.ts';
import { Arguments } from '../../protocol/resp/arguments.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import type { Reply } from '../../protocol/resp/reply.ts';
import type { RequestBatch } from '../../protocol/resp/request-batch.ts';
import type { SessionCall } from '../../runtime/resp/connection-commands.ts';
import type { Service } from '../../runtime/resp/service.ts';
import { type ClientDetails, Session } from '../../runtime/resp/session.ts';
import type { Wire } from '../../runtime/wire.ts';
import type { Operator } from '../operator.ts';
import type { Sentinel } from '../sentinel.ts';
import type { Announcement } from './announcer.ts';

/** A subscriber that has left this much unread is closed, so that it asks again instead of missing a failover. */
const MAX_UNREAD_BYTES = 1 << 20;
const WHILE_SUBSCRIBED = ['subscribe', 'psubscribe', 'unsubscribe', 'punsubscribe', 'ping', 'quit', 'reset', ''];

export interface DiscoveryContext {
  readonly sentinel: Sentinel;
  readonly operator: Operator;
  readonly port: number;
}

export interface DiscoveryCall extends SessionCall, DiscoveryContext {
  readonly session: DiscoveryClient;
}

export class DiscoveryClient extends Session {
  readonly channels = new Set<string>();
  readonly patterns = new Set<string>();
  readonly #commands: CommandSet<DiscoveryCall>;
  readonly #call: DiscoveryCall;
  #awaitsAnswer = false;

  constructor(service: Service, wire: Wire, commands: CommandSet<DiscoveryCall>, context: DiscoveryContext) {
    super(service, wire);
    this.#commands = commands;
    this.#call = { ...context, args: new Arguments(service.batch), reply: service.reply, session: this };
  }

  get subscriptionCount(): number {
    return this.channels.size + this.patterns.size;
  }

  override get isSubscribed(): boolean {
    return this.protocol === 2 && this.subscriptionCount > 0;
  }

  /** An answer that is still being worked out counts, so that a half-closed connection stays open for it. */
  override get heldBytes(): number {
    return Number(this.#awaitsAnswer);
  }

  override details(): ClientDetails {
    return { flags: this.subscriptionCount > 0 ? 'P' : 'N', sub: this.channels.size, psub: this.patterns.size };
  }

  override reset(): void {
    super.reset();
    this.channels.clear();
    this.patterns.clear();
  }

  announce(announcements: readonly Announcement[]): void {
    if (this.subscriptionCount === 0) return;
    this.#writeNow((reply) => {
      for (const [channel, message] of announcements) {
        if (this.channels.has(channel)) reply.push(['message', channel, message]);
        for (const pattern of this.patterns) {
          if (matchesGlob(sliceOfText(pattern), sliceOfText(channel)))
            reply.push(['pmessage', pattern, channel, message]);
        }
      }
    });
    if (this.wire.backlogBytes > MAX_UNREAD_BYTES) this.wire.destroy();
  }

  /** For a command whose answer takes a while. Later commands wait, so that replies keep their order. */
  answerLater(answer: Promise<(reply: Reply) => void>): void {
    this.#awaitsAnswer = true;
    void answer.then((write) => {
      this.#awaitsAnswer = false;
      this.#writeNow(write);
      this.resume();
    });
  }

  protected run(batch: RequestBatch): number {
    const call = this.#call;
    for (let index = 0; index < batch.count; index++) {
      if (this.mustYield || this.#awaitsAnswer) return index;
      call.args.select(index);
      const command = this.#commands.resolve(call.args);
      if (this.isSubscribed && !WHILE_SUBSCRIBED.includes(command.name)) {
        call.reply.error(refusals.whileSubscribed(command.name));
      } else {
        this.execute(command, call);
      }
    }
    return batch.count;
  }

  #writeNow(write: (reply: Reply) => void): void {
    const { reply } = this.service;
    reply.protocol = this.protocol;
    write(reply);
    this.deliver();
  }
}
