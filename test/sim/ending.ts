// What keeps a run from being over. Each function gives the reason, or undefined.
import { findNode, type Group, type GroupSpec, nodesOf, type Shard } from '../../protocol/topology.ts';
import { contentsOf, differenceOf } from './contents.ts';
import { owns, tagOf } from './tags.ts';
import type { World } from './world.ts';

/** Why the group is not healthy, as the first sentinel to think so says. */
export function troubleIn(world: World): string | undefined {
  for (const { name, sentinel } of world.sentinels) {
    const { stale, groups: [group] = [] } = sentinel?.topologyView() ?? {};
    if (stale !== false || !group) return `${name} has no leader or no group`;
    if (
      sentinel.quorum.members.length !== world.sentinels.length ||
      !sentinel.quorum.members.every(({ id }) => sentinel.quorum.isConnected(id))
    )
      return `${name} lacks a fellow voter`;
    if (group.status !== 'healthy') return `${name} says ${group.status}: ${group.waitingFor.join(' ')}`;
  }
  return world.nodes.find(({ node }) => !node)?.name.concat(' is not running');
}

/** Why the group is not as it was declared, whatever its status says. */
export function mismatchIn(world: World): string | undefined {
  const group = world.group as Group;
  const { shards, replicas, remoteReplicas } = group.spec as GroupSpec;
  if (group.isPaused || group.draining.length > 0) return 'the group is still under maintenance';
  if (group.reassignment || group.moves.length > 0) return 'slots are still to move';
  if (group.shards.length !== shards) return `there are ${group.shards.length} shards, and not ${shards}`;
  // A remote node that an operator has made master stays so until the operator switches over.
  const promotedIn = ({ master }: Shard): number => Number(findNode(group, master)?.remote === true);
  const odd = group.shards.find(
    (shard) =>
      shard.fate !== 'kept' ||
      shard.inSync.length !== 1 + replicas + promotedIn(shard) ||
      nodesOf(group, shard).length !== 1 + replicas + remoteReplicas,
  );
  return odd && `shard ${odd.id} is not as declared`;
}

/** Why some key is not exactly on the nodes of its slot's shard, with one value. */
export function divergenceIn(world: World): string | undefined {
  for (const server of world.nodes) {
    const shard = world.shardOf(server);
    const master = world.serverOf(shard?.master)?.node;
    if (!server.node || (shard && !master)) return `${server.name} or its master is not running`;
    if (!master && !world.group?.released.some(({ id }) => id === server.id)) continue;
    const contents = contentsOf(server.node);
    const foreign = [...contents.keys()].find((key) => !owns(shard, tagOf(key)));
    if (foreign) return `${server.name} keeps ${foreign}, whose slot it does not have`;
    const differing = master && differenceOf(contents, contentsOf(master));
    if (differing) return `${server.name} differs from its master in ${differing}`;
    const revived = world.isPromised && world.ledger.flushedKeys.find((key) => contents.has(key));
    if (revived) return `${server.name} has ${revived}, which was flushed`;
  }
  return undefined;
}
