// One shard and three sentinels in virtual time. Raft is a list that commits in order; all else that decides is real.
import { expect } from 'vitest';
import { planDeclaration } from '../../control-plane/actions/declaration.ts';
import { planSwitchover } from '../../control-plane/actions/shards.ts';
import { requireGroup } from '../../control-plane/requests.ts';
import { Supervisor } from '../../control-plane/supervisor.ts';
import type { Change } from '../../control-plane/topology/changes.ts';
import { groupView } from '../../control-plane/views.ts';
import type { NodeReport } from '../../protocol/link.ts';
import type { GroupDeclaration } from '../../protocol/rest.ts';
import { type NodeRecord, sameMember } from '../../protocol/topology.ts';
import { ModelNode, type Operation } from './model-node.ts';
import { Network } from './network.ts';

export class ModelSentinel {
  readonly name: string;
  readonly supervisor: Supervisor;
  isRunning = true;
  hasNews = true;

  constructor(name: string) {
    this.name = name;
    this.supervisor = new Supervisor(name, 0);
  }
}

export class World {
  readonly network = new Network();
  readonly sentinels = ['leader', 'second', 'third'].map((name) => new ModelSentinel(name));
  readonly nodes: ModelNode[] = [];
  readonly operations: Operation[] = [];
  /** The reasons of the changes that took effect. */
  readonly story: string[] = [];
  /** While true, proposals pile up uncommitted. */
  commitsAreHeld = false;
  readonly proposals: Change[] = [];

  get now() {
    return this.network.now;
  }

  get leader() {
    return this.sentinels[0].supervisor;
  }

  get group() {
    return requireGroup(this.leader.topology, 'main');
  }

  get shard() {
    return this.group.shards[0];
  }

  get view() {
    return groupView(this.group, this.leader);
  }

  get inSync() {
    return this.nodes.filter(({ record }) => this.shard.inSync.some((member) => sameMember(member, record)));
  }

  get master() {
    return this.nodes.find(({ record }) => record.id === this.shard.master);
  }

  addNode(traits: Partial<NodeRecord> = {}) {
    const node = new ModelNode(this, this.nodes.length + 1, traits);
    this.nodes.push(node);
    return node;
  }

  switchOver(to?: ModelNode) {
    this.proposals.push(planSwitchover(this.group, this.shard, to?.record.id, this.leader) as Change);
  }

  run(durationMs: number) {
    for (let left = durationMs; left > 0; left--) this.#tick();
  }

  /** Returns how long it took. */
  runUntil(condition: () => unknown, limitMs = 20_000) {
    const start = this.now;
    while (!condition()) {
      if (this.now - start > limitMs)
        throw new Error(`never: ${condition}\n${this.story.join('\n')}\n${this.view.waitingFor}`);
      this.#tick();
    }
    return this.now - start;
  }

  runUntilHealthy() {
    this.run(5);
    this.runUntil(() => this.view.status === 'healthy');
  }

  /** Lets time pass until the operation ends, or for a second. */
  settle(operation: Operation) {
    for (let left = 1000; left > 0 && operation.outcome === 'held'; left--) this.#tick();
    return operation.outcome;
  }

