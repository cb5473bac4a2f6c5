// Measures how nodes are spread over hosts and zones, and picks spares by that. Pure.

import type { NodeRecord } from '../../protocol/topology.ts';
import { groupedBy } from './grouping.ts';

/** Sharing a host is worse than sharing a zone with any number of a shard's nodes. */
const HOST_WEIGHT = 1000;

/** Nodes at the same site are alike for placement. */
export function siteOf({ machine, zone }: NodeRecord): string {
  return `${machine} ${zone ?? ''}`;
}

/** How much the node would fail together with the others; 0 if it shares neither host nor zone. */
export function crowdingOf(node: NodeRecord, others: readonly NodeRecord[]): number {
  let crowding = 0;
  for (const other of others) {
    if (other === node) continue;
    if (other.machine === node.machine) crowding += HOST_WEIGHT;
    if (other.zone === node.zone && node.zone !== null) crowding++;
  }
  return crowding;
}

/** The first of the items whose rank is lowest. Ranks compare place by place. */
export function lowestBy<Item>(items: Iterable<Item>, rankOf: (item: Item) => number[]): Item | undefined {
  let [best, bestRank]: [Item | undefined, number[]] = [undefined, []];
  for (const item of items) {
    const rank = rankOf(item);
    const place = rank.findIndex((value, index) => value !== bestRank[index]);
    if (best === undefined || rank[place] < bestRank[place]) [best, bestRank] = [item, rank];
  }
  return best;
}

/** How many of some nodes are in each zone and at each site. */
export class Census {
  readonly #zones = new Map<string | null, number>();
  readonly #sites = new Map<string, number>();

  constructor(nodes: readonly NodeRecord[]) {
    for (const node of nodes) this.add(node, 1);
  }

  add(node: NodeRecord, count: number): void {
    this.#zones.set(node.zone, this.inZoneOf(node) + count);
    this.#sites.set(siteOf(node), this.atSiteOf(node) + count);
  }

  inZoneOf({ zone }: NodeRecord): number {
    return this.#zones.get(zone) ?? 0;
  }

  atSiteOf(node: NodeRecord): number {
    return this.#sites.get(siteOf(node)) ?? 0;
  }
}

/** Spares to give out. A choice costs as much as there are sites, however many nodes each has. */
export class Pool {
  size: number;
  readonly #sites: Map<string, NodeRecord[]>;
  readonly #census: Census;

  /** Among equals, the earlier node is given out first. */
  constructor(nodes: readonly NodeRecord[]) {
    this.size = nodes.length;
    this.#sites = groupedBy(nodes, siteOf);
    this.#census = new Census(nodes);
  }

  /** The pool must not be empty. Drawing where most are left keeps a choice for the shards that come later. */
  apartFrom(team: readonly NodeRecord[]): NodeRecord {
    return this.#lowestBy((node, left) => [crowdingOf(node, team), -this.#census.inZoneOf(node), -left]);
  }

  /** The pool must not be empty. */
  apartFromMasters(masters: Census): NodeRecord {
    return this.#lowestBy((node) => [masters.inZoneOf(node), masters.atSiteOf(node)]);
  }

  /**
   * Takes a node for each team, while there are any. The last to choose gets what is left, which may be on its own host;
   * a swap with another team, even one that got none, mends that.
   */
  dealTo(teams: readonly (readonly NodeRecord[])[]): (NodeRecord | undefined)[] {
    const dealt = teams.map((team) => (this.size > 0 ? this.take(this.apartFrom(team)) : undefined));
    const cost = (from: number, to: number): number => {
      const node = dealt[from];
      return node ? crowdingOf(node, teams[to]) : 0;
    };
    for (const own of teams.keys()) {
      const ownCost = cost(own, own);
      if (ownCost === 0) continue;
      const changeWith = (other: number): number => cost(other, own) + cost(own, other) - ownCost - cost(other, other);
      const partner = lowestBy(teams.keys(), (other) => [changeWith(other)]) as number;
      if (changeWith(partner) < 0) [dealt[own], dealt[partner]] = [dealt[partner], dealt[own]];
    }
    return dealt;
  }

  take(node: NodeRecord): NodeRecord {
    const others = this.#sites.get(siteOf(node)) as NodeRecord[];
    others.splice(others.indexOf(node), 1);
    if (others.length === 0) this.#sites.delete(siteOf(node));
    this.#census.add(node, -1);
    this.size--;
    return node;
  }

  #lowestBy(rankOf: (node: NodeRecord, leftAtSite: number) => number[]): NodeRecord {
    return (lowestBy(this.#sites.values(), (nodes) => rankOf(nodes[0], nodes.length)) as NodeRecord[])[0];
  }
}
