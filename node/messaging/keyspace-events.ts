// Publishes keyspace notifications. None goes out before its write is safe, so no failover can take back what a
// subscriber has heard. Replicas run no commands, so the master passes its events on to them.
import { ByteQueue } from '../../protocol/byte-queue.ts';
import { type Slice, type Span, sliceOfText } from '../../protocol/bytes.ts';
import type { Key } from '../engine/key.ts';
import { DATABASE_COUNT } from '../engine/keyspace.ts';
import { Notice, type NoticeListener } from '../engine/notices.ts';
import type { Frontend } from '../server/frontend.ts';
import type { Audience } from './audience.ts';
import { EventForwarder } from './event-forwarder.ts';

const CLASSES: Readonly<Record<string, number>> = {
  g: Notice.generic,
  $: Notice.string,
  l: Notice.list,
  s: Notice.set,
  h: Notice.hash,
  z: Notice.sortedSet,
  x: Notice.expired,
  e: Notice.evicted,
  t: Notice.stream,
  d: Notice.module,
  m: Notice.keyMiss,
  n: Notice.newKey,
};
const ALL = 'g$lshzxetd';

const prefixesOf = (family: string): Slice[] =>
  Array.from({ length: DATABASE_COUNT }, (_, database) => sliceOfText(`__${family}@${database}__:`));
const KEYSPACE_PREFIXES = prefixesOf('keyspace');
const KEYEVENT_PREFIXES = prefixesOf('keyevent');

export class KeyspaceEvents implements NoticeListener {
  wantedClasses = 0;
  readonly #frontend: Frontend;
  readonly #audience: Audience;
  readonly #forwarder: EventForwarder;
  readonly #channel = new ByteQueue(128 * 1024);
  readonly #names = new Map<string, Slice>();
  #isByKey = false;
  #isByEvent = false;

  constructor(frontend: Frontend, audience: Audience) {
    this.#frontend = frontend;
    this.#audience = audience;
    this.#forwarder = new EventForwarder(frontend);
    frontend.keyspace.noticeListener = this;
    this.settingsChanged();
  }

  settingsChanged(): void {
    const letters = this.#frontend.node.settings.notifyKeyspaceEvents.replaceAll('A', () => ALL);
    const classes = Array.from(letters).reduce((sum, letter) => sum | (CLASSES[letter] ?? 0), 0);
    this.#isByKey = letters.includes('K');
    this.#isByEvent = letters.includes('E');
    this.wantedClasses = this.#isByKey || this.#isByEvent ? classes : 0;
  }

  notice(event: string, database: number, key: Key): void {
    const { channels, patterns } = this.#audience;
    // A miss is no change, and belongs to the node that was asked.
    const isForwarded = this.#frontend.node.supervision?.relay.hasShardPeers === true && event !== 'keymiss';
    if (!isForwarded && channels.all.size + patterns.all.size === 0) return;
    const name = this.#nameOf(event);
    if (this.#isByKey) this.#publish(KEYSPACE_PREFIXES[database], key, name, isForwarded);
    if (this.#isByEvent) this.#publish(KEYEVENT_PREFIXES[database], name, key, isForwarded);
  }

  #nameOf(event: string): Slice {
    const known = this.#names.get(event);
    if (known !== undefined) return known;
    const name = sliceOfText(event);
    this.#names.set(event, name);
    return name;
  }

  #publish(prefix: Span, topic: Span, message: Span, isForwarded: boolean): void {
    const channel = this.#channel;
    channel.append(prefix.block, prefix.start, prefix.end);
    channel.append(topic.block, topic.start, topic.end);
    this.#audience.deliver(channel, message, 'log');
    if (isForwarded) this.#forwarder.add(channel, message);
    channel.clear();
  }
}
