// As much of `node:fs` and `node:fs/promises` as the product uses, over the process's simulated disk.
import { basename } from 'node:path';
import { File } from '../os/disk.ts';
import { running } from '../os/scheduler.ts';
import { Socket } from './net.ts';

export const DATA_DIRECTORY = '/data';
const BOOT_ID = '/proc/sys/kernel/random/boot_id';

/** The directory's has no file. */
interface Descriptor {
  readonly file: File | undefined;
}

const failure = (code: string, syscall: string): Error =>
  Object.assign(new Error(`${code}: ${syscall} failed`), { code, syscall });

function diskError(code: string, syscall: string): Error {
  running.thread.process.hasMetDiskError = true;
  return failure(code, syscall);
}

function fileAt(path: string): File {
  const { disk, isAlive } = running.thread.process;
  const file = disk.files.get(path) ?? (isAlive ? undefined : new File(0));
  if (!file) throw failure('ENOENT', `open ${path}`);
  return file;
}

export const existsSync = (path: string): boolean => path === BOOT_ID || running.thread.process.disk.files.has(path);
export const readdirSync = (): string[] =>
  Array.from(running.thread.process.disk.files.keys(), (path) => basename(path));
export function mkdirSync(): void {}
export function closeSync(): void {}

export function openSync(path: string, flags: string): Descriptor {
  const { process } = running.thread;
  if (path === DATA_DIRECTORY) return { file: undefined };
  if (flags[0] === 'r' || (flags[0] === 'a' && existsSync(path))) return { file: fileAt(path) };
  if (!process.enterSystem()) return { file: new File(0) };
  const file = process.disk.files.get(path) ?? process.disk.create(path);
  file.truncate(0);
  return { file };
}

const statsOf = ({ size, stamp }: File) => ({ size, ino: stamp, ctimeMs: stamp, birthtimeMs: stamp });
export const fstatSync = ({ file }: Descriptor) => statsOf(file as File);
export const statSync = (path: string) => statsOf(fileAt(path));

export function readFileSync(path: string, encoding?: BufferEncoding): string | Buffer {
  const { host, bootCount } = running.thread.process.machine;
  const content = Buffer.from(path === BOOT_ID ? `${host} ${bootCount}` : fileAt(path).content);
  return encoding ? content.toString(encoding) : content;
}

export function readSync({ file }: Descriptor, target: Buffer, at: number, length: number, position: number): number {
  const { content } = file as File;
  return content.copy(target, at, Math.min(position, content.length), Math.min(position + length, content.length));
}

export function writeSync(
  target: Descriptor | Socket,
  bytes: Buffer,
  start = 0,
  length = bytes.length - start,
): number {
  if (target instanceof Socket) return target.writeNow(bytes.subarray(start, start + length));
  const { process } = running.thread;
  if (!process.enterSystem()) return length;
  // A full disk may take the start of a write, and a kill may come between that and the rest.
  const isShort = length > 1 && process.scheduler.chance.of(process.disk.isFull ? 0.3 : 0.01);
  if (process.disk.isFull && !isShort) throw diskError('ENOSPC', 'write');
  const count = isShort ? 1 + process.scheduler.chance.below(length - 1) : length;
  target.file?.append(bytes.subarray(start, start + count));
  return count;
}

export function writeFileSync(target: string | Descriptor, data: string | Buffer, options?: { flush?: boolean }): void {
  const descriptor = typeof target === 'string' ? openSync(target, 'w') : target;
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  for (let at = 0; at < bytes.length; ) at += writeSync(descriptor, bytes, at);
  if (options?.flush) fsyncSync(descriptor);
}
export const appendFileSync = writeFileSync;

export function ftruncateSync({ file }: Descriptor, size: number): void {
  if (running.thread.process.enterSystem()) file?.truncate(size);
}
export const truncateSync = (path: string, size: number): void => ftruncateSync({ file: fileAt(path) }, size);

export function renameSync(from: string, to: string): void {
  const { process } = running.thread;
  const file = fileAt(from);
  if (process.enterSystem()) process.disk.change((files) => files.set(to, file).delete(from));
}

export function rmSync(path: string, options?: { force?: boolean }): void {
  const { process } = running.thread;
  if (!options?.force) fileAt(path);
  if (existsSync(path) && process.enterSystem()) process.disk.change((files) => files.delete(path));
}

function syncDurationMs(): number {
  const { disk, scheduler } = running.thread.process;
  return disk.syncMs * disk.slowdown * scheduler.chance.between(0.5, 1.5);
}

export function fsyncSync({ file }: Descriptor): void {
  const { thread } = running;
  if (!thread.process.enterSystem()) return;
  if (thread.process.disk.isFailing) throw diskError('EIO', 'fsync');
  thread.time += syncDurationMs();
  thread.process.disk.beginSync(file)();
}
export const fdatasyncSync = fsyncSync;

function inBackground<Result>(work: () => Result): Promise<Result> {
  const { thread } = running;
  const ready = new Promise<void>((resolve) => thread.process.scheduler.at(thread.time + 0.1, resolve, thread));
  return ready.then(work);
}

export function fdatasync({ file }: Descriptor, done: (error: Error | null) => void): void {
  const { thread } = running;
  const { process } = thread;
  if (!process.enterSystem()) return;
  const finish = process.disk.beginSync(file);
  const end = (): void => {
    if (!process.disk.isFailing) finish();
    done(process.disk.isFailing ? diskError('EIO', 'fsync') : null);
  };
  process.scheduler.at(thread.time + syncDurationMs(), end, thread);
}
export const fsync = fdatasync;

export const rm = (path: string, options?: object): Promise<void> => inBackground(() => rmSync(path, options));

export const open = (path: string, flags: string) =>
  inBackground(() => {
    const descriptor = openSync(path, flags);
    const sync = () =>
      new Promise<void>((resolve, reject) => fdatasync(descriptor, (error) => (error ? reject(error) : resolve())));
    return { sync, datasync: sync, close: () => inBackground(() => {}) };
  });
