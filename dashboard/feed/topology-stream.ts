// Follows `GET /v1/events`, and reconnects whenever it ends. EventSource cannot send a token, so this uses fetch.
import { EventSourceParserStream } from 'eventsource-parser/stream';
import type { TopologyView } from '../../protocol/rest.ts';

/** A sentinel sends at least one event a second. */
const QUIET_AFTER_MS = 3000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 2000;

export type StreamEvent =
  | { readonly kind: 'topology'; readonly topology: TopologyView }
  | { readonly kind: 'broken'; readonly cause: string }
  | { readonly kind: 'unauthorized' };

type StreamEnd = Exclude<StreamEvent, { kind: 'topology' }>;

/** A header holds one byte for each character, and the sentinel reads the token as UTF-8. */
function bearer(token: string): string {
  return `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
}

async function readUntilEnd(
  token: string | undefined,
  stopped: AbortSignal,
  onTopology: (topology: TopologyView) => void,
): Promise<StreamEnd> {
  const request = new AbortController();
  const abort = (): void => request.abort();
  stopped.addEventListener('abort', abort);
  let quietTimer = setTimeout(abort, QUIET_AFTER_MS);
  try {
    const response = await fetch('v1/events', {
      headers: { accept: 'text/event-stream', ...(token && { authorization: bearer(token) }) },
      cache: 'no-store',
      signal: request.signal,
    });
    if (response.status === 401) return { kind: 'unauthorized' };
    if (!response.ok || !response.body) {
      return { kind: 'broken', cause: `The sentinel answers with HTTP status ${response.status}.` };
    }
    const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
    const reader = events.getReader();
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      if (next.value.event !== 'topology') continue;
      clearTimeout(quietTimer);
      quietTimer = setTimeout(abort, QUIET_AFTER_MS);
      onTopology(JSON.parse(next.value.data));
    }
    return { kind: 'broken', cause: 'The sentinel closed the connection.' };
  } catch {
    const cause = request.signal.aborted ? 'The sentinel has gone quiet.' : 'The sentinel cannot be reached.';
    return { kind: 'broken', cause };
  } finally {
    clearTimeout(quietTimer);
    stopped.removeEventListener('abort', abort);
    abort();
  }
}

/** Runs until it is stopped or the token is refused. */
export async function followTopology(
  token: string | undefined,
  stopped: AbortSignal,
  report: (event: StreamEvent) => void,
): Promise<void> {
  let retryMs = FIRST_RETRY_MS;
  while (!stopped.aborted) {
    const end = await readUntilEnd(token, stopped, (topology) => {
      retryMs = FIRST_RETRY_MS;
      report({ kind: 'topology', topology });
    });
    if (stopped.aborted) return;
    report(end);
    if (end.kind === 'unauthorized') return;
    await new Promise((resolve) => setTimeout(resolve, retryMs));
    retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS);
  }
}
