// A group as operators see it: its nodes, its status, and what it is waiting for. Pure.
import { formatAddress } from '../protocol/address.ts';
import type { GroupView, NodeView, ShardView } from '../protocol/rest.ts';
import { findNode, type Group, includesMember, type NodeRecord, nodesOf, type Shard } from '../protocol/topology.ts';
import { elect } from './failover/election.ts';
import type { Evidence } from './health/evidence.ts';
import { sparesOf, supplyOf, vacanciesIn } from './placement/reconciler.ts';
import type { DeclaredGroup } from './requests.ts';

function nodeView(node: NodeRecord, shard: Shard | undefined, evidence: Evidence): NodeView {
  const report = evidence.reportOf(node);
  return {
    id: node.id,
    host: node.host,
    port: node.port,
    zone: node.zone,
    offset: report?.position?.offset ?? null,
    inSync: shard !== undefined && includesMember(shard.inSync, node),
    remote: node.remote,
    health: evidence.healthOf(node),
    keys: report?.keys ?? null,
  };
}

export function shardView(group: Group, shard: Shard, evidence: Evidence): ShardView {
  const nodes = nodesOf(group, shard).map((node) => nodeView(node, shard, evidence));
  return {
    id: shard.id,
    epoch: shard.epoch,
    slots: shard.slots.map((range) => [...range]),
    master: nodes.find(({ id }) => id === shard.master) ?? null,
    replicas: nodes.filter(({ id }) => id !== shard.master),
  };
}

function troubleOf(node: NodeRecord, group: Group, shard: Shard, evidence: Evidence): string | undefined {
  const health = evidence.healthOf(node);
  const report = evidence.reportOf(node);
  if (health !== 'up') return `is ${health}`;
  if (!report) return 'has no link to this sentinel';
  if (report.logError !== null) return `cannot write its log: ${report.logError}`;
  const master = findNode(group, shard.master);
  if (master && evidence.reportOf(master)?.resting.includes(node.id))
    return 'keeps dropping out, and is left out for a while';
  if (!includesMember(shard.inSync, node) && !(node.remote && report.following)) return 'is catching up';
  if (report.wantsInSync !== null) return 'is changing its in-sync set';
  return report.groupVersion === group.version ? undefined : 'has not confirmed the latest topology';
}

function waitsOf(group: DeclaredGroup, shard: Shard, evidence: Evidence): string[] {
  const name = `Shard ${shard.id}`;
  if (shard.master === null) {
    const election = elect(group, shard, evidence, 0);
    const absent =
      'waitingFor' in election
        ? election.waitingFor.filter((node) => node.remote || evidence.healthOf(node) !== 'up')
        : [];
    if (absent.length === 0) return [`${name} is electing a master.`];
    const action = `POST /v1/groups/${group.name}/shards/${shard.id}/accept-data-loss`;
    const names = absent.map(formatAddress).join(' and ');
    return [
      `${name} has no master and waits for ${names}, which may hold writes that no live node has. To go on without: ${action}`,
    ];
  }
  const waits = nodesOf(group, shard).flatMap((node) => {
    const trouble = troubleOf(node, group, shard, evidence);
    return trouble ? [`${name}: ${formatAddress(node)} ${trouble}.`] : [];
  });
  const { minInSync } = group.spec;
  if (shard.inSync.length < minInSync) waits.push(`${name} refuses writes until ${minInSync} nodes are in sync.`);
  if (shard.switchoverTo !== null) waits.push(`${name} is switching over.`);
  return waits;
}

function placementWaitsOf(group: DeclaredGroup, evidence: Evidence): string[] {
  const { spec, shards } = group;
  const isFull = (shard: Shard): boolean =>
    [false, true].every((remote) => vacanciesIn(group, spec, shard, remote) === 0);
  if (shards.length > 0 && shards.every(isFull)) return [];
  const { shortage, remoteShortage, refused } = supplyOf(group, spec, evidence);
  if (shortage + remoteShortage === 0) return ['Spare nodes are being given their places.'];
  const need = (count: number, flags: string): string[] =>
    count === 0 ? [] : [`${count} more empty ${count === 1 ? 'node is' : 'nodes are'} needed, started with ${flags}.`];
  return [
    ...need(shortage, `--group ${group.name}`),
    ...need(remoteShortage, `--group ${group.name} --remote yes`),
    ...refused.map((node) => `${formatAddress(node)} is not used, because its data would be overwritten.`),
  ];
}

export function groupView(group: DeclaredGroup, evidence: Evidence): GroupView {
  const { name, spec, shards } = group;
  const waitingFor = [
    ...shards.flatMap((shard) => waitsOf(group, shard, evidence)),
    ...placementWaitsOf(group, evidence),
  ];
  const formedStatus = waitingFor.length > 0 ? 'degraded' : 'healthy';
  return {
    name,
    kind: spec.kind,
    status: shards.length === 0 ? 'forming' : shards.some(({ master }) => master === null) ? 'down' : formedStatus,
    waitingFor,
    declared: spec,
    shards: shards.map((shard) => shardView(group, shard, evidence)),
    spares: sparesOf(group).map((node) => nodeView(node, undefined, evidence)),
  };
}
