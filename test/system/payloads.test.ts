// What DUMP gives here restores on Redis and Valkey, and what it gives there restores here.
import { expect, test } from 'vitest';
import { Dice } from '../engine/dice.ts';
import { startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { dumpData } from '../node/dump-data.ts';
import { itemsOf, RawConnection } from '../node/raw-connection.ts';
import { BIG_VALUES, DISPUTED_ENTRY, HASHES_WITH_DEADLINES, SMALL_VALUES } from '../node/sample-values.ts';
import { expectAgreement, startPeer } from './differential/comparing.ts';

const textIn = (reply: string): string => reply.slice(reply.indexOf('\n') + 1, -2);

test.each([
  ['redis-server', []],
  ['valkey-server', HASHES_WITH_DEADLINES],
])('values go to %s and come from it', async (name, more) => {
  const lab = testLab();
  const [picket, peer] = await Promise.all([startNode(lab), startPeer(lab, name)]);
  const [ours, theirs] = await Promise.all([picket, peer].map((server) => RawConnection.open(lab, server)));
  // Redis then checks every element that it is given.
  expect(await theirs.call('CONFIG', 'SET', 'sanitize-dump-payload', 'yes')).toBe('+OK\r\n');
  const move = async (source: RawConnection, target: RawConnection): Promise<void> => {
    await target.call('FLUSHALL');
    for (const key of itemsOf(await source.call('KEYS', '*')).map(textIn)) {
      const reply = await target.call('RESTORE', key, 0, textIn(await source.call('DUMP', key)));
      expect([key, reply]).toEqual([key, '+OK\r\n']);
    }
  };
  // Only Valkey has deadlines for fields, and its rules for a group's lag are not Redis's.
  const dataOf = async (server: typeof peer): Promise<string[]> =>
    Object.entries(await dumpData(lab, server))
      .map(([key, [value, exact]]) => key + value + (more.length === 0 && value.startsWith('hash') ? '' : exact))
      .map((text) => text.replace(/lag\r\n[:$]-?\d+/g, ''))
      .sort();
  for (const [source, target] of [
    [ours, theirs],
    [theirs, ours],
  ]) {
    await source.pipeline([['FLUSHALL'], ...SMALL_VALUES, ...BIG_VALUES, ...more]);
    if (target === ours || name === 'redis-server') await source.call(...DISPUTED_ENTRY);
    await move(source, target);
    const data = await dataOf(picket);
    expect(data.length).toBeGreaterThan(30);
    expect(data).toEqual(await dataOf(peer));
  }
});

test("RESTORE's options get Redis's replies, and short strings its payloads", async () => {
  const lab = testLab();
  const servers = await Promise.all([startNode(lab), startPeer(lab)]);
  const connections = await Promise.all(servers.map((server) => RawConnection.open(lab, server)));
  const strings = ['', 'text', '-128', '128', '32768', '2147483648', '01'];
  const dumps = await expectAgreement(
    connections,
    strings.flatMap((text) => [
      ['SET', 'key', text],
      ['DUMP', 'key'],
    ]),
  );
  const dice = new Dice('restore');
  const options = [
    'REPLACE',
    'replace',
    'ABSTTL',
    'IDLETIME 5',
    'IDLETIME -1',
    'IDLETIME',
    'FREQ 5',
    'FREQ 256',
    'FREQ x',
  ];
  const commands = Array.from({ length: 500 }, () => {
    const payload = dice.oneIn(5) ? 'not a payload' : textIn(dumps[1 + 2 * dice.below(strings.length)]);
    const chosen = Array.from({ length: dice.below(4) }, () => dice.pick(options).split(' ')).flat();
    const restore = [
      'RESTORE',
      'key',
      dice.pick(['0', '0', '1000000', '4000000000000', '-1', 'x']),
      payload,
      ...chosen,
    ];
    return [restore, [dice.pick(['DUMP', 'PERSIST', 'DEL']), 'key']];
  });
  expect(new Set(await expectAgreement(connections, commands.flat())).size).toBeGreaterThan(15);
});