  linkToSentinels(node: ModelNode) {
    const { record } = node;
    this.#toSentinels(node, (sentinel) => {
      sentinel.supervisor.observer.linked(record, this.now);
      this.#publish(sentinel, node);
    });
  }

  unlinkFromSentinels(node: ModelNode) {
    const { record } = node;
    this.#toSentinels(node, ({ supervisor }) => {
      supervisor.observer.unlinked(record);
      supervisor.observer.foundGone(record);
    });
  }

  report(node: ModelNode, report: NodeReport, stuckMs: number) {
    const { record } = node;
    this.#toSentinels(node, ({ supervisor }) => supervisor.observer.heard(record, report, stuckMs, this.now));
  }

  noteDiscard({ record }: ModelNode) {
    expect(
      this.shard.inSync.map(({ id }) => id),
      'a member discards its data',
    ).not.toContain(record.id);
  }

  /** No acknowledged write is lost and no read is stale: what each operation saw extends what all before it saw. */
  expectLinearizable() {
    const done = this.operations.filter(({ outcome }) => outcome === 'ok');
    const longest = done.reduce((best, { saw }) => (saw.length > best.length ? saw : best), [] as string[]);
    const lost = done.find(({ saw }) => saw.some((value, index) => value !== longest[index]));
    expect(lost, this.story.join('\n')).toBeUndefined();
    const isStale = (later: Operation) =>
      done.some(({ endedAt = 0, saw }) => endedAt < later.startedAt && saw.length > later.saw.length);
    expect(done.find(isStale), this.story.join('\n')).toBeUndefined();
  }

  #toSentinels(node: ModelNode, deliver: (sentinel: ModelSentinel) => void) {
    for (const sentinel of this.sentinels) {
      this.network.send(node, sentinel, () => {
        deliver(sentinel);
        sentinel.hasNews = true;
      });
    }
  }

  #publish(sentinel: ModelSentinel, node: ModelNode) {
    const [group] = sentinel.supervisor.topology.groups;
    if (group) this.network.send(sentinel, node, () => node.adopt(group));
  }

  #commit(change: Change) {
    const tookEffect = this.sentinels.map(({ supervisor }) => supervisor.apply(change))[0];
    if (!tookEffect) return;
    this.story.push(`${this.now}: ${change.why}`);
    for (const sentinel of this.sentinels) {
      sentinel.hasNews = true;
      if (sentinel.isRunning) for (const node of this.nodes) this.#publish(sentinel, node);
    }
  }

  #stepSentinel(sentinel: ModelSentinel) {
    if (!sentinel.isRunning || (!sentinel.hasNews && this.now < sentinel.supervisor.nextDeadline)) return;
    sentinel.hasNews = false;
    const { opinion, proposals } = sentinel.supervisor.step(
      { isLeading: sentinel === this.sentinels[0], voterCount: 3 },
      this.now,
    );
    this.proposals.push(...proposals);
    for (const other of opinion ? this.sentinels.filter((each) => each !== sentinel) : []) {
      this.network.send(sentinel, other, () => {
        if (opinion) other.supervisor.tally.hear(sentinel.name, opinion, this.now);
        other.hasNews = true;
      });
    }
  }

  /** The wait set of the current master always contains the committed in-sync set. */
  #checkWaitSet() {
    const shard = this.leader.topology.groups[0]?.shards[0];
    const member = shard && this.master?.member;
    if (!member?.mastership || member.shard?.epoch !== shard.epoch) return;
    for (const { incarnation } of shard.inSync) {
      const isWaited = incarnation === member.self.incarnation || member.mastership.followers.get(incarnation)?.waited;
      if (!isWaited) throw new Error(`${incarnation} is in sync and not waited for\n${this.story.join('\n')}`);
    }
  }

  #tick() {
    this.network.now++;
    if (!this.commitsAreHeld) for (const change of this.proposals.splice(0)) this.#commit(change);
    this.network.deliver();
    for (const node of this.nodes) if (node.isRunning) node.tick();
    for (const sentinel of this.sentinels) this.#stepSentinel(sentinel);
    this.#checkWaitSet();
  }
}

/** A healthy shard whose first node is master. */
export function healthyShard(declaration: Partial<GroupDeclaration> = {}, traits: Partial<NodeRecord>[] = []) {
  const world = new World();
  const { replicas: count = 1 } = declaration;
  world.proposals.push(
    planDeclaration(world.leader.topology, 'main', { kind: 'replicated', ...declaration }) as Change,
  );
  for (let index = 0; index <= count; index++) world.addNode(traits[index]);
  world.runUntilHealthy();
  world.run(100);
  const [master, ...replicas] = world.nodes;
  return { world, network: world.network, sentinels: world.sentinels, master, replica: replicas[0], replicas };
}
