// Chooses the master of a sealed shard from the answers to its fence. Pure.
import { formatAddress } from '../../protocol/address.ts';
import type { NodeReport } from '../../protocol/link.ts';
import {
  comparePositions,
  findNode,
  type Group,
  includesMember,
  type NodeRecord,
  nodesOf,
  type Shard,
} from '../../protocol/topology.ts';
import type { Evidence } from '../health/evidence.ts';

/** How long live nodes get to answer after the first has. Leaving one out only means that it must join again. */
export const ANSWER_WAIT_MS = 20;
/** How long a restarted member waits for the others before its own whole log is enough. */
export const RESTART_GRACE_MS = 5000;

export interface Candidate {
  readonly node: NodeRecord;
  readonly report: NodeReport;
}

export type Election =
  | { readonly master: NodeRecord; readonly inSync: NodeRecord[]; readonly why: string }
  | { readonly waitingFor: NodeRecord[] };

export function isToLeave(group: Group, shard: Shard, { id }: NodeRecord): boolean {
  return shard.leaving.includes(id) || group.draining.includes(id);
}

/** The live nodes of the shard that have reported, best first. */
export function candidatesOf(group: Group, shard: Shard, evidence: Evidence): Candidate[] {
  const homeZone = findNode(group, shard.lastMaster)?.zone;
  const prefers = (test: (node: NodeRecord) => boolean, left: Candidate, right: Candidate): number =>
    Number(test(right.node)) - Number(test(left.node));
  return nodesOf(group, shard)
    .flatMap((node) => {
      const report = evidence.reportOf(node);
      return report && evidence.healthOf(node) === 'up' ? [{ node, report }] : [];
    })
    .sort(
      (left, right) =>
        comparePositions(right.report.position, left.report.position) ||
        prefers((node) => !isToLeave(group, shard, node), left, right) ||
        left.node.priority - right.node.priority ||
        prefers(({ zone }) => zone === homeZone, left, right) ||
        prefers(({ id }) => id === shard.lastMaster, left, right),
    );
}

/** Those that act on the sealed version: they refuse the old epoch, so their positions are final. */
export function answersOf(group: Group, shard: Shard, evidence: Evidence): Candidate[] {
  return candidatesOf(group, shard, evidence).filter(({ report }) => report.shardVersion === shard.version);
}

/** The others' copies no longer count once it is the only member, so its own must outlast a power cut. */
export function mayStandAlone({ spec }: Group, report: NodeReport): boolean {
  return report.onDisk || spec?.durability === 'async';
}

function appoint(group: Group, members: Candidate[], why: string): Election {
  const inSync = members.map(({ node }) => node);
  if (members.length === 1 && !mayStandAlone(group, members[0].report)) return { waitingFor: inSync };
  return { master: inSync[0], inSync, why };
}

/** `answeredMs` is how long ago the first answer came. */
export function elect(group: Group, shard: Shard, evidence: Evidence, answeredMs: number): Election {
  // A remote node that an operator has made master stays eligible until it has handed over.
  const everyAnswer = answersOf(group, shard, evidence);
  const answers = everyAnswer.filter(({ node }) => !node.remote || node.id === shard.lastMaster);
  const missing = nodesOf(group, shard).filter((node) => !answers.some((answer) => answer.node === node));
  const isMember = (node: NodeRecord): boolean => shard.inSync.some(({ id }) => id === node.id);
  const isUnrestarted = (node: NodeRecord): boolean => includesMember(shard.inSync, node);
  const graceIsOver = answeredMs >= RESTART_GRACE_MS;

  // Each of these holds every acknowledged write, so any is safe; the highest spares the others a full sync.
  const unrestarted = answers.filter(({ node }) => isUnrestarted(node));
  const sound = unrestarted.filter(({ report }) => report.logError === null);
  // A member that has restarted as remote cannot be elected, so it is waited for only if it has more than the best.
  const addsNothing = (node: NodeRecord): boolean =>
    everyAnswer.some(
      (answer) =>
        answer.node === node && comparePositions(answer.report.position, answers[0]?.report.position ?? null) <= 0,
    );
  const missingMembers = missing.filter((node) => isMember(node) && !addsNothing(node));
  const electors = sound.length > 0 || (missingMembers.length > 0 && !graceIsOver) ? sound : unrestarted;
  const expected = missing.filter(
    (node) => !node.remote && evidence.healthOf(node) === 'up' && (electors.length === 0 || isUnrestarted(node)),
  );
  if (expected.length > 0 && answeredMs < ANSWER_WAIT_MS) return { waitingFor: expected };
  if (electors.length > 0) return appoint(group, electors, `the furthest of ${electors.length} in sync that answered`);

  // A shard with no slots has no key to lose, so it does not wait for a member that is dead, nor long for a silent one.
  const isWaitOver = graceIsOver || missingMembers.every((node) => evidence.healthOf(node) === 'dead');
  if (shard.slots.length === 0 && answers.length > 0 && isWaitOver)
    return appoint(group, [answers[0]], 'it has no slots to lose');

  // A restarted member may have lost the end of its log, so it takes all of them, or proof, to know that nothing is.
  const hasProof = answers.some(({ node, report }) => isMember(node) && report.whole);
  // A cache takes what there is, once no old master can still be serving: one with no replica to wait for never stops.
  const isGone = (node: NodeRecord): boolean => node.id !== shard.lastMaster || evidence.healthOf(node) === 'dead';
  const takesAny = group.spec?.durability === 'async' && missingMembers.every(isGone);
  if (missingMembers.length > 0 && !takesAny && !(hasProof && graceIsOver)) return { waitingFor: missingMembers };
  // A node outside the set that is even further has all that the members have. An empty one must not wipe it unasked.
  const [best] = answers;
  const holders = missing.filter((node) => !addsNothing(node));
  if (!best || (best.report.position === null && holders.length > 0)) return { waitingFor: best ? holders : missing };
  const absent = missingMembers.map(formatAddress).join(', ');
  return appoint(group, [best], absent ? `the furthest, as ${absent} did not return` : 'the furthest after a restart');
}
