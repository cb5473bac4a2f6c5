// Patterns, floats and unknown commands get the same answers from Picket as from Redis 7.2.
import { expect, test } from 'vitest';
import { CONNECTION_COMMANDS } from '../../../protocol/commands/table.ts';
import { Dice } from '../../engine/dice.ts';
import { startNode } from '../../harness/servers.ts';
import { testLab } from '../../harness/test-lab.ts';
import { itemsOf, RawConnection } from '../../node/raw-connection.ts';
import { expectAgreement, startPeer } from './comparing.ts';
import { stringsAndKeys } from './dialects/strings.ts';
import { RandomCommands } from './random-commands.ts';

const NAMES = Object.keys(stringsAndKeys.commands);
/** Elsewhere Redis's `long double` has another precision, and its `char` may be unsigned. */
const IS_X64 = process.arch === 'x64';

async function connectToBoth(): Promise<RawConnection[]> {
  const lab = testLab();
  const servers = await Promise.all([startNode(lab), startPeer(lab)]);
  return Promise.all(servers.map((server) => RawConnection.open(lab, server)));
}

const drawText = (dice: Dice, characters: string, maxLength: number): string =>
  Array.from({ length: dice.below(maxLength + 1) }, () => dice.pick([...characters])).join('');

test.runIf(IS_X64)('random patterns match the keys that they match in Redis', async () => {
  const dice = new Dice('patterns');
  const keys = Array.from({ length: 120 }, () => ['SET', drawText(dice, 'aab]^-\\*[\0\xff', 3), '']);
  const patterns = Array.from({ length: 5000 }, () => ['KEYS', drawText(dice, 'ab**?[[[]]^--\\\0\xff', 7)]);
  const replies = await expectAgreement(await connectToBoth(), [...keys, ...patterns], stringsAndKeys.agree);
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

test("random greetings get Redis's replies", async () => {
  const connections = await connectToBoth();
  const random = new RandomCommands(new Dice('hello'));
  const anonymous = (reply: string): string => reply.replace(/\$\d+\r\n7\.2\.\d+/, '').replace(/id\r\n:\d+/, '');
  // One at a time, since Redis leaves a failed authentication unanswered if earlier replies are still unsent.
  for (let count = 0; count < 1000; count++) {
    // No zero byte, since Redis checks a client's name only that far and Picket refuses such a name.
    const greeting = random.next('hello', CONNECTION_COMMANDS.hello.syntax).map((word) => word.replaceAll('\0', ''));
    await expectAgreement(connections, [greeting], (_, ours, theirs) => anonymous(ours) === anonymous(theirs));
  }
});
