// INFO's text format, and the fields that nodes and sentinels share.
import { arch, release, type } from 'node:os';
import { PICKET_VERSION, REDIS_VERSION } from '../version.ts';
import type { SessionCall } from './connection-commands.ts';
import type { Service } from './service.ts';

export type InfoFields = Readonly<Record<string, string | number>>;
/** By title. A section is worked out only if it is asked for. */
export type InfoSections = Readonly<Record<string, () => InfoFields>>;

const LONG_SECTIONS = ['Commandstats', 'Latencystats'];

export function formatFields(fields: InfoFields): string {
  return Object.entries(fields)
    .map(([name, value]) => `${name}:${value}\r\n`)
    .join('');
}

export function commonSections(service: Service, runId: string, port: number): InfoSections {
  const uptimeSeconds = Math.floor((performance.now() - service.startedAt) / 1000);
  return {
    Server: () => ({
      redis_version: REDIS_VERSION,
      picket_version: PICKET_VERSION,
      redis_mode: service.options.describe().mode,
      os: `${type()} ${release()} ${arch()}`,
      process_id: process.pid,
      run_id: runId,
      tcp_port: port,
      uptime_in_seconds: uptimeSeconds,
      uptime_in_days: Math.floor(uptimeSeconds / 86_400),
    }),
    Clients: () => ({ connected_clients: service.clients.size, maxclients: service.options.maxClients }),
    Stats: () => ({
      total_connections_received: service.connectionCount,
      total_commands_processed: service.commandCount,
      rejected_connections: service.rejectedCount,
      client_query_buffer_limit_disconnections: service.inputOverflowCount,
      client_output_buffer_limit_disconnections: service.outputOverflowCount,
    }),
    CPU: () => {
      const { user, system } = process.cpuUsage();
      return { used_cpu_sys: (system / 1e6).toFixed(6), used_cpu_user: (user / 1e6).toFixed(6) };
    },
  };
}

export function answerInfo({ args, reply }: SessionCall, sections: InfoSections): void {
  const isAsked = (word: string): boolean => {
    for (let index = 1; index < args.count; index++) if (args.is(index, word)) return true;
    return false;
  };
  const wantsAll = isAsked('all') || isAsked('everything');
  const wantsUsual = args.count === 1 || isAsked('default');
  const chosen = Object.entries(sections).filter(
    ([title]) => wantsAll || (wantsUsual && !LONG_SECTIONS.includes(title)) || isAsked(title.toLowerCase()),
  );
  reply.verbatim(chosen.map(([title, fields]) => `# ${title}\r\n${formatFields(fields())}`).join('\r\n'));
}
