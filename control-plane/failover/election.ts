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
        left.node.priority - right.node.priority ||
        prefers(({ zone }) => zone === homeZone, left, right) ||
        prefers(({ id }) => id === shard.lastMaster, left, right),
    );
}

/** Those that act on the sealed version: they refuse the old epoch, so their positions are final. */
export function answersOf(group: Group, shard: Shard, evidence: Evidence): Candidate[] {
  return candidatesOf(group, shard, evidence).filter(({ report }) => report.shardVersion === shard.version);
}

/** `answeredMs` is how long ago the first answer came. */
export function elect(group: Group, shard: Shard, evidence: Evidence, answeredMs: number): Election {
  const answers = answersOf(group, shard, evidence);
  const missing = nodesOf(group, shard).filter((node) => !answers.some((answer) => answer.node === node));
  const isMember = (node: NodeRecord): boolean => shard.inSync.some(({ id }) => id === node.id);
  const isUnrestarted = (node: NodeRecord): boolean => includesMember(shard.inSync, node);
  const graceIsOver = answeredMs >= RESTART_GRACE_MS;

  // Each of these holds every acknowledged write, so any is safe; the highest spares the others a full sync.
  const unrestarted = answers.filter(({ node }) => isUnrestarted(node));
  const sound = unrestarted.filter(({ report }) => report.logError === null);
  const missingMembers = missing.filter(isMember);
  const electors = sound.length > 0 || (missingMembers.length > 0 && !graceIsOver) ? sound : unrestarted;
  const expected = missing.filter(
    (node) => evidence.healthOf(node) === 'up' && (electors.length === 0 || isUnrestarted(node)),
  );
  if (expected.length > 0 && answeredMs < ANSWER_WAIT_MS) return { waitingFor: expected };
  if (electors.length > 0) {
    const inSync = electors.map(({ node }) => node);
    return { master: inSync[0], inSync, why: `the furthest of ${inSync.length} in sync that answered` };
  }

  // A restarted member may have lost the end of its log, so it takes all of them, or proof, to know that nothing is.
  const hasProof = answers.some(({ node, report }) => isMember(node) && report.whole);
  if (missingMembers.length > 0 && !(hasProof && graceIsOver)) return { waitingFor: missingMembers };
  // A node outside the set that is even further has all that the members have. An empty one must not wipe it unasked.
  const [best] = answers;
  if (!best || (best.report.position === null && missing.length > 0)) return { waitingFor: missing };
  const absent = missingMembers.map(formatAddress).join(', ');
  const why = absent
    ? `a restarted member has a whole log, and ${absent} did not return`
    : 'the furthest after a restart';
  return { master: best.node, inSync: [best.node], why };
}
