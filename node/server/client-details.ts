// A node's own fields of CLIENT LIST.
import type { ClientDetails } from '../../runtime/resp/session.ts';
import type { Client } from './client.ts';
import type { Frontend } from './frontend.ts';

export function detailsOf(client: Client, frontend: Frontend): ClientDetails {
  const { meter, pause, waiting, pubsub, tracking } = frontend;
  const { channels, patterns, shardChannels } = pubsub.countsFor(client);
  const queued = client.transaction?.requests;
  const flags = [
    meter.monitors.has(client) && 'O',
    client.isSubscriber && 'P',
    queued && 'x',
    (client.isBlocked || (pause.isActive && waiting.has(client))) && 'b',
    tracking.flagsFor(client),
    client.quitting && 'c',
    client.readsReplica && 'r',
    client.isUnevictable && 'e',
    client.isUntouching && 'T',
  ];
  return {
    idle: Math.max(0, Math.floor((Date.now() - client.activeAt) / 1000)),
    flags: flags.filter(Boolean).join('') || 'N',
    db: client.db.index,
    sub: channels,
    psub: patterns,
    ssub: shardChannels,
    multi: queued?.count ?? -1,
    'multi-mem': queued ? queued.bytes.end - queued.bytes.start : 0,
    cmd: client.lastCommand?.name || 'NULL',
    redir: tracking.redirectOf(client),
  };
}
