// A node's part in its group's moves: keeps an export or an import for each that names its shard, and knows which slots
// the keyspace shows and which are held for a decision.
import type { Span } from '../../protocol/bytes.ts';
import type { MoveReport } from '../../protocol/link.ts';
import { maskOf, type Slots, unionOf, withoutSlots } from '../../protocol/slot-ranges.ts';
import {
  findNode,
  findShard,
  type Group,
  type GroupSpec,
  type Move,
  type NodeRecord,
  type Shard,
} from '../../protocol/topology.ts';
import type { FrameSink } from '../log/log.ts';
import type { Guest, GuestLink } from '../replication/replica-links.ts';
import type { ShardMember } from '../replication/shard-member.ts';
import type { MoveGreeting } from './move-frames.ts';
import { Purge } from './purge.ts';
import { SlotExport } from './slot-export.ts';
import { type ImportParts, SlotImport } from './slot-import.ts';

const NO_SLOTS: Slots = [];

export interface MovesParts extends Omit<ImportParts, 'source'> {
  readonly member: ShardMember;
  readonly secret: string | undefined;
  deployment(): string | null;
  reportNow(): void;
  /** The keyspace has begun or ceased to show some slots. */
  shownChanged(): void;
}

/** A link whose move this node may not have heard of yet. */
interface Offer {
  readonly link: GuestLink;
  readonly greeting: MoveGreeting;
  taker: SlotImport | undefined;
}

function masterOf(group: Group, shardId: number): NodeRecord | undefined {
  return findNode(group, findShard(group, shardId)?.master ?? null);
}

export class Moves implements FrameSink {
  /** Neither master serves these until their move is decided. */
  heldSlots = NO_SLOTS;
  readonly #parts: MovesParts;
  readonly #purge: Purge;
  readonly #offers = new Set<Offer>();
  #exports: SlotExport[] = [];
  #imports: SlotImport[] = [];
  #group: Group | undefined;
  #stages = '';
  #shown = '';

  constructor(parts: MovesParts) {
    this.#parts = parts;
    let owned = { slots: NO_SLOTS, mask: maskOf(NO_SLOTS) };
    const isWanted = (slot: number): boolean => {
      const slots = parts.member.shard?.slots ?? NO_SLOTS;
      if (slots !== owned.slots) owned = { slots, mask: maskOf(slots) };
      return owned.mask[slot] === 1 || this.#imports.some(({ mask, arrival }) => mask[slot] === 1 && arrival.keepsKeys);
    };
    const mayLinger = (): boolean =>
      parts.member.group?.reassignment?.orders.every(({ to }) => to !== parts.member.shard?.id) === true;
    this.#purge = new Purge({ ...parts, isWanted, mayLinger });
  }

  get isActive(): boolean {
    return this.#exports.length + this.#imports.length > 0;
  }

