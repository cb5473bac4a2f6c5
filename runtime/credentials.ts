// The three credentials, and the rule that only loopback may go without them.
import { createHash, timingSafeEqual } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { BlockList, isIP } from 'node:net';
import { StartupError } from './startup-error.ts';

export interface Credentials {
  /** Joins processes to one deployment. It is never sent. */
  readonly secret: string | undefined;
  /** What clients give to AUTH. */
  readonly password: string | undefined;
  /** The admin's bearer token. */
  readonly token: string | undefined;
}

const VARIABLES = { secret: 'PICKET_SECRET', password: 'PICKET_PASSWORD', token: 'PICKET_TOKEN' } as const;

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  const family = isIP(host);
  return family === 0 ? host === 'localhost' : loopback.check(host, family === 6 ? 'ipv6' : 'ipv4');
}

function readCredentialFile(variable: string, path: string): string {
  let content: string;
  try {
    content = readFileSync(path, 'utf8');
  } catch (error) {
    throw new StartupError(`${variable} cannot be read: ${(error as Error).message}`);
  }
  // Editors add line ends and byte-order marks, and `trim` removes both.
  const value = content.trim();
  if (value === '') throw new StartupError(`${variable} names ${path}, which is empty`);
  if (/[\r\n\0\ufffd]/.test(value))
    throw new StartupError(`${variable} names ${path}, which is not one line of UTF-8 text`);
  return value;
}

function readCredential(variable: string, environment: NodeJS.ProcessEnv): string | undefined {
  const value = environment[variable] || undefined;
  const path = environment[`${variable}_FILE`];
  // Decoding turns every stray byte into this one character, which would weaken the credential and lock its owner out.
  if (value?.includes('\ufffd')) throw new StartupError(`${variable} is not UTF-8 text`);
  if (!path) return value;
  if (value) throw new StartupError(`both ${variable} and ${variable}_FILE are set; keep one`);
  return readCredentialFile(`${variable}_FILE`, path);
}

export function readCredentials(environment: NodeJS.ProcessEnv): Credentials {
  return {
    secret: readCredential(VARIABLES.secret, environment),
    password: readCredential(VARIABLES.password, environment),
    token: readCredential(VARIABLES.token, environment),
  };
}

export function requireCredentials(bind: string, given: Credentials, needed: readonly (keyof Credentials)[]): void {
  const missing = needed.filter((name) => given[name] === undefined).map((name) => VARIABLES[name]);
  if (missing.length > 0 && !isLoopback(bind)) {
    throw new StartupError(`--bind ${bind} is open to other machines, so ${missing.join(' and ')} must be set`);
  }
}

/** Takes the same time wherever the two differ. */
export function sameSecret(given: string | Uint8Array, expected: string): boolean {
  const digest = (value: string | Uint8Array): Buffer => createHash('sha256').update(value).digest();
  return timingSafeEqual(digest(given), digest(expected));
}
