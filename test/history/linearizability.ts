// Decides whether a history of operations on registers and counters is linearizable. Registers are written with unique
// values and counters only go up, so the order of writes can be read off the replies, and no search is needed.

export interface Operation {
  readonly key: string;
  /** `set` and `get` are for a register, `incr` and `count` for a counter. */
  readonly kind: 'set' | 'get' | 'incr' | 'count';
  readonly startedAt: number;
  /** Infinity for a write whose fate is unknown. Refused writes and unanswered reads are left out of a history. */
  readonly endedAt: number;
  /** What was set or returned. A missing register is null, and a missing counter 0. */
  readonly value: string | number | null;
}

const NEVER = Number.POSITIVE_INFINITY;

const show = ({ kind, key, value, startedAt, endedAt }: Operation): string =>
  `${kind} ${key} = ${value} [${startedAt.toFixed(2)}, ${endedAt.toFixed(2)}]`;

/** A value's write and reads. They are adjacent in any valid order. */
interface Cluster {
  readonly write: Operation | undefined;
  firstToEnd: Operation;
  lastToStart: Operation;
}

/** Two clusters are in conflict when each has an operation that ended before one of the other's began. */
function conflictAmong(clusters: Cluster[]): string | undefined {
  const endOf = (cluster: Cluster): number => cluster.firstToEnd.endedAt;
  const startOf = (cluster: Cluster): number => cluster.lastToStart.startedAt;
  clusters.sort((left, right) => endOf(left) - endOf(right));
  /** Among the clusters up to each place, the one that reaches furthest. */
  const furthest: Cluster[] = [];
  for (const [place, cluster] of clusters.entries()) {
    let [low, high] = [0, place];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (endOf(clusters[middle]) < startOf(cluster)) low = middle + 1;
      else high = middle;
    }
    const rival = furthest[low - 1];
    if (rival && startOf(rival) > endOf(cluster))
      return `${show(rival.lastToStart)} is stale after ${show(cluster.firstToEnd)}, or ${show(cluster.lastToStart)} after ${show(rival.firstToEnd)}`;
    furthest.push(place > 0 && startOf(furthest[place - 1]) > startOf(cluster) ? furthest[place - 1] : cluster);
  }
  return undefined;
}

function checkRegister(operations: Operation[]): string | undefined {
  const start: Operation = { key: operations[0].key, kind: 'set', startedAt: -1, endedAt: -1, value: null };
  const clusters = new Map<Operation['value'], Cluster>();
  for (const write of [start, ...operations.filter(({ kind }) => kind === 'set')])
    clusters.set(write.value, { write, firstToEnd: write, lastToStart: write });
  for (const read of operations.filter(({ kind }) => kind === 'get')) {
    const cluster = clusters.get(read.value);
    if (!cluster?.write || read.endedAt < cluster.write.startedAt) return `${show(read)} shows what nobody had written`;
    if (read.endedAt < cluster.firstToEnd.endedAt) cluster.firstToEnd = read;
    if (read.startedAt > cluster.lastToStart.startedAt) cluster.lastToStart = read;
  }
  return conflictAmong([...clusters.values()].filter(({ firstToEnd }) => firstToEnd.endedAt < NEVER));
}

function checkCounter(operations: Operation[]): string | undefined {
  const answered = operations.filter(({ endedAt }) => endedAt < NEVER);
  answered.sort(
    (left, right) =>
      Number(left.value) - Number(right.value) ||
      Number(left.kind === 'count') - Number(right.kind === 'count') ||
      left.startedAt - right.startedAt,
  );
  /** From each place on, the operation that ended first. */
  const firstToEnd = [...answered];
  for (let place = answered.length - 2; place >= 0; place--)
    if (firstToEnd[place + 1].endedAt < firstToEnd[place].endedAt) firstToEnd[place] = firstToEnd[place + 1];

  const unknown = operations.filter(({ endedAt }) => endedAt === NEVER).sort((a, b) => a.startedAt - b.startedAt);
  let usedCount = 0;
  let reached = 0;
  for (const [place, operation] of answered.entries()) {
    if (firstToEnd[place].endedAt < operation.startedAt) return `${show(operation)} follows ${show(firstToEnd[place])}`;
    const skipped = Number(operation.value) - reached - Number(operation.kind === 'incr');
    if (skipped < 0) return `${show(operation)} repeats a value that an increment had already returned`;
    usedCount += skipped;
    if (skipped > 0 && (unknown[usedCount - 1]?.startedAt ?? NEVER) > firstToEnd[place].endedAt)
      return `${show(firstToEnd[place])} counts increments that nobody had sent`;
    reached = Number(operation.value);
  }
  return undefined;
}

/** One sentence for each key whose history has no valid order. Times must not be negative. */
export function violationsOf(history: readonly Operation[]): string[] {
  const byKey = new Map<string, Operation[]>();
  for (const operation of history) {
    if (!byKey.has(operation.key)) byKey.set(operation.key, []);
    byKey.get(operation.key)?.push(operation);
  }
  return [...byKey.values()].flatMap((operations) => {
    const isRegister = operations[0].kind === 'set' || operations[0].kind === 'get';
    return (isRegister ? checkRegister(operations) : checkCounter(operations)) ?? [];
  });
}
