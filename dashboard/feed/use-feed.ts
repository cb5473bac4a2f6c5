// Ties the stream, the token and the feed's state to React.
import { useEffect, useReducer, useState } from 'react';
import { advanceFeed, type FeedState, INITIAL_FEED } from './feed-state.ts';
import { loadToken, storeToken } from './token-store.ts';
import { followTopology } from './topology-stream.ts';

export interface Feed {
  readonly feed: FeedState;
  readonly hasToken: boolean;
  setToken(token: string | undefined): void;
}

export function useFeed(): Feed {
  const [feed, dispatch] = useReducer(advanceFeed, INITIAL_FEED);
  // An object, so that giving the same token again tries again.
  const [attempt, setAttempt] = useState(() => ({ token: loadToken() }));

  useEffect(() => {
    const { token } = attempt;
    const following = new AbortController();
    storeToken(token);
    followTopology(token, following.signal, (event) => {
      if (event.kind === 'unauthorized') storeToken(undefined);
      dispatch({ ...event, atMs: Date.now(), hadToken: token !== undefined });
    });
    return () => following.abort();
  }, [attempt]);

  return { feed, hasToken: attempt.token !== undefined, setToken: (token) => setAttempt({ token }) };
}
