// Random commands from the command table, right and wrong, get the same replies from Picket as from a real server.
// Afterwards the replica, and a node that starts from the master's files, hold the same data as the master.
import { cpSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { Dice } from '../../engine/dice.ts';
import { Deployment } from '../../harness/deployment.ts';
import { type Lab, until } from '../../harness/lab.ts';
import { ask, info, type Server, startNode } from '../../harness/servers.ts';
import { sharedLab, testLab } from '../../harness/test-lab.ts';
import { type Dump, dumpData } from '../../node/dump-data.ts';
import { itemsOf, RawConnection } from '../../node/raw-connection.ts';
import { expectAgreement, startPeer } from './comparing.ts';
import { type Dialect, KEYS } from './dialect.ts';
import { RandomCommands } from './random-commands.ts';

const ROUND_COMMANDS = 100;
const SEED = process.env.SEED ?? '';
const folder = join(import.meta.dirname, 'dialects');
const modules: Record<string, Dialect>[] = await Promise.all(
  readdirSync(folder).map((name) => import(join(folder, name))),
);
const dialects = modules.flatMap((exported) => Object.entries(exported));

const shared = sharedLab();
let master: Server;
let replica: Server;

beforeAll(async () => {
  const declaration = { kind: 'replicated', replicas: 1, downAfterMs: 10_000 } as const;
  const nodeFlags = { 'auto-aof-rewrite-percentage': 0 };
  const deployment = await Deployment.start(shared, declaration, { sentinels: 1, nodeFlags });
  ({
    master,
    replicas: [replica],
  } = await deployment.roles());
});

function drawRound(dice: Dice, random: RandomCommands, dialect: Dialect): string[][] {
  const { commands, fillers, syntax, adjust = (command) => [command] } = dialect;
  const names = Object.keys(commands);
  // A key of another type, a key that goes, and one with a deadline, whichever the family.
  const round = [
    ['SET', dice.pick(KEYS), 'text', 'NX'],
    ['PEXPIREAT', dice.pick(KEYS), '4000000000000'],
  ];
  while (round.length < ROUND_COMMANDS) {
    const name = dice.pick(dice.oneIn(5) ? fillers : names);
    round.push(...adjust(random.next(name, syntax?.[name] ?? commands[name].syntax), dice));
  }
  return [['DEL', dice.pick(KEYS), dice.pick(KEYS)], ...round];
}

async function applySettings(lab: Lab, peer: Server, settings: Dialect['settings'] = {}): Promise<void> {
  for (const [name, value] of Object.entries(settings)) {
    const [, usual] = (await ask(lab, master, 'CONFIG', 'GET', name)) as string[];
    lab.defer(() => ask(shared, master, 'CONFIG', 'SET', name, usual));
    for (const server of [master, peer]) await ask(lab, server, 'CONFIG', 'SET', name, value);
  }
}

async function startFromFiles(lab: Lab): Promise<Server> {
  const dir = lab.folder();
  await until('the rewrite to end', async () => (await info(lab, master)).aof_rewrite_in_progress === '0');
  await until('old files to go', () => readdirSync(master.dir).filter((name) => name.endsWith('.log')).length === 1);
  const isData = (path: string): boolean => path === master.dir || /^\d+\.(log|snapshot)$/.test(basename(path));
  cpSync(master.dir, dir, { recursive: true, filter: isData });
  return startNode(lab, { dir });
}

const valuesOf = (dump: Dump) => new Map(Object.entries(dump).map(([key, [value]]) => [key, value]));

test.each(dialects)('%s: replies are those of the peer, and all copies hold the same', async (title, dialect) => {
  const { rounds = 150 } = dialect;
  const lab = testLab();
  const peer = await startPeer(lab, dialect.peer);
  await ask(lab, master, 'FLUSHALL');
  await applySettings(lab, peer, dialect.settings);
  const connections = await Promise.all([master, peer].map((server) => RawConnection.open(lab, server)));
  const dice = new Dice(title + SEED);
  const random = new RandomCommands(dice, dialect.vocabulary);
  const untried = new Set(Object.keys(dialect.commands));
  for (let round = 0; round < rounds; round++) {
    for (const connection of connections)
      expect(itemsOf(await connection.call('HELLO', 2 + (round % 2)))).not.toEqual([]);
    // Late, so that the files hold the end state partly as a snapshot and partly as a log.
    if (round === rounds - 2) await ask(lab, master, 'BGREWRITEAOF');
    const commands = drawRound(dice, random, dialect);
    const replies = await expectAgreement(connections, commands, dialect.agree);
    for (const [at, [name, second]] of commands.entries()) {
      if (replies[at][0] !== '-') for (const tried of [name, `${name}|${second}`]) untried.delete(tried.toLowerCase());
    }
  }
  expect([...untried]).toEqual([]);

  const data = await dumpData(lab, master);
  expect(valuesOf(data).size).toBeGreaterThan(0);
  expect(valuesOf(data)).toEqual(valuesOf(await dumpData(lab, peer)));
  expect(await dumpData(lab, replica)).toEqual(data);
  expect(await dumpData(lab, await startFromFiles(lab))).toEqual(data);
});
