// Stand-ins for the modules of which the product uses one or two functions.
import { running } from '../os/scheduler.ts';
import { setTimeout as startTimer } from './globals.ts';

export { createHash, createHmac, timingSafeEqual } from 'node:crypto';
export { arch, release, type } from 'node:os';

let madeCount = 0;

export function randomBytes(count: number): Buffer {
  const bytes = Buffer.allocUnsafe(count);
  // The engine draws its hash seed once, while it loads and before any run.
  for (let at = 0; at < count; at++) bytes[at] = running.thread?.process.scheduler.chance.below(256) ?? ++madeCount;
  return bytes;
}

export const randomInt = (bound: number): number => randomBytes(4).readUInt32LE() % bound;

export const setTimeout = (delayMs: number): Promise<void> => new Promise((resolve) => startTimer(resolve, delayMs));

export const lookup = (host: string): Promise<{ address: string }> => setTimeout(1).then(() => ({ address: host }));

export const createRequire = () => () => ({ tryLock: () => true, version: 'simulated' });

export const totalmem = (): number => 64 * 2 ** 30;
export const freemem = totalmem;

export function setFlagsFromString(): void {}
