import { randomBytes } from 'node:crypto';

/** Forty hex digits, the shape that Redis clients expect of a node id or a run id. */
export function newIdentifier(): string {
  return randomBytes(20).toString('hex');
}
