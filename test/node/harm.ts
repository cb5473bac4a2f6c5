// Things that happen to a stopped node's files.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FRAME_HEADER_BYTES, frameSize } from '../../protocol/frame.ts';
import { headerFrame } from '../../runtime/frame-file.ts';

export const IDENTITY = 'node.json';

/** A negative position counts from the end. */
export function flipByte(path: string, position: number): void {
  const bytes = readFileSync(path);
  bytes[position < 0 ? bytes.length + position : position] ^= 0x40;
  writeFileSync(path, bytes);
}

export function zeroBytes(path: string, start: number, end: number): void {
  writeFileSync(path, readFileSync(path).fill(0, start, end));
}

export function changeHeader(path: string, change: object): void {
  const bytes = readFileSync(path);
  const size = frameSize(bytes, 0);
  const header = { ...JSON.parse(bytes.toString('utf8', FRAME_HEADER_BYTES, size)), ...change };
  writeFileSync(path, Buffer.concat([headerFrame(header, header), bytes.subarray(size)]));
}

export function identityIn(dir: string): { id: string; doubt: boolean; run: object } {
  return JSON.parse(readFileSync(join(dir, IDENTITY), 'utf8'));
}

export function changeIdentity(path: string, change: object): void {
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), ...change }));
}

export function losePower(dir: string): void {
  changeIdentity(join(dir, IDENTITY), { run: { ...identityIn(dir).run, bootId: 'earlier', stoppedCleanly: false } });
}
