// DUMP and RESTORE: every type comes back the same, the forms of other versions are read, and damage changes nothing.
import { beforeAll, expect, test } from 'vitest';
import { crc64 } from '../../node/rdb/crc64.ts';
import { ListpackWriter } from '../../node/rdb/listpack.ts';
import { sealPayload } from '../../node/rdb/payload.ts';
import { RdbWriter } from '../../node/rdb/writer.ts';
import { sliceOfText, textOf } from '../../protocol/bytes.ts';
import { Dice } from '../engine/dice.ts';
import { type Server, startNode } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { dumpData } from './dump-data.ts';
import { bulk, itemsOf, RawConnection, type Words } from './raw-connection.ts';
import { BIG_VALUES, HASHES_WITH_DEADLINES, SMALL_VALUES } from './sample-values.ts';

const OK = '+OK\r\n';
const BAD_FORMAT = '-ERR Bad data format\r\n';
const FOOTER_BYTES = 10;
const BLOOMS = [
  ['BF.RESERVE', 'bloom', 0.1, 2],
  ['BF.MADD', 'bloom', ...'abcdefg'],
  ['BF.RESERVE', 'fixed-bloom', 0.01, 10, 'NONSCALING'],
];

const shared = sharedLab();
let node: Server;
let connection: RawConnection;

beforeAll(async () => {
  node = await startNode(shared);
  connection = await RawConnection.open(shared, node);
});

const textIn = (reply: string): string => reply.slice(reply.indexOf('\n') + 1, -2);
const seal = (body: string, version = 11): string =>
  textOf(sealPayload(new RdbWriter().raw(sliceOfText(body)), version));
const bytes = (hex: string): string => Buffer.from(hex.replace(/\s/g, ''), 'hex').toString('latin1');
const short = (hex: string): string => String.fromCharCode(bytes(hex).length) + bytes(hex);

async function payloadsOf(commands: Words[]): Promise<[key: string, payload: string][]> {
  const replies = await connection.pipeline([['FLUSHALL'], ...commands]);
  expect(replies.filter((reply) => reply[0] === '-')).toEqual([]);
  const keys = itemsOf(await connection.call('KEYS', '*'))
    .map(textIn)
    .sort();
  const payloads = await connection.pipeline(keys.map((key) => ['DUMP', key]));
  return keys.map((key, index) => [key, textIn(payloads[index])]);
}

const DEADLINE = '00 40 94 52 a3 03 00 00';
const ZIPLIST = '17000000 12000000 0400 00 0161 03 f6 02 0162 03 c0e803 ff';
const LISTPACK = '0f000000 0300 8161 02 05 01 c3e8 02 ff';

/** From Redis 8.8: a stream whose entry came with IDMP, and one whose group has two pending entries. */
const PRODUCED_STREAM = `1b0110000001a2e14a472f00000000000000001d1d0000000a0001010001010181660200010201000100018176020401ff01
  81000001a2e14a472f0081000001a2e14a472f00000001004064406401017001017181000001a2e14a472f000100`;
const GROUPED_STREAM = `1b01100000000000000001000000000000000128280000000f00020100010101816602000102010001000181760204010201
  010100018177020401ff020201010100000201016702010202000000000000000100000000000000012d474ae1a201000001000000000000000200
  000000000000012d474ae1a2010000010103616e6e2d474ae1a20100002d474ae1a201000002000000000000000100000000000000010000000000
  00000200000000000000010040644064000000`;

/** Each with a command that reads it, and what that gives. */
const OTHER_FORMS: [what: string, body: string, version: number, read: string, items: string][] = [
  ['a zipmap', `\x09${short('02 0161 0102 78 0000 0162 0000 ff')}`, 2, 'HGETALL', 'a,x,b,'],
  ['a ziplist', `\x0a${short(ZIPLIST)}`, 6, 'LRANGE 0 -1', 'a,5,b,1000'],
  ['a list of ziplists', `\x0e\x01${short(ZIPLIST)}`, 9, 'LRANGE 0 1', 'a,5'],
  ['a hash in a ziplist', `\x0d${short(ZIPLIST)}`, 9, 'HVALS', '5,1000'],
  ['scores in a ziplist', `\x0c${short(ZIPLIST)}`, 9, 'ZRANGE 6 inf BYSCORE', 'b'],
  ['scores as text', '\x03\x02\x01a\x031.5\x01b\xff', 6, 'ZRANGE 0 -1 WITHSCORES', 'b,-inf,a,1.5'],
  ['plain and packed nodes', `\x12\x02\x01\x03big\x02${short(LISTPACK)}`, 10, 'LRANGE 0 -1', 'big,a,5,1000'],
  ['an intset', `\x0b${short('02000000 02000000 ffff 0700')}`, 11, 'SMEMBERS', '-1,7'],
  [
    "Redis's deadlines in a table",
    `\x18${bytes(DEADLINE)}\x02\x03\x01a\x01x\x00\x01b\x01y`,
    12,
    'HPEXPIRETIME FIELDS 2 a b',
    '4000000000002,-1',
  ],
  [
    "Redis's deadlines in a listpack, one of them past",
    `\x19${bytes(DEADLINE)}${short(`24000000 0900 816102 0101 0901 816202 0201 f4 ${DEADLINE} 09 816302 0301 0001 ff`)}`,
    12,
    'HPEXPIRETIME FIELDS 3 a b c',
    '-2,4000000000000,-1',
  ],
];

