// What passes between sentinels and nodes: the real ends of their links, joined in memory, on a mock clock.
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { FIRST_REPORT } from '../../bench/stand-in.ts';
import { NodeLinks } from '../../control-plane/links/node-links.ts';
import { Supervisor } from '../../control-plane/supervisor.ts';
import { EMPTY_TOPOLOGY } from '../../control-plane/topology/changes.ts';
import { sealed } from '../../control-plane/topology/shard-steps.ts';
import { Editions } from '../../node/replication/editions.ts';
import { SentinelLinks } from '../../node/replication/sentinel-links.ts';
import type { Group, NodeRecord } from '../../protocol/topology.ts';
import { Wire } from '../../runtime/wire.ts';
import { MemoryWire } from '../fuzz/memory-wire.ts';
import { healthyGroup, REIGN } from './groups.ts';

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setImmediate', 'performance'] });
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

class MemorySentinel {
  readonly supervisor = new Supervisor('run', 0);
  readonly links: NodeLinks;
  reign = REIGN;

  constructor(group: Group, isLeading: boolean) {
    const { supervisor } = this;
    supervisor.topology = { ...EMPTY_TOPOLOGY, version: group.version, groups: [group] };
    this.links = new NodeLinks({
      supervisor,
      secret: undefined,
      id: 'id',
      reign: () => this.reign,
      isLeading: () => isLeading,
      state: () => ({ topology: supervisor.topology, custody: null }),
      roster: () => ({ version: 1, sentinels: [] }),
      superseded: () => {},
      warn: expect.unreachable,
      changed: () => {},
    });
    this.links.publish();
  }

  get group() {
    return this.supervisor.topology.groups[0];
  }

  seal(...shardIds: number[]) {
    for (const id of shardIds) {
      this.links.remember(this.group);
      this.supervisor.apply({ type: 'shard', group: 'main', shard: sealed(this.group.shards[id]), why: '' });
    }
    this.links.publish();
  }
}

class MemoryNode {
  group: Group | undefined;
  report = FIRST_REPORT;
  updateCount = 0;
  readonly editions = new Editions();
  readonly links: SentinelLinks;
  /** One for each sentinel. */
  readonly paths: { near: MemoryWire; far: MemoryWire; isCut: boolean; sent: number; received: number }[] = [];

  constructor(node: NodeRecord, sentinels: MemorySentinel[]) {
    vi.spyOn(Wire, 'dial').mockImplementation(({ port }, listener) => {
      const [near, far] = [Object.assign(new MemoryWire(), { listener }), new MemoryWire()];
      far.listener = sentinels[port].links.accept(far.asWire());
      this.paths.push({ near, far, isCut: false, sent: 0, received: 0 });
      return near.asWire();
    });
    const parts = {
      sentinels: sentinels.map((_, port) => ({ host: '127.0.0.1', port })),
      secret: undefined,
      node,
      editions: this.editions,
      report: () => this.report,
      reportAgeMs: () => 0,
      updated: (_: unknown, group: Group) => {
        this.group = group;
        this.updateCount++;
      },
      told: () => {},
      complain: (text: string) => expect(text).toContain('pledged'),
    };
    this.links = new SentinelLinks(parts, { reign: REIGN, holding: null, roster: null });
    this.run(1000);
    this.count();
  }

  /** With no time passing, only what was sent at once arrives. */
  run(durationMs: number) {
    for (let left = durationMs; left >= 0; left--) {
      for (const path of this.paths.filter(({ isCut }) => !isCut)) {
        const [forth, back] = [path.near.take(), path.far.take()];
        path.sent += forth.length;
        path.received += back.length;
        path.far.receive(forth);
        path.near.receive(back);
        if (!path.near.isOpen) path.near.close();
      }
      if (left > 0) vi.advanceTimersByTime(1);
    }
  }

  /** The bytes since the last call. */
  count() {
    const counts = { sent: this.paths.map(({ sent }) => sent), received: this.paths.map(({ received }) => received) };
    for (const path of this.paths) path.sent = path.received = 0;
    this.updateCount = 0;
    return counts;
  }
}

