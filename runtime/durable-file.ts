// Small files that survive a power cut whole, each with the version of its format.
import {
  closeSync,
  existsSync,
  fsync,
  fsyncSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { StartupError } from './startup-error.ts';

/** A file's content is not what Picket wrote, and no crash explains it. */
export class DamageError extends StartupError {
  /** Which file and where, without the advice. */
  readonly finding: string;

  constructor(finding: string) {
    super(`${finding}; it was left as it is, restore it from a copy`);
    this.finding = finding;
  }
}

export function isLackOfRoom(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT', 'EFBIG'].includes((error as NodeJS.ErrnoException).code ?? '');
}

/** Node names the file when it cannot be opened, but not when a read, write or sync of it fails. */
export function withPath(error: unknown, path: string): Error {
  const failure = error as NodeJS.ErrnoException;
  if (failure.syscall === undefined || failure.path !== undefined) return failure;
  return Object.assign(failure, { path, message: `${failure.message} '${path}'` });
}

/** Makes a file's content durable, or a directory's entries (its new, renamed and deleted files). */
export function syncPath(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } catch (error) {
    throw withPath(error, path);
  } finally {
    closeSync(descriptor);
  }
}

export async function syncPathInBackground(path: string): Promise<void> {
  const descriptor = openSync(path, 'r');
  await promisify(fsync)(descriptor).finally(() => closeSync(descriptor));
}

/** After a crash the file holds either its old content or the new, never a mix. */
export function replaceFile(path: string, content: string | Uint8Array): void {
  const temporary = `${path}.tmp`;
  try {
    writeFileSync(temporary, content, { mode: 0o600, flush: true });
  } catch (error) {
    rmSync(temporary, { force: true });
    throw withPath(error, temporary);
  }
  renameSync(temporary, path);
  syncPath(dirname(path));
}

export function requireFormat(path: string, found: unknown, known: number): void {
  if (found === known) return;
  if (found === undefined) throw new DamageError(`${path} names no format, so it is damaged or is not Picket's`);
  throw new StartupError(
    `${path} is in format ${found}, and this Picket reads format ${known}; run the version that wrote it`,
  );
}

export function versionedText(format: number, content: object): string {
  return `${JSON.stringify({ format, ...content }, null, 2)}\n`;
}

export function writeVersioned(path: string, format: number, content: object): void {
  replaceFile(path, versionedText(format, content));
}

/** Reads what `writeVersioned` wrote, or undefined if there is no such file. */
export function readVersioned<Content extends object>(path: string, format: number): Content | undefined {
  if (!existsSync(path)) return undefined;
  let stored: Content & { format: unknown };
  try {
    stored = { ...JSON.parse(readFileSync(path, 'utf8')) };
  } catch (error) {
    const finding = `${path} cannot be read: ${(error as Error).message}`;
    throw error instanceof SyntaxError ? new DamageError(finding) : new StartupError(finding);
  }
  const { format: found, ...content } = stored;
  requireFormat(path, found, format);
  return content as Content;
}
