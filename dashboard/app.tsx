// The page's frame: which view is shown for which state of the feed.
import type { ReactElement } from 'react';
import type { TopologyView } from '../protocol/rest.ts';
import { recentPromotions } from './feed/changes.ts';
import { type FeedState, isStale } from './feed/feed-state.ts';
import { useFeed } from './feed/use-feed.ts';
import { ChangeList } from './views/change-list.tsx';
import { EmptyState } from './views/empty-state.tsx';
import { GroupPanel } from './views/group-panel.tsx';
import { Masthead } from './views/masthead.tsx';
import { QuorumPanel } from './views/quorum-panel.tsx';
import { StaleNotice } from './views/stale-notice.tsx';
import { TokenPrompt } from './views/token-prompt.tsx';

interface OverviewProps {
  readonly feed: FeedState;
  readonly topology: TopologyView;
  readonly hasToken: boolean;
}

function Overview({ feed, topology, hasToken }: OverviewProps): ReactElement {
  const promoted = recentPromotions(feed.changes, feed.receivedAtMs);
  return (
    <div className="overview" data-stale={isStale(feed)}>
      <div className="column">
        {topology.groups.length === 0 && <EmptyState topology={topology} hasToken={hasToken} />}
        {topology.groups.map((group) => (
          <GroupPanel key={group.name} group={group} promoted={promoted} />
        ))}
      </div>
      <div className="column">
        <QuorumPanel topology={topology} />
        <ChangeList changes={feed.changes} />
      </div>
    </div>
  );
}

export function App(): ReactElement {
  const { feed, hasToken, setToken } = useFeed();
  const isLocked = feed.connection === 'locked';
  return (
    <>
      <div className="top">
        <Masthead feed={feed} onSignOut={hasToken && !isLocked ? () => setToken(undefined) : undefined} />
        <StaleNotice feed={feed} />
      </div>
      <main>
        {isLocked && <TokenPrompt wasRefused={feed.wasTokenRefused} onSubmit={setToken} />}
        {feed.topology && <Overview feed={feed} topology={feed.topology} hasToken={hasToken} />}
      </main>
    </>
  );
}