/** The node is the replica of shard 0, and the first sentinel leads. */
function linked(shardCount: number) {
  const group = healthyGroup('main', shardCount);
  const sentinels = [true, false, false].map((isLeading) => new MemorySentinel(group, isLeading));
  const seal = (...shardIds: number[]) => {
    for (const sentinel of sentinels) sentinel.seal(...shardIds);
  };
  return { sentinels, seal, record: group.nodes[1], node: new MemoryNode(group.nodes[1], sentinels) };
}

const range = (first: number, count: number) => Array.from({ length: count }, (_, index) => first + index);

test('a heartbeat is a few bytes, and otherwise only what changed', () => {
  const { node, record, sentinels } = linked(3);
  node.run(1000);
  for (const bytes of node.count().sent) expect(bytes).toBeLessThanOrEqual(10 * 5);
  node.report = { ...node.report, keys: 7 };
  node.run(110);
  for (const bytes of node.count().sent) expect(bytes).toBeLessThan(60);
  for (const { supervisor } of sentinels) expect(supervisor.reportOf(record)).toEqual(node.report);
});

test('figures that change all the time go twice a second, and any other news brings them at once', () => {
  const { node, record, sentinels } = linked(3);
  const keysHeard = new Set();
  for (let keys = 1; keys <= 20; keys++) {
    node.report = { ...node.report, keys };
    node.run(100);
    keysHeard.add(sentinels[0].supervisor.reportOf(record)?.keys);
  }
  expect([keysHeard.size >= 4, keysHeard.size <= 6]).toEqual([true, true]);
  for (const change of [{ keys: 0 }, { keys: 1 }, { keys: 2, leaving: true }, { roomBytes: 1000 }]) {
    node.report = { ...node.report, ...change };
    node.run(110);
    expect(sentinels[0].supervisor.reportOf(record)).toEqual(node.report);
  }
});

test.each([2, 250])("a change of a node's own shard comes at once, and is as small with %i shards", (shardCount) => {
  const { node, seal, sentinels } = linked(shardCount);
  seal(0);
  node.run(0);
  expect(node.group).toEqual(sentinels[0].group);
  for (const bytes of node.count().received) expect(bytes).toSatisfy((count: number) => count > 0 && count < 450);
});

test("other shards' changes come together, and from the leader alone", () => {
  const { node, seal, sentinels } = linked(250);
  for (const id of range(1, 100)) seal(id);
  node.run(3000);
  expect([node.group, node.updateCount]).toEqual([sentinels[0].group, 1]);
  const [fromLeader, ...fromFollowers] = node.count().received;
  expect(fromLeader).toBeLessThan(100 * 70);
  for (const bytes of fromFollowers) expect(bytes).toBeLessThan(30);
});

test.each([[[1]], [range(0, 200)]])('followers make up for a leader that is cut off from the node (%#)', (ids) => {
  const { node, seal, sentinels } = linked(250);
  node.paths[0].isCut = true;
  seal(...ids);
  node.run(600);
  expect(node.group).toEqual(sentinels[1].group);
});

test('a node that has lost the base of an update asks, and is brought up to date from what it has', () => {
  const { node, sentinels } = linked(250);
  const [leader, follower] = sentinels;
  node.paths[1].isCut = true;
  for (const id of range(1, 20)) {
    leader.seal(id);
    node.run(5);
  }
  follower.seal(...range(1, 20), 0);
  node.paths[1].isCut = false;
  node.run(5);
  expect(node.group).toEqual(follower.group);
  expect(node.count().received[1]).toBeLessThan(3000);
});

test('a patch is never applied to another history that has the same version', () => {
  const { node, sentinels } = linked(3);
  const [leader, restored] = sentinels;
  leader.seal(1);
  node.run(110);
  restored.seal(2, 0);
  node.run(5);
  expect(node.group).toEqual(restored.group);
  expect(node.group?.shards[1].master).not.toBeNull();
});

test('a node that pledges is sent its group again, since it may have refused it from that quorum before', () => {
  const { node, sentinels } = linked(3);
  const reign = { ...REIGN, generation: 1 };
  for (const sentinel of sentinels) sentinel.reign = reign;
  node.links.takePapers({ reign, holding: { group: null, epoch: 1 }, roster: null });
  node.run(1000);
  expect(node.updateCount).toBe(1);
});
