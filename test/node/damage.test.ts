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
import { showsSyncBeyond } from '../../node/persistence/sync-mark.ts';
import { FRAME_HEADER_BYTES, frameSize } from '../../protocol/frame.ts';
import { until } from '../harness/lab.ts';
import { ask, launchNode, startNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { changeHeader, flipByte, IDENTITY, identityIn, losePower, zeroBytes } from './harm.ts';
import { filesOf, refusalOf, restart } from './standalone.ts';

const SNAPSHOT = '00000002.snapshot';
const LOG = '00000002.log';
const lab = sharedLab();
/** The directory of a killed node, with `saved` in its snapshot, and `first` and `last` in a frame each of its log. */
let original: string;
let firstFrameAt: number;
let lastFrameAt: number;

beforeAll(async () => {
  const node = await startNode(lab, { appendfsync: 'no' });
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
    ['with zeros, then data', 'power cut', (path) => zeroBytes(path, firstFrameAt, lastFrameAt), ['a', null, null]],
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

describe('a block of zeros in the middle of a log', () => {
  const SECTOR_BYTES = 512;

  /** Kills a node with three writes of several sectors each, and zeroes one sector of the second. */
  async function holedDirectory(appendfsync: string, beforeKill: (log: string) => unknown): Promise<string> {
    const node = await startNode(lab, { appendfsync });
    for (const key of ['before', 'holed', 'after']) await ask(lab, node, 'SET', key, 'v'.repeat(4 * SECTOR_BYTES));
    const [log] = filesOf(node, 'log');
    await beforeKill(log);
    await node.program.end();
    zeroBytes(log, 6 * SECTOR_BYTES, 7 * SECTOR_BYTES);
    return node.dir;
  }

  test('ends the log after a power cut, in doubt, if it was not synced; after a mere crash it is damage', async () => {
    const dir = await holedDirectory('no', () => {});
    expect(await refusalIn(dir)).toContain('is damaged at byte');
    losePower(dir);
    const node = await startNode(lab, { dir });
    expect(await ask(lab, node, 'KEYS', '*')).toEqual(['before']);
    expect(identityIn(dir).doubt).toBe(true);
  });

  test('is damage, even after a power cut, if the log shows that it was synced', async () => {
    const dir = await holedDirectory('always', (log) =>
      until('a mark', () => showsSyncBeyond(log, 0, 8 * SECTOR_BYTES)),
    );
    losePower(dir);
    expect(await refusalIn(dir)).toContain('is damaged at byte');
  });
});
