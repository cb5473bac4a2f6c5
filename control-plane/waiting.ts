// How an operator's request waits for the quorum: for a leader, for a linearizable read, and for a commit.
import { newIdentifier } from '../runtime/identifier.ts';
import { problems } from './problems.ts';
import type { Proposal, Sentinel } from './sentinel.ts';

/** Long enough for the quorum to elect a leader. */
const LEADER_WAIT_MS = 1500;
/** Longer than a leader lasts without its majority. */
const READ_WAIT_MS = 1000;
export const COMMIT_WAIT_MS = 3000;
const RETRY_MS = 250;

/** Resolves with whether the condition came true in time. */
export async function until({ events }: Sentinel, condition: () => boolean, limitMs: number): Promise<boolean> {
  const deadline = performance.now() + limitMs;
  // The sentinel steps after every change, and ten times a second without one.
  while (!condition() && performance.now() < deadline)
    await new Promise<void>((resolve) => events.once('stepped', resolve));
  return condition();
}

/** Repeats a best-effort request to the leader until it has had its effect. */
export async function insist(sentinel: Sentinel, request: () => void, isDone: () => boolean): Promise<boolean> {
  for (let waitedMs = 0; !isDone() && waitedMs < COMMIT_WAIT_MS; waitedMs += RETRY_MS) {
    request();
    await until(sentinel, isDone, RETRY_MS);
  }
  return isDone();
}

/** Whether this sentinel now holds everything that was committed before the call. False at once without a leader. */
export async function catchUp(sentinel: Sentinel): Promise<boolean> {
  const { quorum } = sentinel;
  const isReady = quorum.read();
  await until(sentinel, () => isReady() || quorum.leader === undefined, READ_WAIT_MS);
  return isReady();
}

/** As `catchUp`, but it waits out an election. */
export async function reachQuorum(sentinel: Sentinel): Promise<boolean> {
  const { quorum } = sentinel;
  // A read that is begun before there is a log never becomes ready.
  if (!(await until(sentinel, () => quorum.lineage !== undefined, LEADER_WAIT_MS))) return false;
  const isReady = quorum.read();
  await until(sentinel, isReady, LEADER_WAIT_MS);
  return until(sentinel, () => isReady() || quorum.leader === undefined, LEADER_WAIT_MS).then(isReady);
}

/** Keeps a sentinel that lags from refusing, or agreeing, on the strength of an old state. */
export async function requireQuorum(sentinel: Sentinel): Promise<void> {
  if (!(await reachQuorum(sentinel))) throw problems.noQuorum();
}

/** Whether the proposal took effect; undefined if its fate is unknown. The first copy to commit decides. */
export async function commit(sentinel: Sentinel, proposal: Proposal): Promise<boolean | undefined> {
  const { quorum, events } = sentinel;
  const id = newIdentifier();
  let outcome: boolean | undefined;
  const hear = (decided: string, tookEffect: boolean): void => {
    if (decided === id) outcome ??= tookEffect;
  };
  events.on('decided', hear);
  await insist(
    sentinel,
    () => quorum.propose({ ...proposal, id }),
    () => outcome !== undefined,
  );
  events.off('decided', hear);
  return outcome;
}
