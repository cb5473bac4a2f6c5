// Word that this thread is about to fill a huge buffer, for whoever must tell a peer before the thread falls silent.

/** Less than this is moved, checked and written in a few milliseconds. */
export const LARGE_WORK_BYTES = 4 << 20;

type Listener = (bytes: number) => void;
let listener: Listener | undefined;

/** The listener is called in the middle of other work, so it must not throw or touch the keyspace. */
export function onLargeWork(next: Listener): void {
  listener = next;
}

export function expectWork(bytes: number): void {
  if (bytes >= LARGE_WORK_BYTES) listener?.(bytes);
}
