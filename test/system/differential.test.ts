// Picket and Redis 7.2 get the same random commands, and must give the same bytes back.
import { expect, test } from 'vitest';
import type { CommandFamily } from '../../protocol/commands/signature.ts';
import * as table from '../../protocol/commands/table.ts';
import { Dice } from '../engine/dice.ts';
import { freePorts, HOST, type Lab } from '../harness/lab.ts';
import { answering, type Server, startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { dumpData, itemsOf, RawConnection } from '../node/raw-connection.ts';
import { EXACT_DEADLINES_END, RandomCommands } from './random-commands.ts';

const { hello, echo, ping } = table.CONNECTION_COMMANDS;
const COMMANDS: CommandFamily = {
  ...table.STRING_COMMANDS,
  ...table.KEY_COMMANDS,
  ...table.EXPIRY_COMMANDS,
  select: table.SERVER_COMMANDS.select,
  hello,
  echo,
  ping,
};
const NAMES = Object.keys(COMMANDS);
const ROUNDS = 500;
const ROUND_COMMANDS = 100;
/** Elsewhere Redis's `long double` has another precision, and its `char` may be unsigned. */
const IS_X64 = process.arch === 'x64';
const JITTER_MS = 60_000;
const TIME_UNITS_MS: Record<string, number> = { ttl: 1000, pttl: 1, expiretime: 1000, pexpiretime: 1 };

async function startRedis(lab: Lab): Promise<Server> {
  const [dir, port] = [lab.folder(), await freePorts()];
  const program = lab.run(['redis-server', '--bind', HOST, '--port', port, '--dir', dir, '--save', '']);
  const redis = { host: HOST, port, dir, program };
  await answering(lab, redis);
  return redis;
}

function sameTime(name: string, ours: number, theirs: number): boolean {
  const unitMs = TIME_UNITS_MS[name];
  const isExact = theirs < 0 || (name.endsWith('time') && theirs * unitMs < EXACT_DEADLINES_END);
  return isExact ? ours === theirs : ours >= 0 && Math.abs(ours - theirs) * unitMs <= JITTER_MS;
}

const abridged = (_: string, value: unknown): unknown => (typeof value === 'string' ? value.slice(0, 200) : value);
const sorted = (reply: string): string => itemsOf(reply).sort().join('');

/** Equal, but for what two servers are free to answer differently. */
function agree([command, ...args]: string[], ours: string, theirs: string): boolean {
  const name = command.toLowerCase();
  if (ours === theirs || ours[0] !== theirs[0] || ours[0] === '-') return ours === theirs;
  if (name in TIME_UNITS_MS) return sameTime(name, Number(ours.slice(1)), Number(theirs.slice(1)));
  if (name === 'keys') return sorted(ours) === sorted(theirs);
  if (name === 'randomkey') return ours !== '$-1\r\n' && theirs !== '$-1\r\n';
  if (name === 'scan') {
    const [one, other] = [itemsOf(ours), itemsOf(theirs)];
    const isWholeWalk = args[0] === '0' && [one, other].every(([cursor]) => cursor === '$1\r\n0\r\n');
    return !isWholeWalk || sorted(one[1]) === sorted(other[1]);
  }
  const anonymous = (reply: string): string => reply.replace(/\$\d+\r\n7\.2\.\d+/, '').replace(/id\r\n:\d+/, '');
  return name === 'hello' && anonymous(ours) === anonymous(theirs);
}

/** Returns Redis's replies. */
async function expectAgreement(connections: RawConnection[], commands: string[][]): Promise<string[]> {
  const [ours, theirs] = await Promise.all(connections.map((connection) => connection.pipeline(commands)));
  const differences = commands.flatMap((command, index) =>
    agree(command, ours[index], theirs[index]) ? [] : [{ command, picket: ours[index], redis: theirs[index] }],
  );
  expect(differences.slice(0, 10).map((difference) => JSON.stringify(difference, abridged))).toEqual([]);
  return theirs;
}

async function connectToBoth(): Promise<RawConnection[]> {
  const lab = testLab();
  const servers = await Promise.all([startNode(lab), startRedis(lab)]);
  return Promise.all(servers.map((server) => RawConnection.open(lab, server)));
}

const drawText = (dice: Dice, characters: string, maxLength: number): string =>
  Array.from({ length: dice.below(maxLength + 1) }, () => dice.pick([...characters])).join('');

function drawRound(dice: Dice, random: RandomCommands, protocol: number): string[][] {
  // Redis leaves a failed authentication unanswered if earlier replies are still unsent, so HELLO only opens a round.
  // It has no zero byte, since Redis checks a client's name only that far and Picket refuses such a name.
  const greeting = random.next('hello', hello).map((word) => word.replaceAll('\0', ''));
  const commands = [greeting, ['HELLO', `${protocol}`]];
  while (commands.length < ROUND_COMMANDS) {
    const name = dice.oneIn(8) ? 'set' : dice.pick(NAMES);
    if (name === 'hello' || (name.startsWith('flush') && !dice.oneIn(10))) continue;
    const command = random.next(name, COMMANDS[name]);
    commands.push(command);
    // A key that is born expired counts in DBSIZE until something finds it, which each server does in its own time.
    if (name === 'set' && command.length > 3) commands.push(['EXISTS', command[1]]);
  }
  return commands;
}

test.each([2, 3])(
  "random commands get Redis's replies in RESP%i, and their data survives a crash",
  async (protocol) => {
    const lab = testLab();
    const [node, redis] = await Promise.all([startNode(lab), startRedis(lab)]);
    const connections = await Promise.all([node, redis].map((server) => RawConnection.open(lab, server)));
    const dice = new Dice(protocol);
    const random = new RandomCommands(dice);
    const succeeded = new Set<string>();
    for (let round = 0; round < ROUNDS; round++) {
      const commands = drawRound(dice, random, protocol);
      const theirs = await expectAgreement(connections, commands);
      for (const [index, [name]] of commands.entries()) if (theirs[index][0] !== '-') succeeded.add(name.toLowerCase());
    }
    expect(NAMES.filter((name) => !succeeded.has(name))).toEqual([]);

    const [data, redisData] = await Promise.all([dumpData(lab, node), dumpData(lab, redis)]);
    const valuesOf = (dump: typeof data) => new Map(Object.entries(dump).map(([key, [value]]) => [key, value]));
    expect(valuesOf(data).size).toBeGreaterThan(0);
    expect(valuesOf(data)).toEqual(valuesOf(redisData));
    await node.program.end();
    node.program.start();
    await answering(lab, node);
    expect(await dumpData(lab, node)).toEqual(data);
  },
);

test.runIf(IS_X64)('random patterns match the keys that they match in Redis', async () => {
  const dice = new Dice('patterns');
  const keys = Array.from({ length: 120 }, () => ['SET', drawText(dice, 'aab]^-\\*[\0\xff', 3), '']);
  const patterns = Array.from({ length: 5000 }, () => ['KEYS', drawText(dice, 'ab**?[[[]]^--\\\0\xff', 7)]);
  const replies = await expectAgreement(await connectToBoth(), [...keys, ...patterns]);
  expect(new Set(replies).size).toBeGreaterThan(100);
});

test.runIf(IS_X64)("sums of random floats have Redis's digits", async () => {
  const dice = new Dice('floats');
  const digits = (maxLength: number): string => drawText(dice, '0123456789', maxLength);
  const spellings = [
    () => `${digits(22)}.${digits(22)}`,
    () => `${digits(3)}.${digits(20)}e${dice.pick([0, 0, 0, -4935, 4920]) + dice.below(40) - 20}`,
    () =>
      `0x${drawText(dice, '018f', 18)}.${drawText(dice, '08f', 3)}p${dice.pick([0, -16445]) + dice.below(160) - 80}`,
    () => drawText(dice, '01.ex+- ', 5),
  ];
  const commands = Array.from({ length: 5000 }, (_, index) => {
    return ['INCRBYFLOAT', `${index >> 2}`, dice.pick(['', '-']) + dice.pick(spellings)()];
  });
  const replies = await expectAgreement(await connectToBoth(), commands);
  expect(new Set(replies).size).toBeGreaterThan(1000);
});

test("COMMAND INFO gives Redis's arity and key positions, and an unknown command gets Redis's error", async () => {
  const [ours, theirs] = await Promise.all(
    (await connectToBoth()).map(async (connection) => {
      const infos = itemsOf(await connection.call('COMMAND', 'INFO', ...NAMES)).map(itemsOf);
      const routing = infos.map(([name, arity, , first, last, step]) => [name, arity, first, last, step].join(''));
      const unknown = [
        ['nothing'],
        ['no\0thing', 'a\0b', 'c\r\nd'],
        ['n'.repeat(200), 'a'.repeat(100), 'b'.repeat(100)],
      ];
      return [...routing, ...(await connection.pipeline([...unknown, ['client', 'no\0thing'], ['client']]))];
    }),
  );
  expect(ours.length).toBeGreaterThan(NAMES.length);
  expect(ours).toEqual(theirs);
});
