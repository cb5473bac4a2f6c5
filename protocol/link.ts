// The messages between a node and a sentinel, and between the nodes of a shard.
// Nodes import only the types, so that they never load the schema library.
import { type Static, Type } from 'typebox';
import type { Address } from './address.ts';
import type { Edition } from './link-frames.ts';
import { MAX_ENCODED_LOADS_LENGTH, type Survey } from './slot-loads.ts';
import { GROUP_NAME_PATTERN, type Group, type Member, type Position } from './topology.ts';

const Identifier = Type.String({ pattern: '^[0-9a-f]{40}$' });
const Count = Type.Integer({ minimum: 0 });
const closed = { additionalProperties: false };
const memberFields = { id: Identifier, incarnation: Identifier };

/** A master's part in a move. Only a source is `copying` or `paused`, and only a target is `ready`. */
export const MoveReport = Type.Object({
  id: Type.String({ maxLength: 64 }),
  /** `ready`: the source has paused, and the target's in-sync set holds everything. `failed` asks for the abort. */
  stage: Type.Enum(['copying', 'paused', 'ready', 'failed']),
  /** In the slots when the copy began. */
  keys: Count,
  sentKeys: Count,
  sentBytes: Count,
  error: Type.Union([Type.String({ maxLength: 1000 }), Type.Null()]),
});
export type MoveReport = Static<typeof MoveReport>;

/**
 * A node's state and wishes. Heartbeats keep it up to date on every sentinel, so nothing needs a retry and a new leader
 * can act on it at once.
 */
export const NodeReport = Type.Object({
  /** The version of the group that the node acts on; 0 until one names its incarnation. */
  groupVersion: Count,
  /** The incarnation of this node that it last saw named. A late report cannot then unseat a later run. */
  replaces: Type.Union([Identifier, Type.Null()]),
  /** The newest version that it has had, in any run, and from which generation; 0 until it has served a shard. */
  seenVersion: Count,
  seenGeneration: Count,
  /** The version of its shard in that group. If that version is sealed, this report answers the fence. */
  shardVersion: Count,
  position: Type.Union([Type.Object({ epoch: Count, writer: Identifier, offset: Count }), Type.Null()]),
  keys: Count,
  usedBytes: Count,
  /** How much more data it can take in. */
  roomBytes: Count,
  /** The log provably has everything that this node ever acknowledged. */
  whole: Type.Boolean(),
  /** Asked for only where the node may be left alone in sync: all that it has acknowledged is on its disk. */
  onDisk: Type.Boolean(),
  /** It has its data, and takes in its master's log. */
  following: Type.Boolean(),
  /** It has been told to stop. */
  leaving: Type.Boolean(),
  logError: Type.Union([Type.String({ maxLength: 1000 }), Type.Null()]),
  /** The in-sync set that the master asks for. */
  wantsInSync: Type.Union([Type.Array(Type.Object(memberFields, closed), { maxItems: 64 }), Type.Null()]),
  /** The replicas that the master keeps out of that set for now, because they keep dropping out. */
  resting: Type.Array(Identifier, { maxItems: 64 }),
  /** The master's answer to a planned switchover. */
  handover: Type.Enum(['none', 'ready', 'refused']),
  moves: Type.Array(MoveReport, { maxItems: 64 }),
});
export type NodeReport = Static<typeof NodeReport>;

/** Who may tell a deployment's nodes what to do. */
const Reign = Type.Object({
  deployment: Identifier,
  /** Names one quorum, through all its changes of members. */
  lineage: Identifier,
  /** 0 for the quorum that founded the deployment, and higher with each recovery. */
  generation: Count,
});
export type Reign = Static<typeof Reign>;

const HeldGroup = Type.Object({
  name: Type.String({ pattern: GROUP_NAME_PATTERN }),
  version: Count,
  shards: Type.Array(Type.Object({ id: Count, version: Count, epoch: Count, nodes: Type.Array(Identifier) })),
  nodes: Type.Array(Type.Object(memberFields)),
});

