// A whole group for the reconciler, with masters, movers and spares reduced to the steps that they would take.
import { expect } from 'vitest';
import { specFrom } from '../../control-plane/actions/declaration.ts';
import type { Evidence } from '../../control-plane/health/evidence.ts';
import { reconcile } from '../../control-plane/placement/reconciler.ts';
import { shortfallsOf } from '../../control-plane/placement/shortfalls.ts';
import { applyChange, type Change, EMPTY_TOPOLOGY } from '../../control-plane/topology/changes.ts';
import { handedOver } from '../../control-plane/topology/move-steps.ts';
import { sealed, withInSync, withMaster } from '../../control-plane/topology/shard-steps.ts';
import { safeCountOf } from '../../protocol/copies.ts';
import type { NodeReport } from '../../protocol/link.ts';
import type { GroupDeclaration } from '../../protocol/rest.ts';
import { commonSlots, countSlots, firstSlots, unionOf } from '../../protocol/slot-ranges.ts';
import {
  blankGroup,
  findNode,
  findShard,
  type Group,
  type GroupSpec,
  type Member,
  type NodeRecord,
  type Shard,
  shardOf,
} from '../../protocol/topology.ts';

type Declaration = Partial<GroupDeclaration>;

/** A node is named by its zone in capitals if it has one, its host in small letters, and a number: `Xa1` or `b2`. */
export class Estate implements Evidence {
  group: Group = blankGroup('main');
  readonly story: string[] = [];
  /** For how long, by id. */
  readonly down = new Map<string, number>();
  readonly withData = new Set<string>();
  /** Nodes that never catch up. */
  readonly lagging = new Set<string>();
  settledMs = Number.POSITIVE_INFINITY;
  movedSlots = 0;
  slotsPerMove = 16384;

  /** Forms the group, if the nodes are enough. */
  constructor(declaration: Declaration, names: string) {
    this.declare(declaration).add(names).settle();
  }

  get spec() {
    return this.group.spec as GroupSpec;
  }

  /** Each shard's nodes, the master first. */
  get teams() {
    return this.group.shards.map(({ master, nodes }) =>
      [master ?? '-', ...nodes.filter((id) => id !== master)].join(' '),
    );
  }

  get masters() {
    return this.group.shards.map(({ master }) => master);
  }

  get slotCounts() {
    return this.group.shards.map(({ slots }) => countSlots(slots));
  }

  get shortfalls() {
    return shortfallsOf(this.group, this);
  }

  healthOf({ id }: Member) {
    return this.down.has(id) ? 'dead' : 'up';
  }

  downForMs({ id }: Member) {
    return this.down.get(id) ?? 0;
  }

  unchangedForMs() {
    return this.settledMs;
  }

  reportOf({ id }: Member) {
    if (this.down.has(id)) return undefined;
    const shard = shardOf(this.group, id);
    const hasData = this.withData.has(id);
    return {
      groupVersion: this.group.version,
      shardVersion: shard?.version ?? 0,
      keys: hasData && shard?.slots.length !== 0 ? 1 : 0,
      position: hasData ? { epoch: 1, writer: id, offset: 1 } : null,
      following: hasData,
      leaving: false,
      logError: null,
    } as NodeReport;
  }

  set(fields: Partial<Group>) {
    this.group = { ...this.group, ...fields, version: this.group.version + 1 };
    return this;
  }

  declare(declaration: Declaration) {
    const old = this.group.spec ?? undefined;
    return this.set({ spec: specFrom({ kind: old?.kind ?? 'sharded', ...declaration }, old) });
  }

  add(names: string, traits: Partial<NodeRecord> = {}) {
    const nodes = (names.match(/\S+/g) ?? []).map((id) => {
      const [, zone, machine, port] = id.match(/^([A-Z]*)([a-z]+)(\d+)$/) as string[];
      const site = { host: machine, machine, port: Number(port), zone: zone || null };
      return { id, incarnation: id, group: 'main', priority: 100, remote: false, ...site, ...traits };
    });
    return this.set({ nodes: [...this.group.nodes, ...nodes] });
  }

  kill(names: string, forMs = Number.POSITIVE_INFINITY) {
    for (const id of names.split(' ')) this.down.set(id, forMs);
    return this;
  }

  revive(names: string) {
    for (const id of names.split(' ')) this.down.delete(id);
    return this;
  }

  drain(names: string) {
    return this.set({ draining: names.split(' ') });
  }

  put(shard: Shard) {
    return this.set({ shards: this.group.shards.map((old) => (old.id === shard.id ? shard : old)) });
  }

  apply(change: Change) {
    const before = this.group;
    const topology = applyChange({ ...EMPTY_TOPOLOGY, version: before.version, groups: [before] }, change);
    this.group = topology?.groups[0] as Group;
    this.story.push(change.why);
    this.#check(before);
    return this;
  }

