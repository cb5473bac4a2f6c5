// Subscribers and caching clients are sent what Redis 7.2 sends them, and every command has Redis's keyspace events.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { PUBSUB_COMMANDS } from '../../../protocol/commands/table.ts';
import { Dice } from '../../engine/dice.ts';
import { Deployment } from '../../harness/deployment.ts';
import { ask, type Server } from '../../harness/servers.ts';
import { sharedLab, testLab } from '../../harness/test-lab.ts';
import { drain } from '../../node/pushes.ts';
import { encode, itemsOf, RawConnection } from '../../node/raw-connection.ts';
import { startPeer } from './comparing.ts';
import { type Dialect, KEYS, sorted, words } from './dialect.ts';
import { RandomCommands } from './random-commands.ts';

const SEED = process.env.SEED ?? '';
const folder = join(import.meta.dirname, 'dialects');
const modules: Record<string, Dialect>[] = await Promise.all(
  readdirSync(folder).map((name) => import(join(folder, name))),
);
const dialects = modules.flatMap((exported) => Object.entries(exported)).filter(([, { peer }]) => peer === undefined);

const shared = sharedLab();
let master: Server;
let replica: Server;
let redis: Server;

beforeAll(async () => {
  const declaration = { kind: 'replicated', replicas: 1, downAfterMs: 10_000 } as const;
  const roles = await (await Deployment.start(shared, declaration, { sentinels: 1 })).roles();
  [master, replica, redis] = [roles.master, ...roles.replicas, await startPeer(shared)];
});

