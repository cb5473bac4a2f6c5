// A node and a Valkey, mostly on the first processor, and what they use of it.
import { readdirSync, readFileSync } from 'node:fs';
import { freePorts, HOST, type Lab, PICKET } from '../test/harness/lab.ts';
import { answering, type Flags, type Server, toArguments } from '../test/harness/servers.ts';

export const NO_LOG = { appendonly: 'no' };
/** Rewrites are off, so that no run pays for the runs before it. */
export const LOG: Flags = { appendonly: 'yes', appendfsync: 'everysec', 'auto-aof-rewrite-percentage': 0, save: '' };

const PINNED = ['taskset', '-c', '0'];

/** The scheduler's own count, in nanoseconds, summed over the threads. */
export function processorSeconds({ program: { pid } }: Server): number {
  const times = readdirSync(`/proc/${pid}/task`).map((thread) =>
    readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'),
  );
  return times.reduce((sum, line) => sum + Number.parseInt(line, 10), 0) / 1e9;
}

export function residentBytes({ program: { pid } }: Server): number {
  return 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
}

async function start(lab: Lab, command: string[], flags: Flags): Promise<Server> {
  const [dir, port] = [lab.folder(), await freePorts()];
  const program = lab.run([...command, ...toArguments({ dir, bind: HOST, port, save: '', ...flags })]);
  const server = { host: HOST, port, dir, program };
  await answering(lab, server);
  return server;
}

export const startPicket = (lab: Lab, flags: Flags): Promise<Server> =>
  start(lab, [...PINNED, ...PICKET, 'node'], flags);
export const startValkey = (lab: Lab, flags: Flags): Promise<Server> => start(lab, [...PINNED, 'valkey-server'], flags);

/** On any processor, and with its log on, like the nodes that it is compared with. */
export function startValkeyMember(lab: Lab, flags: Flags = {}): Promise<Server> {
  return start(lab, ['valkey-server'], { ...LOG, 'repl-diskless-sync-delay': 0, ...flags });
}

export async function startBoth(lab: Lab, flags: Flags): Promise<Server[]> {
  return [await startPicket(lab, flags), await startValkey(lab, flags)];
}
