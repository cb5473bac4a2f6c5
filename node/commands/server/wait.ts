// WAIT and WAITAOF: how many logs, or disks, hold all that this connection has written.
import type { WAIT_COMMANDS } from '../../../protocol/commands/table.ts';
import { parseInt64 } from '../../../protocol/integer.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import { isPrefix } from '../../log/history.ts';
import { syncedOffsetOf } from '../../replication/disk-progress.ts';
import type { CopyWait } from '../../server/copy-waits.ts';
import type { NodeCall, NodeFacts, NodeHandlers } from '../call.ts';
import { millisecondsAt } from '../timeouts.ts';

function deadlineAt(call: NodeCall, index: number): number {
  return performance.now() + (millisecondsAt(call, index) || Number.POSITIVE_INFINITY);
}

/** A node that lost its role and got it back may have lost the write too, and its offset then names other bytes. */
function endOfWrites({ session, node: { log } }: NodeCall): number {
  const earlier = session.earlierWrite;
  if (earlier && !isPrefix(earlier, log.history, log.endOffset)) {
    session.earlierWrite = undefined;
    throw refusals.because('a write of this connection was lost in a failover');
  }
  return Math.max(session.writtenOffset, earlier?.offset ?? 0);
}

function countReplicas({ supervision }: NodeFacts, measure: 'ackedOffset' | 'syncedOffset', offset: number): number {
  let count = 0;
  for (const follower of supervision?.member.mastership?.followers.values() ?? []) {
    if (follower.streaming && follower[measure] >= offset) count++;
  }
  return count;
}

function answerOrBlock({ reply, session, node, origin }: NodeCall, wait: CopyWait): void {
  if (origin !== 'client' || wait.isMet()) wait.answer(reply);
  else node.frontend.copyWaits.add(session, wait);
}

export const waitHandlers: NodeHandlers<typeof WAIT_COMMANDS> = {
  wait(call) {
    const { args, node } = call;
    if (!node.isMaster) throw refusals.waitOnReplica;
    const wanted = args.integer(1);
    const deadline = deadlineAt(call, 2);
    const offset = endOfWrites(call);
    const replicas = (): number => countReplicas(node, 'ackedOffset', offset);
    answerOrBlock(call, { deadline, isMet: () => replicas() >= wanted, answer: (reply) => reply.integer(replicas()) });
  },

  waitaof(call) {
    const { args, node } = call;
    const wantedHere = args.integer(1);
    if (wantedHere < 0 || wantedHere > 1) throw refusals.because('value is out of range, value must between 0 and 1');
    const wanted = parseInt64(args.bytes(2)) ?? -1;
    if (wanted < 0) throw refusals.because('value is out of range, must be positive');
    const deadline = deadlineAt(call, 3);
    if (!node.isMaster) throw refusals.waitAofOnReplica;
    if (wantedHere > 0 && !node.settings.appendonly)
      throw refusals.because('WAITAOF cannot be used when numlocal is set but appendonly is disabled.');
    const offset = endOfWrites(call);
    const here = (): number => Number(syncedOffsetOf(node) >= offset);
    const replicas = (): number => countReplicas(node, 'syncedOffset', offset);
    answerOrBlock(call, {
      deadline,
      // The syncs are started now, so that the wait does not depend on `appendfsync`.
      isMet() {
        const [lacksHere, lacksReplicas] = [here() < wantedHere, replicas() < wanted];
        if (lacksHere) node.storage.safeOffset(true);
        if (lacksReplicas) node.supervision?.replicaLinks.requestSync(offset);
        return !lacksHere && !lacksReplicas;
      },
      answer: (reply) => reply.value([here(), replicas()]),
    });
  },
};