/** Each step is sent by one of a few connections, and then all that each of them has got is compared. */
async function expectSameTraffic(stepCount: number, draw: () => [number, string[][]], blur = (reply: string) => reply) {
  const lab = testLab();
  const sides = await Promise.all(
    [master, redis].map(async (server) => {
      const connections = await Promise.all([0, 1, 2].map(() => RawConnection.open(lab, server)));
      const ids = await Promise.all(connections.map(async (one) => (await one.call('CLIENT', 'ID')).slice(1, -2)));
      return { connections, ids };
    }),
  );
  const seen = new Set<string>();
  for (let step = 0; step < stepCount; step++) {
    const [sender, commands] = draw();
    const [ours, theirs] = await Promise.all(
      sides.map(async ({ connections, ids }) => {
        const spelled = commands.map((command) => command.map((word) => (/^#\d$/.test(word) ? ids[+word[1]] : word)));
        const own = await drain(connections[sender].send(spelled.map(encode).join('')));
        const traffic = await Promise.all(connections.map(drain));
        traffic[sender].unshift(...own);
        const showsId = commands.some((command) => /getredir|trackinginfo/i.test(command[1]));
        const anonymous = (reply: string): string =>
          reply.includes('proto')
            ? 'hello'
            : reply.replace(/:(\d+)/, (all, id) => (showsId && ids.includes(id) ? `#${ids.indexOf(id)}` : all));
        return traffic.map((replies) => replies.map((reply) => blur(anonymous(reply))).sort());
      }),
    );
    expect({ step, sender, commands, traffic: ours }).toEqual({ step, sender, commands, traffic: theirs });
    for (const reply of theirs.flat()) seen.add(reply);
  }
  return [...seen].join('');
}

test('subscribers get the same confirmations and messages', async () => {
  const dice = new Dice(`pubsub${SEED}`);
  const random = new RandomCommands(dice, { channel: () => dice.pick(['', 'k\0\xff', ...words('a ab b')]) });
  const all = Object.entries(PUBSUB_COMMANDS);
  const rows = [...all, ...all.filter(([name]) => /^(s?publish|subscribe)$/.test(name))];
  const others = [
    words('HELLO 2'),
    words('HELLO 3'),
    words('HELLO 3'),
    words('HELLO 3'),
    ['RESET'],
    words('GET none'),
    ['PING'],
  ];
  const draw = (): [number, string[][]] => {
    const [name, { syntax }] = dice.pick(rows);
    const command = dice.oneIn(6) ? dice.pick(others) : random.next(name, syntax);
    return [dice.below(3), dice.oneIn(10) && name.endsWith('publish') ? [['MULTI'], command, ['EXEC']] : [command]];
  };
  // Redis lists channels, and leaves all of them, in the order of its hash table.
  const blur = (reply: string): string => {
    if (reply.includes('unsubscribe\r\n')) return reply[0] + itemsOf(reply)[0] + itemsOf(reply)[2];
    return reply[0] === '*' && !reply.includes('message\r\n') ? sorted(reply) : reply;
  };
  const seen = await expectSameTraffic(800, draw, blur);
  for (const kind of ['\nmessage', 'pmessage', 'smessage']) expect(seen).toContain(kind);
});

test('caching clients get the same answers and invalidations', async () => {
  const dice = new Dice(`tracking${SEED}`);
  const key = (): string => dice.pick(words('a ab b'));
  // NOLOOP only with BCAST: otherwise Picket goes on tracking a key for its writer, and Redis does not.
  const options = ['BCAST', 'BCAST NOLOOP', 'OPTIN', 'OPTOUT', 'REDIRECT #2', 'REDIRECT 0', 'REDIRECT', 'what'].map(
    words,
  );
  const option = (): string[] => (dice.oneIn(2) ? [] : dice.pick([...options, ['BCAST', 'PREFIX', key()]]));
  // Redis may tell a client of keys that it read before it stopped tracking, so all are invalidated then.
  const stop = [words('CLIENT TRACKING OFF'), words('MSET a 1 ab 1 b 1')];
  const choices = [
    () => [['CLIENT', 'TRACKING', 'ON', ...option(), ...option()]],
    () => dice.pick([stop, [words('HELLO 2')], [words('HELLO 3')], [words('HELLO 3')]]),
    () => [
      ['CLIENT', 'CACHING', dice.pick(words('YES NO maybe'))],
      ['GET', key()],
    ],
    () => [['CLIENT', 'CACHING', dice.pick(words('YES NO'))], ['MULTI'], ['GET', key()], ['STRLEN', key()], ['EXEC']],
    () => [['CLIENT', dice.pick(words('GETREDIR TRACKINGINFO'))]],
    () => [...stop, ['CLIENT', 'TRACKING', 'ON', ...dice.pick([[], words('REDIRECT #2')]), ...option()]],
    () => [['CLIENT', 'TRACKING', 'ON', 'BCAST', 'PREFIX', key()]],
    () => [['MGET', key(), key()]],
    () => [['SET', key(), 'v']],
    () => [dice.oneIn(10) ? ['FLUSHALL'] : [dice.pick(words('DEL GETDEL INCR')), key()]],
  ];
  // A node forgets its table when the last client stops tracking.
  for (const server of [master, redis])
    await (await RawConnection.open(testLab(), server)).call('CLIENT', 'TRACKING', 'ON');
  const opening: [number, string[][]][] = [[2, [['FLUSHALL'], words('SUBSCRIBE __redis__:invalidate')]]];
  // Redis writes a flush's null in the tracking client's protocol, even to a subscriber that speaks the other.
  const blur = (reply: string): string => reply.replace(':invalidate\r\n_', ':invalidate\r\n$-1');
  const seen = await expectSameTraffic(800, () => opening.pop() ?? [dice.below(2), dice.pick(choices)()], blur);
  for (const kind of ['\ninvalidate', 'message\r\n$20\r\n__redis__:invalidate', 'overlaps'])
    expect(seen).toContain(kind);
});

/** Redis looks some keys up twice, and some before it has checked the arguments; those misses are left out. */
function eventsByCommand(events: string[], isRefused: boolean[]): string[] {
  const groups: string[][] = [[]];
  for (const event of events) {
    const group = groups[groups.length - 1];
    if (event === 'mark ') groups.push([]);
    else if (!event.endsWith(' keymiss') || !(isRefused[groups.length - 1] || group.includes(event))) group.push(event);
  }
  return groups.map((group) => group.join('; '));
}

test.each(dialects)("%s: events are Redis's, on the master and on its replica", async (title, dialect) => {
  const { commands, fillers, syntax, vocabulary, adjust = (command) => [command] } = dialect;
  const lab = testLab();
  const dice = new Dice(`events${title}${SEED}`);
  const random = new RandomCommands(dice, vocabulary);
  const clients = await Promise.all([master, redis].map((server) => RawConnection.open(lab, server)));
  for (const server of [master, redis]) {
    await ask(lab, server, 'FLUSHALL');
    await ask(lab, server, 'CONFIG', 'SET', 'notify-keyspace-events', 'AKnm');
    lab.defer(() => ask(shared, server, 'CONFIG', 'SET', 'notify-keyspace-events', ''));
  }
  const subscribers = await Promise.all([master, redis, replica].map((server) => RawConnection.open(lab, server)));
  for (const subscriber of subscribers) await subscriber.call('PSUBSCRIBE', '*');

  const drawn = Array.from({ length: 2000 }, () => {
    if (dice.oneIn(25)) return [dice.oneIn(4) ? ['SET', dice.pick(KEYS), 'text', 'NX'] : ['DEL', dice.pick(KEYS)]];
    const name = dice.pick(dice.oneIn(5) ? fillers : Object.keys(commands));
    return adjust(random.next(name, syntax?.[name] ?? commands[name].syntax), dice);
  });
  // A message after each command tells whose events are whose.
  const sent = drawn.flatMap((group) => [...group, ['PUBLISH', 'mark', '']]);
  const [replies] = await Promise.all(clients.map((client) => client.pipeline(sent)));
  const isRefused = drawn.map((group) =>
    replies.splice(0, group.length + 1).some((reply) => /^(\*1\r\n)?-/.test(reply)),
  );
  const textOf = (push: string): string =>
    itemsOf(push)
      .slice(2)
      .map((item) => item.slice(item.indexOf('\n') + 1, -2))
      .join(' ');
  const [ours, theirs] = await Promise.all(subscribers.slice(0, 2).map(async (one) => (await drain(one)).map(textOf)));
  const [ourGroups, theirGroups] = [ours, theirs].map((events) => eventsByCommand(events, isRefused));
  const differences = drawn.flatMap((group, at) =>
    ourGroups[at] === theirGroups[at]
      ? []
      : [`${JSON.stringify(group).slice(0, 200)}: ${ourGroups[at]} in place of ${theirGroups[at]}`],
  );
  expect(differences.slice(0, 30)).toEqual([]);

  const changes = ours.filter((event) => event !== 'mark ' && !event.endsWith(' keymiss'));
  const forwarded: string[] = [];
  let markCount = 0;
  while (forwarded.length < changes.length || markCount < drawn.length) {
    const event = textOf(await subscribers[2].reply());
    if (event === 'mark ') markCount++;
    else forwarded.push(event);
  }
  expect(changes.length).toBeGreaterThan(20);
  expect(forwarded).toEqual(changes);
});
