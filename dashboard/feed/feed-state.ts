// What the page knows, as a pure function of the stream's events.
import type { TopologyView } from '../../protocol/rest.ts';
import { type Change, changesBetween, type SeenChange } from './changes.ts';
import type { StreamEvent } from './topology-stream.ts';

const MOST_CHANGES = 50;

export interface FeedState {
  readonly connection: 'connecting' | 'open' | 'broken' | 'locked';
  /** Why the connection is broken, as a sentence. */
  readonly cause: string;
  readonly wasTokenRefused: boolean;
  readonly topology: TopologyView | undefined;
  readonly receivedAtMs: number;
  /** The last view that was not stale. A sentinel with no leader may lag, and would seem to undo changes. */
  readonly baseline: TopologyView | undefined;
  /** Newest first. */
  readonly changes: readonly SeenChange[];
}

export type FeedEvent = StreamEvent & { readonly atMs: number; readonly hadToken: boolean };

export const INITIAL_FEED: FeedState = {
  connection: 'connecting',
  cause: '',
  wasTokenRefused: false,
  topology: undefined,
  receivedAtMs: 0,
  baseline: undefined,
  changes: [],
};

export function isStale({ connection, topology }: FeedState): boolean {
  return connection === 'broken' || topology?.stale === true;
}

function record(seen: readonly SeenChange[], fresh: readonly Change[], atMs: number): readonly SeenChange[] {
  if (fresh.length === 0) return seen;
  const nextSerial = (seen.at(0)?.serial ?? 0) + 1;
  const stamped = fresh.map((change, index) => ({ ...change, atMs, serial: nextSerial + index }));
  return [...stamped.reverse(), ...seen].slice(0, MOST_CHANGES);
}

export function advanceFeed(state: FeedState, event: FeedEvent): FeedState {
  switch (event.kind) {
    case 'unauthorized':
      return { ...INITIAL_FEED, connection: 'locked', wasTokenRefused: event.hadToken };
    case 'broken':
      return { ...state, connection: 'broken', cause: event.cause };
    case 'topology': {
      const { topology, atMs } = event;
      const next: FeedState = { ...state, connection: 'open', topology, receivedAtMs: atMs };
      if (topology.stale) return next;
      const fresh = state.baseline ? changesBetween(state.baseline, topology) : [];
      return { ...next, baseline: topology, changes: record(state.changes, fresh, atMs) };
    }
  }
}