  get reports(): MoveReport[] {
    return [...this.#exports, ...this.#imports].flatMap(({ report }) => report ?? []);
  }

  append(frame: Span): void {
    for (const each of this.#exports) each.forward(frame);
  }

  /** Call after any event, and before any command follows it. */
  update(): void {
    const { group, shard } = this.#parts.member;
    if (group === this.#group && !this.isActive) return;
    if (group !== this.#group && group) this.#adopt(group, shard);
    else if (this.#stagesNow === this.#stages) return;
    this.#noteStages(shard);
  }

  /** `safeOffset` is how far the wait set, and the disk where that is needed, hold the log. */
  advance(safeOffset: number): void {
    for (const each of this.#imports) each.advance(safeOffset);
    this.update();
    this.#purge.advance(safeOffset);
  }

  /** Asks for the abort of every move. Returns whether it is certain: a handover that is near may still win. */
  giveUp(reason: string): boolean {
    for (const { departure } of this.#exports) departure.fail(reason);
    this.stopImports(reason);
    return (
      !this.#exports.some(({ departure }) => departure.isPaused) &&
      !this.#imports.some(({ arrival }) => arrival.stage === 'ready')
    );
  }

  /** For a log that must stand still, which a source's does anyway. */
  stopImports(reason: string): void {
    for (const { arrival } of this.#imports) arrival.fail(reason);
  }

  admit(link: GuestLink, greeting: MoveGreeting): Guest {
    const offer: Offer = { link, greeting, taker: undefined };
    this.#offers.add(offer);
    this.#matchOffers();
    this.#parts.changed();
    return {
      binary: (kind, payload) => (offer.taker ? offer.taker.read(kind, payload) : link.refuse('there is no such move')),
      closed: () => {
        this.#offers.delete(offer);
        offer.taker?.linkClosed();
      },
    };
  }

  get #stagesNow(): string {
    const departures = this.#exports.map(({ move, departure }) => [move.id, departure.isPaused, departure.error]);
    const arrivals = this.#imports.map(({ move, arrival }) => [move.id, arrival.stage, arrival.error]);
    return [...departures, ...arrivals].join();
  }

  #adopt(group: Group, shard: Shard | undefined): void {
    this.#group = group;
    const own = this.#parts.member.mastership && shard?.id;
    const carryOn = <End extends SlotExport | SlotImport>(
      ends: End[],
      moves: Move[],
      begin: (move: Move) => End,
    ): End[] => {
      const next = moves.map((move) => ends.find((end) => end.move.id === move.id) ?? begin(move));
      for (const end of ends) if (!next.includes(end)) end.stop();
      return next;
    };
    const [outgoing, incoming] = [
      group.moves.filter(({ from }) => from === own),
      group.moves.filter(({ to }) => to === own),
    ];
    const paused = this.#exports.filter(({ departure }) => departure.isPaused);
    this.#exports = carryOn(this.#exports, outgoing, (move) => this.#export(group, move));
    for (const each of paused) if (!this.#exports.includes(each)) this.#purge.spareBriefly(maskOf(each.move.slots));
    this.#imports = carryOn(this.#imports, incoming, (move) => this.#import(group, move));
    for (const { departure } of this.#exports) departure.pace = group.spec as GroupSpec;
    // The log must stand still for a switchover, which would end the moves anyway.
    if (shard?.switchoverTo) this.giveUp('a shard is switching over');
    this.#matchOffers();
  }

  #export(group: Group, move: Move): SlotExport {
    const { member, deployment } = this.#parts;
    return new SlotExport(move, {
      ...this.#parts,
      target: masterOf(group, move.to) as NodeRecord,
      greeting: { type: 'move', move: move.id, from: member.self.incarnation, deployment: deployment() },
      pace: group.spec as GroupSpec,
      isUnrivalled: () => (member.mastership?.confirmedOffset ?? -1) >= 0,
    });
  }

  #import(group: Group, move: Move): SlotImport {
    const source = findShard(group, move.from) as Shard;
    const incarnation = source.inSync.find(({ id }) => id === source.master)?.incarnation ?? '';
    return new SlotImport(move, { ...this.#parts, source: source.fate === 'abandoned' ? undefined : incarnation });
  }

  #matchOffers(): void {
    for (const offer of this.#offers) {
      const taker = this.#imports.find(({ move }) => move.id === offer.greeting.move);
      if (!taker) continue;
      this.#offers.delete(offer);
      if (taker.attach(offer.link, offer.greeting.from)) offer.taker = taker;
      else offer.link.refuse('the move has another source');
    }
  }

  #noteStages(shard: Shard | undefined): void {
    const { keyspace } = this.#parts.log;
    const paused = unionOf(...this.#exports.map(({ move, departure }) => (departure.isPaused ? move.slots : [])));
    const held = unionOf(paused, ...this.#imports.map(({ move, arrival }) => (arrival.isImminent ? move.slots : [])));
    if (this.#stages !== this.#stagesNow) this.#parts.reportNow();
    this.#stages = this.#stagesNow;
    if (`${held}` !== `${this.heldSlots}`) this.heldSlots = held;
    this.#purge.lookAgain();
    const shown = shard && keyspace.slotted ? withoutSlots(shard.slots, paused) : undefined;
    if (`${shown}` === this.#shown) return;
    this.#shown = `${shown}`;
    keyspace.showSlots(shown && maskOf(shown));
    this.#parts.shownChanged();
  }
}
