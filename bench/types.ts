// Each type beside Valkey's, as many small values and as a few huge ones: commands per processor-second, and memory.
import { createHash } from 'node:crypto';
import { Dice } from '../test/engine/dice.ts';
import { type Lab, sleep } from '../test/harness/lab.ts';
import { ask, type Server } from '../test/harness/servers.ts';
import type { Words } from '../test/node/raw-connection.ts';
import { type Batch, batchOf, inBatches, runBatches } from './pipelines.ts';
import { inLab, median, printHead, printRow } from './report.ts';
import { NO_LOG, processorSeconds, residentBytes, startBoth } from './servers.ts';

const PIPELINE = 16;
const CONNECTIONS = 50;
const RUN_COMMANDS = 240_000;
/** Of a run that is cut short, because its commands are slow. */
const RUN_MS = 700;
const SETTLE_MS = 1500;

/** A random key, a random one of its elements, and how many it has. */
type Step = (key: string, element: number, size: number, dice: Dice) => Words[];

interface Subject {
  add(key: string, element: number, size: number): Words;
  /** None changes how many elements there are. */
  readonly cases: Readonly<Record<string, Step>>;
  /** Too small to tell from the runtime's own memory. */
  readonly isTiny?: boolean;
}

const name = (element: number): string => `member:${`${element}`.padStart(8, '0')}`;
const value = (element: number): string => `value-${element}`.padEnd(16, '.');
const scattered = (element: number): number => Math.imul(element, 0x9e3779b1) >>> 2;
const place = (element: number): Words => [
  (scattered(element) % 1e6) / 1e5,
  40 + (scattered(scattered(element) ^ element) % 999_983) / 1e5,
];
const SCRIPT = "local n = redis.call('hget', KEYS[1], ARGV[1]) redis.call('hset', KEYS[1], ARGV[1], ARGV[2]) return n";
const SCRIPT_SHA = createHash('sha1').update(SCRIPT).digest('hex');

export const TYPES: Readonly<Record<string, Subject>> = {
  hash: {
    add: (key, element) => ['HSET', key, name(element), value(element)],
    cases: {
      HSET: (key, element) => [['HSET', key, name(element), value(element + 1)]],
      HGET: (key, element) => [['HGET', key, name(element)]],
      'MULTI, HGET, HSET, EXEC': (key, element) => [
        ['MULTI'],
        ['HGET', key, name(element)],
        ['HSET', key, name(element), value(element)],
        ['EXEC'],
      ],
      'EVALSHA of HGET, HSET': (key, element) => [['EVALSHA', SCRIPT_SHA, 1, key, name(element), value(element)]],
    },
  },
  list: {
    add: (key, element) => ['RPUSH', key, value(element)],
    cases: {
      'RPUSH, LPOP': (key, element) => [
        ['RPUSH', key, value(element)],
        ['LPOP', key],
      ],
      'LRANGE of 10': (key) => [['LRANGE', key, 0, 9]],
    },
  },
  set: {
    add: (key, element) => ['SADD', key, name(element)],
    cases: {
      'SREM, SADD': (key, element) => [
        ['SREM', key, name(element)],
        ['SADD', key, name(element)],
      ],
      SISMEMBER: (key, element) => [['SISMEMBER', key, name(element)]],
    },
  },
  zset: {
    add: (key, element) => ['ZADD', key, scattered(element), name(element)],
    cases: {
      ZINCRBY: (key, element, _, dice) => [['ZINCRBY', key, dice.below(2 ** 28) - 2 ** 27, name(element)]],
      ZSCORE: (key, element) => [['ZSCORE', key, name(element)]],
      ZRANK: (key, element) => [['ZRANK', key, name(element)]],
      'ZRANGE of 10': (key, element, size) => [['ZRANGE', key, element % (size - 9), (element % (size - 9)) + 9]],
    },
  },
  stream: {
    add: (key, element) => ['XADD', key, `${element + 1}-0`, 'sensor', element % 100, 'reading', value(element)],
    cases: {
      'XRANGE of 10': (key, element, size) => [['XRANGE', key, 1 + (element % (size - 9)), '+', 'COUNT', 10]],
      'XADD MAXLEN': (key, element, size) => [
        ['XADD', key, 'MAXLEN', size, '*', 'sensor', element % 100, 'reading', value(element)],
      ],
    },
  },
  geo: {
    add: (key, element) => ['GEOADD', key, ...place(element), name(element)],
    cases: {
      GEOADD: (key, element, size, dice) => [['GEOADD', key, ...place(dice.below(size)), name(element)]],
      GEOSEARCH: (key, element) => [['GEOSEARCH', key, 'FROMLONLAT', ...place(element), 'BYRADIUS', 2, 'km', 'ASC']],
    },
  },
  bitmap: {
    add: (key, element) => ['SETBIT', key, element, element % 2],
    isTiny: true,
    cases: {
      SETBIT: (key, element, _, dice) => [['SETBIT', key, element, dice.below(2)]],
      GETBIT: (key, element) => [['GETBIT', key, element]],
      BITFIELD: (key, element) => [['BITFIELD', key, 'INCRBY', 'u4', Math.max(0, element - 4), 1]],
    },
  },
  hyperloglog: {
    add: (key, element) => ['PFADD', key, name(element)],
    isTiny: true,
    cases: { PFADD: (key, element) => [['PFADD', key, name(element)]], PFCOUNT: (key) => [['PFCOUNT', key]] },
  },
};

