// Client-side caching: remembers what clients have read, and tells them when it may have changed. Whenever the node
// cannot say which keys those are, it tells them to drop everything.
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import type { NodeCall } from '../commands/call.ts';
import type { Key } from '../engine/key.ts';
import type { KeyObserver } from '../engine/notices.ts';
import type { Client } from '../server/client.ts';
import type { Frontend } from '../server/frontend.ts';
import { Broadcasts } from './broadcasts.ts';
import { ReaderTable } from './reader-table.ts';
import { Tracker, type TrackingOptions } from './tracker.ts';

/** Whatever `tracking-table-max-keys` says. */
const MAX_TABLE_BYTES = 1 << 30;
/** After that limit is lowered, so that clients are served while the table shrinks. */
const VICTIMS_PER_TURN = 1000;

type Statistic = 'tracking_clients' | 'tracking_total_keys' | 'tracking_total_items' | 'tracking_total_prefixes';

export class Tracking implements KeyObserver {
  readonly broadcasts = new Broadcasts();
  readonly #frontend: Frontend;
  /** By client id. */
  readonly #trackers = new Map<number, Tracker>();
  #table: ReaderTable | undefined;
  /** How many commands had run when everything was last invalidated in this turn. */
  #flushedAtCount = -1;
  /** How this node comes to know of changes, and to which keys. */
  #source = '';

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
  }

  /** By their names in INFO. */
  get statistics(): Record<Statistic, number> {
    return {
      tracking_clients: this.#trackers.size,
      tracking_total_keys: this.#table?.keyCount ?? 0,
      tracking_total_items: this.#table?.itemCount ?? 0,
      tracking_total_prefixes: this.broadcasts.prefixCount,
    };
  }

  /** The client whose write is making the present change. Its reads, too, may come upon something that has expired. */
  get #writer(): Client | undefined {
    const { running, keyspace } = this.#frontend;
    const command = running?.lastCommand;
    return !keyspace.isReclaiming && (command?.mayWrite || command?.name === 'exec') ? running : undefined;
  }

  trackerOf(client: Client): Tracker | undefined {
    return this.#trackers.get(client.id);
  }

  /** For CLIENT LIST. */
  flagsFor(client: Client): string {
    const tracker = this.trackerOf(client);
    return tracker ? `t${tracker.isRedirectBroken ? 'R' : ''}${tracker.options.mode === 'bcast' ? 'B' : ''}` : '';
  }

  /** -1 if the client does not track, and 0 if it does not redirect. */
  redirectOf(client: Client): number {
    const tracker = this.trackerOf(client);
    return tracker ? (tracker.options.redirect?.id ?? 0) : -1;
  }

  /** A client that tracks already keeps its keys and its prefixes. */
  enable(client: Client, options: TrackingOptions, prefixes: readonly string[]): void {
    const { node, keyspace } = this.#frontend;
    const former = this.trackerOf(client);
    const kept = this.broadcasts.prefixesOf(former);
    const tracker = new Tracker(client, options, node);
    if (former) this.broadcasts.remove(former);
    if (options.mode === 'bcast') this.broadcasts.add(tracker, kept.concat(prefixes.length > 0 ? prefixes : ''));
    tracker.isExcepting = former?.isExcepting === true;
    this.#trackers.set(client.id, tracker);
    client.isTracking = true;
    keyspace.setObserving(this, true);
  }

  forget(client: Client): void {
    const tracker = this.trackerOf(client);
    if (!tracker) return;
    this.broadcasts.remove(tracker);
    this.#trackers.delete(client.id);
    client.isTracking = false;
    if (this.#trackers.size > 0) return;
    this.#table = undefined;
    this.#frontend.keyspace.setObserving(this, false);
  }

  /** Called after each command of a client that `isTracking`. A script counts only for the commands that it runs. */
  ran(command: CommandFacts, { args, session, origin }: NodeCall): void {
    const tracker = this.trackerOf(session) as Tracker;
    // A blocked command has used up its CLIENT CACHING by the time that it is answered.
    const remembers = tracker.remembersReads || (origin === 'retry' && tracker.options.mode === 'optin');
    if (remembers && command.hasKeys && command.group !== 'scripting' && command.signature.flags.includes('readonly')) {
      this.#table ??= new ReaderTable((id) => this.#trackers.has(id));
      const places = command.keysAmong(args);
      for (const place of places) this.#table.add(args.key(place), session.id);
      this.#shrinkTable(places.length);
    }
    if (origin === 'client' && !command.name.startsWith('client|')) this.commandEnded(session);
  }

  /** Uses up CLIENT CACHING, as a command does even if it is refused. */
  commandEnded(client: Client): void {
    const tracker = this.trackerOf(client);
    if (tracker && client.transaction === undefined) tracker.isExcepting = false;
  }

  changed(_database: number, key: Key): void {
    const writer = this.#writer;
    if (this.broadcasts.prefixCount > 0) this.broadcasts.changed(key, writer);
    this.#invalidate(key, writer);
  }

  replaced(): void {
    this.invalidateAll();
  }

  /** Once is enough for a command that empties many databases. */
  invalidateAll(): void {
    const { commandCount } = this.#frontend.service;
    if (this.#trackers.size === 0 || commandCount === this.#flushedAtCount) return;
    this.#flushedAtCount = commandCount;
    process.nextTick(() => {
      this.#flushedAtCount = -1;
    });
    this.#table = undefined;
    for (const tracker of this.#trackers.values()) tracker.invalidate(undefined);
  }

  /** A node that is deposed, cut off or given other slots may never hear of the next change to what it has served. */
  topologyChanged(): void {
    const { shard, mastership } = this.#frontend.node.supervision?.member ?? {};
    const source = JSON.stringify([shard?.id, shard?.slots, mastership?.isStranded]);
    if (source !== this.#source) this.invalidateAll();
    this.#source = source;
  }

  settingsChanged(): void {
    if (this.#shrinkTable(VICTIMS_PER_TURN)) setImmediate(() => this.settingsChanged());
  }

  /** A writer that asked not to be told may cache what it wrote, so it stays a reader of the key. */
  #invalidate(key: Key, writer: Client | undefined): void {
    const table = this.#table;
    const readers = table?.take(key);
    if (table === undefined || readers === undefined) return;
    const keys = [key];
    for (const id of readers) {
      const tracker = this.#trackers.get(id);
      if (tracker === undefined || tracker.options.mode === 'bcast') continue;
      if (tracker.options.noLoop && tracker.client === writer) table.add(key, id);
      else tracker.invalidate(keys);
    }
  }

  /** Returns whether the table still has too many keys. */
  #shrinkTable(mostVictims: number): boolean {
    const table = this.#table;
    if (table === undefined) return false;
    const maxKeys = this.#frontend.node.settings.trackingTableMaxKeys || Number.POSITIVE_INFINITY;
    for (let left = mostVictims; (left > 0 && table.keyCount > maxKeys) || table.contentBytes > MAX_TABLE_BYTES; left--)
      this.#invalidate(table.nextVictim(), undefined);
    return table.keyCount > maxKeys;
  }
}
