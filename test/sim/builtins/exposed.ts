// Hands the product's objects to the run: a node and a Raft member as they are made, and what REST would serve.
import { Raft as ShippingRaft } from '../../../control-plane/raft/raft.ts';
import { Node as ShippingNode } from '../../../node/node.ts';
import { running } from '../os/scheduler.ts';

export class Node extends ShippingNode {
  constructor(...parts: ConstructorParameters<typeof ShippingNode>) {
    super(...parts);
    running.thread.process.exposed.node = this;
  }
}

export class Raft extends ShippingRaft {
  constructor(...parts: ConstructorParameters<typeof ShippingRaft>) {
    super(...parts);
    running.thread.process.exposed.raft = this;
  }
}

export async function serveHttp({ sentinel, operator }): Promise<void> {
  Object.assign(running.thread.process.exposed, { sentinel, operator });
}
