// Strikes a master or its replica under load, and measures how long writes stop and how many acknowledged ones are lost.
import { randomInt } from 'node:crypto';
import { type Lab, sleep, until } from '../test/harness/lab.ts';
import { info } from '../test/harness/servers.ts';
import { type Audit, Ledger } from './ledger.ts';
import type { Machine } from './machines.ts';
import { inLab, printHead, printRow, spread } from './report.ts';
import { SYSTEMS, type System } from './systems.ts';

const DOWN_AFTER_MS = 500;
const SETTLE_MS = 500;

/** Each resolves with the way to undo it, where there is one. */
type Fault = (master: Machine, system: System) => Promise<(() => unknown) | undefined>;

const MASTER_FAULTS: Record<string, Fault> = {
  crash: async ({ program }) => void program.signal('SIGKILL'),
  /** The master's host also runs the leading sentinel. */
  async 'host-crash'(master, system) {
    const leader = await system.leader?.();
    leader?.program.signal('SIGKILL');
    master.program.signal('SIGKILL');
    return undefined;
  },
  async freeze({ program }) {
    program.signal('SIGSTOP');
    return () => program.signal('SIGCONT');
  },
  async partition(master) {
    await master.cutOff();
    return () => master.reconnect();
  },
  switchover: async (master, system) => void (await system.switchOver(master)),
};

const REPLICA_FAULTS = { 'replica-crash': MASTER_FAULTS.crash, 'replica-freeze': MASTER_FAULTS.freeze };
export const FAULTS: Record<string, Fault> = { ...MASTER_FAULTS, ...REPLICA_FAULTS };

async function replicaOf(lab: Lab, master: Machine, { nodes }: System): Promise<Machine> {
  const { slave0 } = await info(lab, master);
  return nodes.find(({ port }) => slave0.includes(`port=${port},`)) as Machine;
}

function runOnce(systemName: string, faultName: string): Promise<Audit> {
  return inLab(async (lab) => {
    const system = await SYSTEMS[systemName](lab, DOWN_AFTER_MS);
    const ledger = new Ledger(lab, system);
    const master = await until('a first write', () => ledger.master);
    // At a random moment, so that no system's heartbeat is always just before or after it.
    await sleep(randomInt(1500, 2500));
    if (ledger.firstOtherThan(master)) throw new Error(`${systemName} failed over with no fault`);
    const strikesReplica = faultName in REPLICA_FAULTS;
    const undo = await FAULTS[faultName](strikesReplica ? await replicaOf(lab, master, system) : master, system);
    if (strikesReplica) await sleep(DOWN_AFTER_MS);
    const successor = strikesReplica ? master : await until('a new master', () => ledger.firstOtherThan(master));
    await sleep(SETTLE_MS);
    await undo?.();
    await sleep(SETTLE_MS);
    return ledger.audit(successor);
  });
}

export async function benchFailover(systems: string[], faults: string[], runs: number): Promise<void> {
  printHead('system', 'fault', 'write outage in ms: median (range)', 'acknowledged writes lost');
  for (const fault of faults) {
    for (const system of systems) {
      const audits: Audit[] = [];
      while (audits.length < runs) audits.push(await runOnce(system, fault));
      const sum = (field: keyof Audit): number => audits.reduce((total, audit) => total + audit[field], 0);
      printRow(
        system,
        fault,
        spread(audits.map(({ outageMs }) => outageMs)),
        `${sum('lost')} of ${sum('acknowledged')}`,
      );
      if (system.startsWith('picket') && sum('lost') > 0) process.exitCode = 1;
    }
  }
}
