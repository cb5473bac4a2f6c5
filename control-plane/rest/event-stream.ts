// Pushes the whole topology to dashboards as server-sent events: on every change, and every second without one.
import { fastifySSE } from '@fastify/sse';
import type { FastifyInstance, FastifyReply } from 'fastify';
import type { Sentinel } from '../sentinel.ts';

/** Changes that come this close together are sent as one, after the failover that makes them has had the processor. */
const GATHER_MS = 20;
/** The view of a big deployment takes a while, and gets no more than this share of the time. */
const TIME_SHARE = 0.1;
const REPEAT_MS = 800;

export async function addEventStream(api: FastifyInstance, sentinel: Sentinel): Promise<void> {
  const viewers = new Set<FastifyReply>();
  let last = { text: '', sentAt: 0 };
  let gathering = false;
  let gatherMs = GATHER_MS;

  const send = (viewer: FastifyReply, text: string): void => {
    // Each event replaces the last, so a slow reader just misses some, and costs no memory.
    if (!viewer.raw.writableNeedDrain)
      viewer.sse.send({ event: 'topology', data: text }).catch(() => viewers.delete(viewer));
  };

  const broadcast = (): void => {
    gathering = false;
    const startedAt = performance.now();
    const text = JSON.stringify(sentinel.topologyView());
    gatherMs = Math.max(GATHER_MS, (performance.now() - startedAt) / TIME_SHARE);
    if (text === last.text && performance.now() - last.sentAt < REPEAT_MS) return;
    last = { text, sentAt: performance.now() };
    for (const viewer of viewers) send(viewer, text);
  };

  sentinel.events.on('stepped', () => {
    if (viewers.size === 0 || gathering) return;
    gathering = true;
    setTimeout(broadcast, gatherMs);
  });

  await api.register(fastifySSE, { serializer: String });
  api.get('/events', { sse: { kind: 'only', heartbeat: false } }, async (_request, viewer) => {
    viewer.sse.keepAlive();
    viewer.sse.onClose(() => viewers.delete(viewer));
    viewers.add(viewer);
    send(viewer, JSON.stringify(sentinel.topologyView()));
  });
}
