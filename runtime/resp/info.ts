// INFO's text format, and the fields that nodes and sentinels share.
import { arch, release, type } from 'node:os';
import { PICKET_VERSION, REDIS_VERSION } from '../version.ts';
import { unixMicroseconds } from '../wall-clock.ts';
import type { SessionCall } from './connection-commands.ts';
import type { Service } from './service.ts';
import type { Session } from './session.ts';

export type InfoFields = Readonly<Record<string, string | number>>;
/** By title. A section is worked out only if it is asked for. */
export type InfoSections = Readonly<Record<string, () => InfoFields>>;

const LONG_SECTIONS = ['Commandstats', 'Latencystats'];

export function formatFields(fields: InfoFields): string {
  return Object.entries(fields)
    .map(([name, value]) => `${name}:${value}\r\n`)
    .join('');
}

export function serviceTotals(service: Service): Record<string, number> {
  return {
    total_connections_received: service.connectionCount,
    total_commands_processed: service.commandCount,
    total_net_input_bytes: service.receivedBytes,
    total_net_output_bytes: service.sentBytes,
    rejected_connections: service.rejectedCount,
    client_query_buffer_limit_disconnections: service.inputOverflowCount,
    client_output_buffer_limit_disconnections: service.outputOverflowCount,
  };
}

function clientFields({ clients, options }: Service): InfoFields {
  const open = [...clients].filter(({ wire }) => wire.isOpen);
  const most = (bytesOf: (session: Session) => number): number =>
    open.reduce((bytes, session) => Math.max(bytes, bytesOf(session)), 0);
  return {
    connected_clients: open.length,
    maxclients: options.maxClients,
    client_recent_max_input_buffer: most(({ inputBytes }) => inputBytes),
    client_recent_max_output_buffer: most(({ wire, heldBytes }) => wire.backlogBytes + heldBytes),
  };
}

export function commonSections(service: Service, runId: string, port: number): InfoSections {
  const uptimeSeconds = Math.floor((performance.now() - service.startedAt) / 1000);
  return {
    Server: () => ({
      redis_version: REDIS_VERSION,
      picket_version: PICKET_VERSION,
      redis_mode: service.options.describe().mode,
      os: `${type()} ${release()} ${arch()}`,
      arch_bits: /64|s390x/.test(arch()) ? 64 : 32,
      nodejs_version: process.versions.node,
      process_id: process.pid,
      run_id: runId,
      tcp_port: port,
      server_time_usec: unixMicroseconds(),
      uptime_in_seconds: uptimeSeconds,
      uptime_in_days: Math.floor(uptimeSeconds / 86_400),
      executable: Buffer.from(process.argv[1]).toString('latin1'),
      config_file: '',
      io_threads_active: 0,
    }),
    Clients: () => clientFields(service),
    Stats: () => serviceTotals(service),
    CPU: () => {
      const { user, system } = process.cpuUsage();
      const seconds = (microseconds: number): string => (microseconds / 1e6).toFixed(6);
      // There are no child processes.
      return {
        used_cpu_sys: seconds(system),
        used_cpu_user: seconds(user),
        used_cpu_sys_children: seconds(0),
        used_cpu_user_children: seconds(0),
      };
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