test("the checksum is Redis's", () => {
  expect(crc64(sliceOfText('123456789'))).toBe(0xe9c6d914c4b8d9can);
  expect(crc64(sliceOfText('456789'), crc64(sliceOfText('123')))).toBe(0xe9c6d914c4b8d9can);
});

test('every value comes back the same, and stays so across a restart', async () => {
  const lab = testLab();
  const payloads = await payloadsOf([...SMALL_VALUES, ...BIG_VALUES, ...HASHES_WITH_DEADLINES, ...BLOOMS]);
  const other = await startNode(lab);
  const replies = await (await RawConnection.open(lab, other)).pipeline(
    payloads.map(([key, payload]) => ['RESTORE', key, 0, payload]),
  );
  expect(new Set(replies)).toEqual(new Set([OK]));
  await other.program.end('SIGTERM');
  expect(await dumpData(lab, await startNode(lab, { dir: other.dir }))).toEqual(await dumpData(lab, node));
  expect(new Map(payloads).get('compressed')?.length).toBeLessThan(40);
});

test.each(OTHER_FORMS)('%s is read', async (_, body, version, read, items) => {
  const [name, ...args] = read.split(' ');
  expect(await connection.call('RESTORE', 'old', 0, seal(body, version), 'REPLACE')).toBe(OK);
  const reply = itemsOf(await connection.call(name, 'old', ...args));
  expect(`${reply.map((item) => (item[0] === ':' ? item.slice(1, -2) : textIn(item)))}`).toBe(items);
});

test("Redis 8.8's streams are read, unless an entry is pending for no consumer", async () => {
  // The second pending entry moves from the consumer's list to that of released entries.
  const released = GROUPED_STREAM.replace(/\s/g, '').replace(/02(\w{32})(\w{32})00(40644064)/, '01$101$2$3');
  const restore = (hex: string): Words => ['RESTORE', 'new', 0, seal(bytes(hex), 14), 'REPLACE'];
  const replies = await connection.pipeline([
    restore(PRODUCED_STREAM),
    ['XLEN', 'new'],
    restore(GROUPED_STREAM),
    restore(released),
    ['XGROUP', 'DELCONSUMER', 'new', 'g', 'ann'],
  ]);
  expect(replies).toEqual([OK, ':1\r\n', OK, expect.stringContaining('XNACK'), ':2\r\n']);
});

test('a lifetime, a deadline and a deadline that has passed', async () => {
  const payload = seal('\x00\x01v');
  const replies = await connection.pipeline([
    ['RESTORE', 'timed', 4e12, payload, 'ABSTTL', 'IDLETIME', 100_000],
    ['PEXPIRETIME', 'timed'],
    ['OBJECT', 'IDLETIME', 'timed'],
    ['RESTORE', 'timed', 0, payload],
    ['RESTORE', 'timed', 4e12, payload, 'REPLACE'],
    ['PEXPIRETIME', 'timed'],
    ['RESTORE', 'timed', 1, payload, 'REPLACE', 'ABSTTL'],
    ['DUMP', 'timed'],
  ]);
  expect(replies).toEqual([
    OK,
    ':4000000000000\r\n',
    expect.stringMatching(/^:(99\d{3}|100\d{3})\r/),
    '-BUSYKEY Target key name already exists.\r\n',
    OK,
    expect.stringMatching(/^:[56]\d{12}\r/),
    OK,
    '$-1\r\n',
  ]);
  expect(await connection.call('MIGRATE', 'host', 1, 'key', 0, 1)).toContain('DUMP and RESTORE');
});