  /** Takes the first step that is due, or the one that `choose` picks. Returns whether there was any. */
  step(choose = (_count: number) => 0) {
    const change = reconcile(this.group, this);
    const steps = [
      ...this.group.shards.flatMap((shard) => this.#stepsOf(shard)),
      ...this.#wipes(),
      ...(change ? [() => this.apply(change)] : []),
      ...this.#moves(),
    ];
    steps[choose(steps.length)]?.();
    return steps.length > 0;
  }

  until(condition: () => unknown, choose?: (count: number) => number) {
    for (let count = 0; !condition() && this.step(choose); count++)
      if (count > 2000) throw new Error(`it never settles:\n${this.story.slice(-20).join('\n')}`);
    return this;
  }

  settle(choose?: (count: number) => number) {
    return this.until(() => false, choose);
  }

  #stepsOf(shard: Shard): (() => unknown)[] {
    const { master, inSync, switchoverTo, leaving } = shard;
    const live = inSync.filter(({ id }) => !this.down.has(id));
    const take = (next: Shard) => () => this.put(next);
    if (master === null)
      return live.length > 0 && shard.fate !== 'abandoned' ? [take(withMaster(shard, live[0].id, live))] : [];
    if (this.down.has(master)) return [take(sealed(shard))];
    if (live.length < inSync.length) return [take(withInSync(shard, live))];
    if (switchoverTo !== null) return [take(withMaster(shard, switchoverTo, inSync))];
    const staying = inSync.filter(({ id }) => !leaving.includes(id));
    const joins = shard.nodes.flatMap((id) => {
      const node = findNode(this.group, id) as NodeRecord;
      if (this.down.has(id) || this.lagging.has(id) || leaving.includes(id)) return [];
      if (!this.withData.has(id)) return [() => this.withData.add(id)];
      return node.remote || inSync.some((member) => member.id === id)
        ? []
        : [take(withInSync(shard, [...inSync, node]))];
    });
    const mayShrink = staying.length < inSync.length && staying.length >= safeCountOf(this.spec);
    return mayShrink ? [take(withInSync(shard, staying)), ...joins] : joins;
  }

  #wipes() {
    if (this.masters.includes(null)) return [];
    return this.group.released
      .filter(({ id }) => this.withData.has(id) && !this.down.has(id))
      .map(
        ({ id }) =>
          () =>
            this.withData.delete(id),
      );
  }

  #moves() {
    const { reassignment, shards } = this.group;
    return (reassignment?.orders ?? []).flatMap(({ to, slots: ordered }) =>
      shards.flatMap(({ id: from, slots: held, master, fate }) => {
        const slots = firstSlots(commonSlots(ordered, held), this.slotsPerMove);
        const canMove = (master !== null || fate === 'abandoned') && findShard(this.group, to)?.master;
        const move = () => {
          this.movedSlots += countSlots(slots);
          this.set(handedOver(this.group, { from, to, slots }));
        };
        return slots.length > 0 && canMove ? [move] : [];
      }),
    );
  }

  /** What no change of placement may do. */
  #check(before: Group) {
    const { shards, released, draining, reassignment } = this.group;
    const must = (holds: boolean, what: string) => holds || expect.fail(`${what}:\n${this.story.slice(-9).join('\n')}`);
    const placed = shards.flatMap(({ nodes }) => nodes);
    must(new Set(placed).size === placed.length, 'a node has one place');
    const slots = shards.flatMap((shard) => shard.slots);
    must(countSlots(slots) === 16384 && countSlots(unionOf(slots)) === 16384, 'each slot has one shard');
    const isKept = ({ to }: { to: number }) => findShard(this.group, to)?.fate === 'kept';
    must(reassignment?.orders.every(isKept) ?? true, 'slots go to shards that stay');
    for (const id of placed.filter((id) => !shardOf(before, id))) {
      must(!this.down.has(id) && !draining.includes(id), 'a newcomer is up, and not drained');
      must(!this.withData.has(id) || before.shards.length === 0, 'no data is overwritten');
    }
    for (const old of before.shards) {
      const shard = findShard(this.group, old.id);
      const isReleased = (id: string) => released.some((node) => node.id === id);
      if (old.fate === 'abandoned') must(!old.nodes.some(isReleased), "an abandoned shard's nodes keep their data");
      if (!shard) continue;
      must(
        old.inSync.every(({ id }) => shard.nodes.includes(id)),
        'only its master takes a member out',
      );
      if (old.master === null) must(!old.nodes.some(isReleased), 'a shard with no master releases nobody');
      const joining = shard.nodes.filter((id) => !old.nodes.includes(id));
      const staying = [...shard.inSync.filter(({ id }) => !shard.leaving.includes(id)), ...joining];
      const hasMarked = shard.leaving.some((id) => !old.leaving.includes(id));
      must(!hasMarked || staying.length >= this.spec.minInSync, 'enough nodes stay in sync');
    }
  }
}
