// Keys that no client changes. They make a move last long enough to be struck, and must be there exactly once at the end.
import { Redis } from 'ioredis';
import type { Machine } from '../../bench/machines.ts';
import type { Subject } from './subjects.ts';
import type { Workload } from './workload.ts';

const KEY_COUNT = 100;
const VALUE_BYTES = 1000;

const keysBeside = ({ keys }: Workload): string[] =>
  Array.from({ length: KEY_COUNT }, (_, index) => `{${keys[0]}}${index}`);

const contentOf = (key: string): string => key.padEnd(VALUE_BYTES);

function askAt<Result>({ host, port, password }: Machine, ask: (client: Redis) => Promise<Result>): Promise<Result> {
  const client = new Redis({ host, port, password, retryStrategy: () => null }).on('error', () => {});
  return ask(client).finally(() => client.disconnect());
}

export async function loadCargo(workload: Workload): Promise<void> {
  const pairs = keysBeside(workload).flatMap((key) => [key, contentOf(key)]);
  await askAt(workload.master, (client) => client.mset(pairs));
}

/** Rejects if a key is missing or changed, or if the masters have more keys than were written. */
export async function checkCargo(subject: Subject, workloads: readonly Workload[]): Promise<void> {
  let wantedCount = 0;
  for (const workload of workloads) {
    const keys = keysBeside(workload);
    const values = await askAt(workload.master, (client) => client.mget(keys));
    const lost = keys.find((key, index) => values[index] !== contentOf(key));
    if (lost) throw new Error(`${lost} is lost or changed`);
    wantedCount += keys.length + workload.keys.length;
  }
  const counts = await Promise.all(subject.masters().map((master) => askAt(master, (client) => client.dbsize())));
  const count = counts.reduce((sum, each) => sum + each);
  if (count !== wantedCount) throw new Error(`the masters have ${count} keys, and ${wantedCount} were written`);
}
