// Says so when what the page shows may no longer be true.
import type { ReactElement } from 'react';
import { type FeedState, isStale } from '../feed/feed-state.ts';
import { formatTime } from '../format.ts';
import { ToneIcon } from '../parts/status-mark.tsx';

function explain({ connection, cause, topology, receivedAtMs }: FeedState): string {
  if (connection !== 'broken') {
    return 'This sentinel knows no leader. The view catches up once it reaches a majority of the quorum.';
  }
  const age = topology ? ` The last update came at ${formatTime(receivedAtMs)}.` : '';
  return `${cause}${age} Reconnecting; any other sentinel serves this page too.`;
}

export function StaleNotice({ feed }: { feed: FeedState }): ReactElement | null {
  if (!isStale(feed)) return null;
  return (
    <div className="stale-notice" role="alert" data-tone="warning">
      <p>
        <ToneIcon tone="warning" />
        <span>
          <strong>{feed.topology ? 'This view is stale.' : 'No view yet.'}</strong> {explain(feed)}
        </span>
      </p>
    </div>
  );
}
