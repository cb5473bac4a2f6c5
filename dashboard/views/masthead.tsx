// The bar at the top: the product, and whether the page is live.
import type { ReactElement } from 'react';
import { type FeedState, isStale } from '../feed/feed-state.ts';
import { StatusMark } from '../parts/status-mark.tsx';
import type { Status } from '../status.ts';

function feedStatus(feed: FeedState): Status {
  if (feed.connection === 'locked') return { label: 'Signed out', tone: 'neutral' };
  if (!feed.topology) return { label: 'Connecting', tone: 'working' };
  return isStale(feed) ? { label: 'Stale', tone: 'warning' } : { label: 'Live', tone: 'good' };
}

export function Masthead({ feed, onSignOut }: { feed: FeedState; onSignOut?: () => void }): ReactElement {
  return (
    <header className="masthead">
      <img src="mark.svg" alt="" width="26" height="26" />
      <h1>Picket</h1>
      {feed.topology && <span className="version">Topology version {feed.topology.version}</span>}
      <span role="status">
        <StatusMark status={feedStatus(feed)} pill />
      </span>
      {onSignOut && (
        <button type="button" onClick={onSignOut}>
          Sign out
        </button>
      )}
    </header>
  );
}
