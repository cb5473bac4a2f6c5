// A cap on a process's memory, under which holding on to a flood ends the process.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { Server } from '../harness/servers.ts';

export const MB = 1 << 20;
/** Buffers are freed only when V8 collects them, which it does once for every 64 MB or so. */
export const HEADROOM_BYTES = 192 * MB;

/** From now on it can allocate only `HEADROOM_BYTES` more than it has. */
export function capMemory({ program: { pid } }: Server): void {
  const usedBytes = 1024 * Number(/^VmData:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
  execFileSync('prlimit', [`--pid=${pid}`, `--data=${usedBytes + HEADROOM_BYTES}:`]);
}

/** Offers the request `count` times, as fast as the server takes it. The copies share one buffer. */
export function flood(socket: Socket, request: string, count: number): void {
  const bytes = Buffer.from(request, 'latin1');
  for (let sent = 0; sent < count; sent++) socket.write(bytes);
}
