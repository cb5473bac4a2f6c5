// The leader's next step for one shard: fail over, elect, follow the master's wishes, or finish a switchover. Pure.
import { formatAddress } from '../../protocol/address.ts';
import type { NodeReport } from '../../protocol/link.ts';
import { findNode, type Group, includesMember, type NodeRecord, type Shard } from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';
import { sealed, withInSync, withMaster, withSwitchover } from '../topology/shard-steps.ts';
import {
  ANSWER_WAIT_MS,
  answersOf,
  candidatesOf,
  elect,
  isToLeave,
  mayStandAlone,
  RESTART_GRACE_MS,
} from './election.ts';

/** Shorter than the time after which a master that is ready gives up and goes back to work. */
const SWITCHOVER_MS = 1000;

export interface ShardStep {
  readonly shard: Shard;
  readonly why: string;
}

/** The live members in sync that could take over from the master, best first. Any gets to catch up, so one that stays is better. */
export function successorsOf(group: Group, shard: Shard, evidence: Evidence): NodeRecord[] {
  return candidatesOf(group, shard, evidence)
    .filter(
      ({ node, report }) =>
        node.id !== shard.master && includesMember(shard.inSync, node) && report.logError === null && !report.leaving,
    )
    .map(({ node }) => node)
    .sort((left, right) => Number(isToLeave(group, shard, left)) - Number(isToLeave(group, shard, right)));
}

/** Plans for one version of a shard. Its timers start afresh with each leader, which only makes it wait longer. */
export class ShardPlanner {
  readonly version: number;
  nextDeadline = Number.POSITIVE_INFINITY;
  readonly #seenAt: number;
  #firstAnswerAt: number | undefined;

  constructor(shard: Shard, now: number) {
    this.version = shard.version;
    this.#seenAt = now;
  }

  plan(group: Group, shard: Shard, evidence: Evidence, now: number): ShardStep | undefined {
    this.nextDeadline = Number.POSITIVE_INFINITY;
    if (shard.fate === 'abandoned') return undefined;
    const master = findNode(group, shard.master);
    if (!master) return this.#elect(group, shard, evidence, now);
    const report = evidence.reportOf(master);
    const fault = faultOf(master, report, group, shard, evidence);
    if (fault) return { shard: sealed(shard), why: `sealed, as its master ${formatAddress(master)} ${fault}` };
    const wishes = report?.shardVersion === shard.version ? report : undefined;
    if (wishes?.wantsInSync && includesMember(wishes.wantsInSync, master)) {
      const inSync = wishes.wantsInSync.filter(({ id }) => shard.nodes.includes(id));
      if (inSync.length === 1 && !mayStandAlone(group, wishes)) return undefined;
      const names = inSync.flatMap(({ id }) => findNode(group, id) ?? []).map(formatAddress);
      return { shard: withInSync(shard, inSync), why: `in sync: ${names.join(', ')}` };
    }
    if (shard.switchoverTo !== null) return this.#switchOver(group, shard, evidence, wishes, now);
    const [heir] = wishes?.leaving ? successorsOf(group, shard, evidence) : [];
    return heir && { shard: withSwitchover(shard, heir.id), why: `its master is stopping, and hands over` };
  }

  #elect(group: Group, shard: Shard, evidence: Evidence, now: number): ShardStep | undefined {
    if (answersOf(group, shard, evidence).length === 0) return undefined;
    this.#firstAnswerAt ??= now;
    const election = elect(group, shard, evidence, now - this.#firstAnswerAt);
    if ('master' in election) {
      const { master, inSync, why } = election;
      return { shard: withMaster(shard, master.id, inSync), why: `${formatAddress(master)} is elected: ${why}` };
    }
    for (const waitMs of [RESTART_GRACE_MS, ANSWER_WAIT_MS]) {
      if (now - this.#firstAnswerAt < waitMs) this.nextDeadline = this.#firstAnswerAt + waitMs;
    }
    return undefined;
  }

  #switchOver(
    group: Group,
    shard: Shard,
    evidence: Evidence,
    wishes: NodeReport | undefined,
    now: number,
  ): ShardStep | undefined {
    const target = successorsOf(group, shard, evidence).find(({ id }) => id === shard.switchoverTo);
    if (target && wishes?.handover === 'ready') {
      return { shard: withMaster(shard, target.id, shard.inSync), why: `switched over to ${formatAddress(target)}` };
    }
    if (!target || wishes?.handover === 'refused' || now >= this.#seenAt + SWITCHOVER_MS) {
      return { shard: withSwitchover(shard, null), why: 'switchover given up, as a node did not answer in time' };
    }
    this.nextDeadline = this.#seenAt + SWITCHOVER_MS;
    return undefined;
  }
}

function faultOf(
  master: NodeRecord,
  report: NodeReport | undefined,
  group: Group,
  shard: Shard,
  evidence: Evidence,
): string | undefined {
  if (!includesMember(shard.inSync, master)) return 'has restarted';
  const health = evidence.healthOf(master);
  if (health !== 'up') return `is ${health}`;
  // With nobody better to hand over to, failing over would only go round in circles.
  return report?.logError && successorsOf(group, shard, evidence).length > 0 ? 'cannot write its log' : undefined;
}
