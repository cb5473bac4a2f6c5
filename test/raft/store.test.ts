// Raft's file after crashes, damage and a failing disk.
import {
  appendFileSync,
  copyFileSync,
  fdatasync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { foundingWrite, secedingWrite, type Write } from '../../control-plane/raft/records.ts';
import { createStore, readStore, Store } from '../../control-plane/raft/store.ts';
import { headerFrame } from '../../runtime/frame-file.ts';
import { StartupError } from '../../runtime/startup-error.ts';

vi.mock('node:fs', async (importOriginal) => {
  const original = await importOriginal<typeof import('node:fs')>();
  return { ...original, fdatasync: vi.fn(original.fdatasync), appendFileSync: vi.fn(original.appendFileSync) };
});

const header = { owner: 'a', lineage: 'first', joinedIndex: 1 };
const self = { id: 'a', host: '127.0.0.1', port: 21000 };
const founding = foundingWrite([self]);
const write = (index: number): Write => ({
  ballot: { term: 1, votedFor: 'a' },
  commitIndex: index - 1,
  entries: [{ index, term: 1, type: 'command', command: `"é${index}"` }],
});

let dir: string;
let path: string;

beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), 'picket-store-'));
  path = join(dir, 'raft.log');
  createStore(path, header, founding);
});
afterEach(() => rmSync(dir, { recursive: true }));

const open = () => new Store(path, readStore(path));

/** Returns the file's size afterwards. */
async function append(added: Write): Promise<number> {
  const store = open();
  await store.append(added);
  await store.close();
  return statSync(path).size;
}

test('what was appended is read back', async () => {
  await append(write(2));
  await append(write(3));
  expect(readStore(path)).toMatchObject({ header, writes: [founding, write(2), write(3)], isTorn: false });
});

test('a snapshot replaces the file, and later writes follow it', async () => {
  const snapshot = secedingWrite(self, 'state');
  const store = open();
  for (const each of [write(2), write(3), snapshot, write(2)]) await store.append(each);
  await store.close();
  expect(readStore(path)).toMatchObject({ header, writes: [snapshot, write(2)], isCopy: false });
});

test('a copy is known for one, through snapshots too, until the store vouches for it', async () => {
  copyFileSync(path, `${path}.copy`);
  path = `${path}.copy`;
  const store = open();
  await store.append(secedingWrite(self, 'behind'));
  expect(readStore(path).isCopy).toBe(true);
  store.isCopy = false;
  await store.append(secedingWrite(self, 'caught up'));
  await store.close();
  expect(readStore(path).isCopy).toBe(false);
});

test('a write torn at any byte is dropped whole, and the log carries on after it', async () => {
  const intactBytes = await append(write(2));
  await append(write(3));
  const whole = readFileSync(path);
  for (let length = intactBytes + 1; length < whole.length; length++) {
    for (const paddingBytes of [0, whole.length - length]) {
      writeFileSync(path, Buffer.concat([whole.subarray(0, length), Buffer.alloc(paddingBytes)]));
      expect(readStore(path)).toMatchObject({ writes: [founding, write(2)], intactBytes, isTorn: true });
    }
  }
  await append(write(3));
  expect(readFileSync(path)).toEqual(whole);
});

test('damage before the last write names the file and the byte, and the file is left alone', async () => {
  const damagedAt = await append(write(2));
  await append(write(3));
  await append(write(4));
  const bytes = readFileSync(path);
  bytes[damagedAt + 20] ^= 1;
  writeFileSync(path, bytes);
  expect(open).toThrow(StartupError);
  expect(open).toThrow(`${path} is damaged at byte ${damagedAt}`);
  expect(readFileSync(path)).toEqual(bytes);
});

test('a write whose first sector missed the disk is torn if it is the last, and damaged otherwise', async () => {
  const holeAt = statSync(path).size;
  await append(write(2));
  const withHole = (): Buffer => readFileSync(path).fill(0, holeAt, holeAt + 12);
  const last = withHole();
  await append(write(3));
  writeFileSync(path, withHole());
  expect(open).toThrow(`${path} is damaged at byte ${holeAt}`);
  writeFileSync(path, last);
  expect(readStore(path)).toMatchObject({ isTorn: true, intactBytes: holeAt });
});

test('a file that lost its founding write is damaged, not new', () => {
  writeFileSync(path, readFileSync(path).subarray(0, -1));
  expect(open).toThrow('is damaged at byte');
  writeFileSync(path, '');
  expect(open).toThrow('is damaged at byte 0');
});

test('a newer format is refused by name', () => {
  writeFileSync(path, headerFrame({ kind: 'picket-raft-log', format: 2 }));
  expect(open).toThrow(`${path} is in format 2, and this Picket reads format 1`);
});

test('a failed sync is never acknowledged, and neither is any write after it', async () => {
  const store = open();
  vi.mocked(fdatasync).mockImplementationOnce((_, done) => done(new Error('EIO: i/o error')));
  await expect(store.append(write(2))).rejects.toThrow(`${path} cannot be written (EIO: i/o error)`);
  await expect(store.append(write(3))).rejects.toThrow('Invariant broken');
  await store.close();
});

test('a full disk fails the write', async () => {
  const store = open();
  vi.mocked(appendFileSync).mockImplementationOnce(() => {
    throw new Error('ENOSPC: no space left on device');
  });
  await expect(store.append(write(2))).rejects.toThrow('ENOSPC');
  await store.close();
});
