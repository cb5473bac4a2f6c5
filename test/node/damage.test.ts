// What a crash can leave is repaired. Anything else stops the node, which names the file and changes nothing.
import {
  appendFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { FRAME_HEADER_BYTES, frameSize } from '../../protocol/frame.ts';
import { headerFrame } from '../../runtime/frame-file.ts';
import { until } from '../harness/lab.ts';
import { ask, launchNode, startNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { filesOf, refusalOf, restart } from './standalone.ts';

const SNAPSHOT = '00000002.snapshot';
const LOG = '00000002.log';
const IDENTITY = 'node.json';
const lab = sharedLab();
/** The directory of a killed node, with `saved` in its snapshot, and `first` and `last` in a frame each of its log. */
let original: string;
let firstFrameAt: number;
let lastFrameAt: number;

beforeAll(async () => {
  const node = await startNode(lab);
  await ask(lab, node, 'SET', 'saved', 'a');
  await ask(lab, node, 'SAVE');
  firstFrameAt = statSync(join(node.dir, LOG)).size;
  await ask(lab, node, 'SET', 'first', 'b');
  lastFrameAt = statSync(join(node.dir, LOG)).size;
  await ask(lab, node, 'SET', 'last', 'c');
  await until('the first log to go', () => filesOf(node, 'log').length === 1);
  await node.program.end();
  original = node.dir;
});

type Harm = (path: string) => void;

function copyWith(name: string, harm: Harm): string {
  const dir = lab.folder();
  cpSync(original, dir, { recursive: true });
  harm(join(dir, name));
  return dir;
}

/** A negative position counts from the end. */
function flipByte(path: string, position: number): void {
  const bytes = readFileSync(path);
  bytes[position < 0 ? bytes.length + position : position] ^= 0x40;
  writeFileSync(path, bytes);
}

function changeHeader(path: string, change: object): void {
  const bytes = readFileSync(path);
  const size = frameSize(bytes, 0);
  const header = { ...JSON.parse(bytes.toString('utf8', FRAME_HEADER_BYTES, size)), ...change };
  writeFileSync(path, Buffer.concat([headerFrame(header, header), bytes.subarray(size)]));
}

function changeIdentity(path: string, change: object): void {
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), ...change }));
}

function losePower(dir: string): void {
  changeIdentity(join(dir, IDENTITY), { run: { bootId: 'earlier', logging: 'everysec', stoppedCleanly: false } });
}

const contentsOf = (dir: string) => readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), 'hex')]);

async function refusalIn(dir: string): Promise<string> {
  const before = contentsOf(dir);
  const refusal = await refusalOf((await launchNode(lab, { dir })).program);
  expect(contentsOf(dir)).toEqual(before);
  return refusal;
}

describe('an unfinished write is dropped, and the log goes on', () => {
  test.each<[string, 'crash' | 'power cut', Harm, (string | null)[]]>([
    ['cut in its data', 'crash', (path) => truncateSync(path, statSync(path).size - 1), ['a', 'b', null]],
    ['cut in its length', 'crash', (path) => truncateSync(path, lastFrameAt + 3), ['a', 'b', null]],
    ['cut before its header', 'crash', (path) => truncateSync(path, 0), ['a', null, null]],
    ['ending in zeros', 'power cut', (path) => appendFileSync(path, Buffer.alloc(4096)), ['a', 'b', 'c']],
    ['with a garbled last frame', 'power cut', (path) => flipByte(path, -1), ['a', 'b', null]],
  ])('in a log %s by a %s', async (_, cause, harm, kept) => {
    const dir = copyWith(LOG, harm);
    if (cause === 'power cut') losePower(dir);
    const node = await startNode(lab, { dir });
    await node.program.says(/unfinished write/);
    await ask(lab, node, 'SET', 'later', 'd');
    await restart(lab, node, 'SIGKILL');
    expect(await ask(lab, node, 'MGET', 'saved', 'first', 'last', 'later')).toEqual([...kept, 'd']);
    await node.program.end();
  });
});

describe('damage is refused', () => {
  test.each<[string, () => [flipped: number, reported: number]]>([
    ['its header', () => [FRAME_HEADER_BYTES + 2, 0]],
    ['a length, which then points past its end', () => [firstFrameAt + 2, firstFrameAt]],
    ['a frame that others follow', () => [lastFrameAt - 1, firstFrameAt]],
    ['its last frame, which no crash garbles', () => [-1, lastFrameAt]],
  ])('in a log, in %s', async (_, positions) => {
    const [flipped, reported] = positions();
    const dir = copyWith(LOG, (path) => flipByte(path, flipped));
    expect(await refusalIn(dir)).toContain(`${join(dir, LOG)} is damaged at byte ${reported};`);
  });

  test('in the middle of a log, even after a power cut', async () => {
    const dir = copyWith(LOG, (path) => flipByte(path, lastFrameAt - 1));
    losePower(dir);
    expect(await refusalIn(dir)).toContain(`${join(dir, LOG)} is damaged`);
  });

  const keepHeader: Harm = (path) => truncateSync(path, frameSize(readFileSync(path), 0));
  test.each<[string, string, Harm, string]>([
    [SNAPSHOT, 'with a changed byte', (path) => flipByte(path, -1), 'is damaged'],
    [SNAPSHOT, 'cut between frames', keepHeader, 'is damaged'],
    [SNAPSHOT, 'that is empty', (path) => truncateSync(path, 0), 'is damaged'],
    [SNAPSHOT, 'of another kind', (path) => changeHeader(path, { kind: 'picket-log' }), 'is not a picket-snapshot'],
    [IDENTITY, 'that is not JSON', (path) => writeFileSync(path, '{\n"id":\nx\n}'), 'cannot be read'],
    [IDENTITY, 'without a format', (path) => writeFileSync(path, '{}'), 'names no format'],
    [IDENTITY, 'without its fields', (path) => writeFileSync(path, '{"format":1}'), 'is damaged'],
  ])('in a %s %s', async (name, _, harm, fault) => {
    const dir = copyWith(name, harm);
    expect(await refusalIn(dir)).toContain(`${join(dir, name)} ${fault}`);
  });

  test('where a log has lost its snapshot', async () => {
    const dir = copyWith(SNAPSHOT, rmSync);
    expect(await refusalIn(dir)).toContain(`${join(dir, LOG)} does not continue the files before it`);
  });
});

test.each([
  [LOG, changeHeader],
  [SNAPSHOT, changeHeader],
  [IDENTITY, changeIdentity],
])('a %s of a newer format is refused by name', async (name, change) => {
  const dir = copyWith(name, (path) => change(path, { format: 2 }));
  expect(await refusalIn(dir)).toContain(`${join(dir, name)} is in format 2, and this Picket reads format 1`);
});