test.each([
  ['an unknown form', '\x1c\x00'],
  ["Valkey's form under Redis's version", `\x16\x01\x01a\x01b${bytes(DEADLINE)}`],
  ['an empty list', '\x01\x00'],
  ['a count beyond the data', `\x01\x81${bytes('7fffffffffffffff')}\x01a`],
  ['a string beyond the data', `\x00\x80${bytes('1fffffff')}a`],
  ['a compressed string that claims too much', `\x00\xc3\x02\x80${bytes('1fffffff')}\x00a`],
  ['a repeat from before the start', '\x00\xc3\x04\x04\x00a\x20\x01'],
  ['a repeated member', '\x02\x02\x011\xc0\x01'],
  ['a repeated field', '\x04\x02\x01a\x01b\x01a\x01c'],
  ['a field with no value', `\x10${short(LISTPACK)}`],
  ['a score that is no number', `\x05\x01\x01a${bytes('000000000000f87f')}`],
  ['an intset out of order', `\x0b${short('02000000 02000000 0700 ffff')}`],
  ["another module's value", `\x07\x81${bytes('0123456789abcdef')}\x00`],
  ['bytes after the value', '\x00\x01ab'],
])('%s is refused', async (_, body) => {
  expect(await connection.call('RESTORE', 'bad', 0, seal(body))).toBe(BAD_FORMAT);
});

/** A small payload for a stream whose entries share a name of a megabyte. */
function swellingPayload(count: number): string {
  const listpack = new ListpackWriter(1 << 30).integer(count).integer(0).integer(1);
  listpack.string(sliceOfText('n'.repeat(1 << 20))).integer(0);
  for (let index = 1; index <= count; index++) listpack.integer(2).integer(index).integer(0).integer(0).integer(4);
  const writer = new RdbWriter()
    .byte(15)
    .length(1)
    .string(sliceOfText('\0'.repeat(16)))
    .string(listpack.finish());
  return textOf(sealPayload(writer.length(count).length(count).length(0).length(0)));
}

test('a value that would come to over a gigabyte, alone or with the rest of its transaction, is refused', async () => {
  const replies = await connection.pipeline([
    ['RESTORE', 'bad', 0, swellingPayload(1024)],
    ['MULTI'],
    ['SET', 'kept', 'v'.repeat(1 << 20)],
    ['RESTORE', 'kept', 0, swellingPayload(1023), 'REPLACE'],
    ['EXEC'],
    ['STRLEN', 'kept'],
  ]);
  expect(replies[0]).toBe('-ERR Bad data format: it holds more than 1 GB\r\n');
  expect(itemsOf(replies[4])).toEqual([OK, expect.stringContaining('may change at most 1 GB')]);
  expect(replies[5]).toBe(`:${1 << 20}\r\n`);
});

test('a damaged payload is refused and changes nothing, or else gives a value that is whole', async () => {
  const dice = new Dice('damage');
  const payloads = await payloadsOf([...SMALL_VALUES, ...HASHES_WITH_DEADLINES, ...BLOOMS]);
  const sources = [
    ...payloads.map(
      ([, payload]) => [payload.slice(0, -FOOTER_BYTES), payload.charCodeAt(payload.length - FOOTER_BYTES)] as const,
    ),
    ...OTHER_FORMS.map(([, body, version]) => [body, version] as const),
  ];
  const damage = (text: string): string => {
    const at = dice.below(text.length);
    const added = dice.pick([text.charCodeAt(at) ^ (1 << dice.below(8)), dice.pick([0, 0x7f, 0x80, 0x81, 0xc3, 0xff])]);
    return text.slice(0, at) + String.fromCharCode(added) + text.slice(at + dice.pick([1, 1, 1, 1, 0, 2, 50]));
  };
  const whole = seal(sources[0][0]);
  for (const payload of ['', whole.slice(1), `${whole.slice(0, -1)}x`, seal(sources[0][0], 15)]) {
    expect(await connection.call('RESTORE', 'bad', 0, payload)).toContain('version or checksum are wrong');
  }
  const trials = Array.from({ length: 2000 }, () => {
    const [body, version] = dice.pick(sources);
    return seal(damage(body), version);
  });
  const replies = await connection.pipeline(
    trials.flatMap((payload, key) => [
      ['SET', key, 'kept'],
      ['RESTORE', key, 0, payload, 'REPLACE'],
      ['DUMP', key],
    ]),
  );
  const accepted: Words[] = [];
  for (let at = 1; at < replies.length; at += 3) {
    if (replies[at] !== OK)
      expect([replies[at].slice(0, 20), replies[at + 1]]).toEqual([BAD_FORMAT.trim(), bulk(seal('\x00\x04kept'))]);
    else if (replies[at + 1] !== '$-1\r\n') accepted.push(['RESTORE', 'again', 0, textIn(replies[at + 1]), 'REPLACE']);
  }
  expect(accepted.length).toBeGreaterThan(200);
  expect(accepted.length).toBeLessThan(1000);
  expect(new Set(await connection.pipeline(accepted))).toEqual(new Set([OK]));
  // The log must take whatever was accepted.
  const keyCount = await connection.call('DBSIZE');
  await node.program.end('SIGTERM');
  node = await startNode(shared, { dir: node.dir });
  connection = await RawConnection.open(shared, node);
  expect(await connection.call('DBSIZE')).toBe(keyCount);
});
