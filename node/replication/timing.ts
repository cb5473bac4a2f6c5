// The times that replication runs by.

/** A replica that grants a lease will not acknowledge a write as master until this long after. */
export const LEASE_MS = 40;
/** The master counts on less, in case its clock runs slower than the replica's. */
export const TRUSTED_LEASE_MS = 0.9 * LEASE_MS;

/** How often a node shows life to each sentinel, and a master to each replica. */
export function heartbeatMs(downAfterMs: number): number {
  return Math.min(100, downAfterMs / 5);
}

/** A link that is quiet for this long is dialled again: after a partition TCP can take minutes to retry. */
export function redialAfterMs(downAfterMs: number): number {
  return Math.max(2000, 2 * downAfterMs);
}
