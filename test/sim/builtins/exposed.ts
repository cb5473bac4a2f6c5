// Hands the product's objects to the run: a node and a Raft member as they are made, and what REST would serve.
import { type RaftOptions, Raft as ShippingRaft } from '../../../control-plane/raft/raft.ts';
import { DEFAULT_SETTINGS } from '../../../control-plane/raft/settings.ts';
import { Node as ShippingNode } from '../../../node/node.ts';
import { running } from '../os/scheduler.ts';

export class Node extends ShippingNode {
  constructor(...parts: ConstructorParameters<typeof ShippingNode>) {
    super(...parts);
    running.thread.process.exposed.node = this;
  }
}

export class Raft extends ShippingRaft {
  /** A run is far too short to meet the usual sizes for a snapshot and its pieces. */
  constructor(options: RaftOptions, nowMs: number) {
    const snapshotEntries = running.thread.process.scheduler.chance.pick([3, 10, 1024]);
    super({ ...options, settings: { ...DEFAULT_SETTINGS, snapshotEntries, batchLength: 700 } }, nowMs);
    running.thread.process.exposed.raft = this;
  }
}

export async function serveHttp({ sentinel, operator }): Promise<void> {
  Object.assign(running.thread.process.exposed, { sentinel, operator });
}
