// A node's own fields of CLIENT LIST.
import type { Client } from './client.ts';
import type { Frontend } from './frontend.ts';

export function detailsOf(client: Client, _frontend: Frontend): string {
  const flags = `${client.isBlocked ? 'b' : ''}${client.readsReplica ? 'r' : ''}`;
  return `flags=${flags || 'N'} db=${client.db.index}`;
}
