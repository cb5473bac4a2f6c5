// The side door's thread. It must never end or close anything, since its descriptors are the main thread's.
import { createServer } from 'node:net';
import { workerData } from 'node:worker_threads';
import type { DoorSetup } from './side-door.ts';
import { descriptorOf, takeHandle } from './wire.ts';

/** Node cannot free a handle without closing its descriptor, so each connection costs a few hundred bytes for good. */
const MAX_CONNECTIONS = 100_000;

const { descriptor, backlog, isOpen, port } = workerData as DoorSetup;
const handles: unknown[] = [];

port.on('message', () => Atomics.wait(isOpen, 0, 0));
createServer({ pauseOnConnect: true }, (socket) => {
  const accepted = descriptorOf(socket);
  handles.push(takeHandle(socket));
  port.postMessage(accepted);
  if (handles.length === MAX_CONNECTIONS) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
})
  // The main thread meets the same failure when it next accepts, and reports it.
  .on('error', () => {})
  .listen({ fd: descriptor }, backlog);
