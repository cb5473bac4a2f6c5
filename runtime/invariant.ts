/** Stays on in production: a process that stops is failed over, while one that carries on may spread the damage. */
export function invariant(condition: unknown, claim: string): asserts condition {
  if (!condition) throw new Error(`Invariant broken: ${claim}`);
}