/** What a node has from an earlier reign: the last group that it knows, and the epoch of its log. */
const Holding = Type.Object({ group: Type.Union([Type.Unsafe<Group>(HeldGroup), Type.Null()]), epoch: Count });
export type Holding = Static<typeof Holding>;

export interface Roster {
  /** Comparable within one reign. */
  readonly version: number;
  readonly sentinels: readonly (Address & { readonly id: string })[];
}

/** The newest edition of its group that a node has had from any sentinel, whether or not it acts on it. */
export type Held = Edition & { readonly lineage: string };
const Held = Type.Unsafe<Held>(Type.Object({ lineage: Identifier, version: Count, checksum: Count }));

/** Besides these, links carry the frames of link-frames.ts. */
export const ToSentinel = Type.Union([
  Type.Object({
    type: Type.Literal('hello'),
    /** Null until the node has served a shard. */
    reign: Type.Union([Reign, Type.Null()]),
    holding: Type.Union([Holding, Type.Null()]),
    held: Type.Union([Held, Type.Null()]),
    node: Type.Object(
      {
        ...memberFields,
        group: Type.String({ pattern: GROUP_NAME_PATTERN }),
        host: Type.String({ pattern: '^[\\w.:-]{1,253}$' }),
        port: Type.Integer({ minimum: 1, maximum: 65535 }),
        machine: Type.String({ maxLength: 253 }),
        zone: Type.Union([Type.String({ maxLength: 64 }), Type.Null()]),
        priority: Count,
        remote: Type.Boolean(),
      },
      closed,
    ),
  }),
  Type.Object({
    type: Type.Literal('heartbeat'),
    /** How long the node's main loop has been stuck, if it is. */
    stuckMs: Type.Optional(Count),
    /** If it has changed. */
    held: Type.Optional(Held),
    /** The fields that have changed since the last heartbeat on this link; at first, all. */
    report: Type.Optional(Type.Partial(NodeReport, closed)),
  }),
  /** The answer to a survey. */
  Type.Object({
    type: Type.Literal('loads'),
    traffic: Type.Number({ minimum: 0 }),
    slots: Type.Union([Type.String({ maxLength: MAX_ENCODED_LOADS_LENGTH }), Type.Null()]),
  }),
  /** An update was based on an edition that the node does not have. */
  Type.Object({ type: Type.Literal('unfit'), held: Type.Union([Held, Type.Null()]) }),
]);
export type ToSentinel = Static<typeof ToSentinel>;
export type Hello = Extract<ToSentinel, { type: 'hello' }>;

export type FromSentinel =
  | Survey
  | { readonly type: 'roster'; readonly reign: Reign; readonly from: string; readonly roster: Roster }
  /** The node is to obey this reign from now on, and to say hello again with what it holds. */
  | { readonly type: 'claim'; readonly reign: Reign };

/** One epoch of a log: who wrote it, and the offset where it starts. */
export interface EpochStart {
  /** Names the deployment, the group and the shard; empty where the node ran alone. */
  readonly shard: string;
  readonly epoch: number;
  readonly writer: string;
  readonly startOffset: number;
}

export interface FollowRequest {
  readonly type: 'follow';
  readonly member: Member;
  readonly deployment: string;
  readonly epoch: number;
  /** Echoed in the answer, so that an answer to an earlier request is not taken for it. */
  readonly attempt: number;
  readonly position: Position | null;
  /** The follower has seen that it is not in the in-sync set, so a full sync may replace its data. */
  readonly mayDiscard: boolean;
  readonly remote: boolean;
}

/** In place of a request to follow: the link will carry published messages to the node that was dialled. */
export interface RelayGreeting {
  readonly type: 'relay';
  readonly from: string;
  /** Null until the sender has served a shard. */
  readonly deployment: string | null;
}

/** The first thing a node says to whoever dials it. */
export interface Introduction extends Member {
  readonly type: 'introduction';
}

export type ToFollower =
  | Introduction
  | { readonly type: 'resume'; readonly attempt: number }
  | { readonly type: 'full'; readonly attempt: number; readonly offset: number; readonly history: EpochStart[] }
  /** The master has stopped serving reads, so its leases need not be waited out. */
  | { readonly type: 'release' };
