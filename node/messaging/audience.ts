// A node's own subscribers, and the delivery of messages to them.
import type { Span } from '../../protocol/bytes.ts';
import { matchesGlob } from '../../protocol/glob.ts';
import { Reply } from '../../protocol/resp/reply.ts';
import type { Shows } from './outlet.ts';
import { type Topic, Topics } from './topics.ts';

export type Kind = 'channels' | 'patterns' | 'shardChannels';

const [ARRAY, PUSH] = Buffer.from('*>');

/** Unlike the empty key, the empty channel is not matched by a star. */
export function matchesChannel(pattern: Span, channel: Span): boolean {
  return channel.start === channel.end ? pattern.start === pattern.end : matchesGlob(pattern, channel);
}

export class Audience implements Record<Kind, Topics> {
  readonly channels = new Topics();
  readonly patterns = new Topics();
  readonly shardChannels = new Topics();
  /** Its own, since an event may be published while any other is being written. */
  readonly #writer = new Reply();

  /** Like `deliverInShard`, returns the number of receivers. */
  deliver(channel: Span, message: Span, shows: Shows): number {
    let count = this.#send(this.channels.find(channel), 'message', channel, message, shows);
    if (this.patterns.all.size === 0) return count;
    for (const topic of this.patterns.all) {
      if (matchesChannel(topic.key, channel)) count += this.#send(topic, 'pmessage', channel, message, shows);
    }
    return count;
  }

  deliverInShard(channel: Span, message: Span): number {
    return this.#send(this.shardChannels.find(channel), 'smessage', channel, message, 'nothing');
  }

  /** Encodes the message once: the two protocols differ only in its first byte. */
  #send(topic: Topic | undefined, verb: string, channel: Span, message: Span, shows: Shows): number {
    if (topic === undefined) return 0;
    const writer = this.#writer;
    const { output } = writer;
    writer.array(verb === 'pmessage' ? 4 : 3);
    writer.text(verb);
    if (verb === 'pmessage') writer.bulk(topic.key);
    writer.bulk(channel);
    writer.bulk(message);
    for (const outlet of topic.parties) {
      output.block.bytes[0] = outlet.client.protocol === 3 ? PUSH : ARRAY;
      outlet.send(output, shows);
    }
    output.clear();
    return topic.parties.size;
  }
}