const SHAPES = [
  { keys: 300_000, size: 10 },
  { keys: 3, size: 1_000_000 },
];

function draw(step: Step, { keys, size }: (typeof SHAPES)[number], seed: string): Batch[] {
  const dice = new Dice(seed);
  return Array.from({ length: RUN_COMMANDS / PIPELINE }, () => {
    const commands: Words[] = [];
    while (commands.length < PIPELINE) commands.push(...step(`key:${dice.below(keys)}`, dice.below(size), size, dice));
    return batchOf(commands);
  });
}

/** Thousands of commands per processor-second. */
async function drive(server: Server, batches: readonly Batch[]): Promise<number> {
  const [before, endsAt] = [processorSeconds(server), performance.now() + RUN_MS];
  let sentCount = 0;
  function* whileThereIsTime(): Generator<Batch> {
    while (sentCount < batches.length && performance.now() < endsAt) yield batches[sentCount++];
  }
  await runBatches(server, whileThereIsTime(), CONNECTIONS);
  return (sentCount * PIPELINE) / (processorSeconds(server) - before) / 1000;
}

async function compare(lab: Lab, type: string, shape: (typeof SHAPES)[number], runs: number): Promise<void> {
  const { add, cases, isTiny } = TYPES[type];
  const { keys, size } = shape;
  const servers = await startBoth(lab, NO_LOG);
  const print = (what: string, [ours, theirs]: number[]): void =>
    printRow(
      `${type} of ${size.toLocaleString('en')}`,
      what,
      Math.round(ours),
      Math.round(theirs),
      (ours / theirs).toFixed(2),
    );
  const filling = [...inBatches(keys * size, 500, (at) => add(`key:${Math.floor(at / size)}`, at % size, size))];
  const bytesPerElement: number[] = [];
  for (const server of servers) {
    const empty = residentBytes(server);
    await runBatches(server, filling, 1);
    await sleep(SETTLE_MS);
    bytesPerElement.push((residentBytes(server) - empty) / (keys * size));
    if (type === 'hash') await ask(lab, server, 'SCRIPT', 'LOAD', SCRIPT);
  }
  for (const [title, step] of Object.entries(cases)) {
    const batches = draw(step, shape, title);
    const samples: number[][] = [[], []];
    // Not counted, since it pays for compiling the command.
    for (const server of servers) await drive(server, batches);
    for (let run = 0; run < runs; run++)
      for (const [index, server] of servers.entries()) samples[index].push(await drive(server, batches));
    print(title, samples.map(median));
  }
  if (!isTiny) print('resident bytes per element (less is better)', bytesPerElement);
}

export async function benchTypes(types: readonly string[], runs: number): Promise<void> {
  printHead('data', 'thousands per processor-second', 'Picket', 'Valkey', 'Picket / Valkey');
  for (const type of types) for (const shape of SHAPES) await inLab((lab) => compare(lab, type, shape, runs));
}
