// Closes the clients that have been idle for `timeout`.
import type { Client } from './client.ts';
import type { Frontend } from './frontend.ts';

/** How far each client had got with long requests and replies when it was last looked at. */
const movedBytes = new WeakMap<Client, number>();

/** Call about once a second. */
export function closeIdleClients({ node, service, waiting, meter }: Frontend): void {
  const { timeout } = node.settings;
  if (timeout === 0) return;
  const now = Date.now();
  for (const client of service.clients) {
    if (client.isSubscriber || meter.monitors.has(client)) continue;
    const moved = client.inputBytes + client.wire.drainedBytes;
    const waitsForNode = client.isBlocked || client.heldBytes > 0 || waiting.has(client);
    if (waitsForNode || moved !== (movedBytes.get(client) ?? 0)) client.activeAt = now;
    else if (now - client.activeAt > 1000 * timeout) client.wire.destroy();
    movedBytes.set(client, moved);
  }
}
