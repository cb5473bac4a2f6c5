// The entry of the worker thread.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { sendHeartbeats } from './heartbeats.ts';

sendHeartbeats(workerData, parentPort as MessagePort);
