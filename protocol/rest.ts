// The REST API's bodies, typed once for the server, its schemas and the dashboard.
import { type Static, type TSchema, Type } from 'typebox';
import { SLOT_COUNT } from './slot.ts';
import type { SlotLoad } from './slot-loads.ts';

const nullable = <Schema extends TSchema>(schema: Schema) => Type.Union([schema, Type.Null()]);

export const MAX_SHARDS = 256;
export const MAX_REPLICAS = 8;
const MAX_NAMED_RANGES = 4096;
const WEEK_MS = 7 * 24 * 3_600_000;

export const GroupDeclaration = Type.Object(
  {
    kind: Type.Enum(['sharded', 'replicated']),
    shards: Type.Optional(Type.Integer({ minimum: 1, maximum: MAX_SHARDS })),
    replicas: Type.Optional(Type.Integer({ minimum: 0, maximum: MAX_REPLICAS })),
    remoteReplicas: Type.Optional(Type.Integer({ minimum: 0, maximum: MAX_REPLICAS })),
    durability: Type.Optional(Type.Enum(['sync', 'async'])),
    minInSync: Type.Optional(Type.Integer({ minimum: 1, maximum: MAX_REPLICAS + 1 })),
    downAfterMs: Type.Optional(Type.Integer({ minimum: 50, maximum: 600_000 })),
    busyAfterMs: Type.Optional(Type.Integer({ minimum: 100, maximum: 3_600_000 })),
    replaceAfterMs: Type.Optional(Type.Integer({ minimum: 0, maximum: WEEK_MS })),
    abandonAfterMs: Type.Optional(Type.Integer({ minimum: 0, maximum: WEEK_MS })),
    moveBytesPerSecond: Type.Optional(Type.Integer({ minimum: 0, maximum: 2 ** 40 })),
    balance: Type.Optional(Type.Enum(['off', 'slots', 'memory', 'traffic'])),
    balanceAfterMs: Type.Optional(Type.Integer({ minimum: 100, maximum: 86_400_000 })),
  },
  { additionalProperties: false },
);
export type GroupDeclaration = Static<typeof GroupDeclaration>;

/** Names the node that is to become master, or the sentinel that is to lead; without `to`, the best one is chosen. */
export const Appointment = Type.Object(
  { to: Type.Optional(Type.String({ maxLength: 64 })) },
  { additionalProperties: false },
);
export type Appointment = Static<typeof Appointment>;

const Slot = Type.Integer({ minimum: 0, maximum: SLOT_COUNT - 1 });
const SlotRange = Type.Array(Slot, { minItems: 2, maxItems: 2 });

export const MoveRequest = Type.Object(
  {
    /** Single slots, and ranges as `[first, last]`. */
    slots: Type.Array(Type.Union([Slot, SlotRange]), { minItems: 1, maxItems: MAX_NAMED_RANGES }),
    to: Type.Integer({ minimum: 0 }),
  },
  { additionalProperties: false },
);
export type MoveRequest = Static<typeof MoveRequest>;

export const RebalanceRequest = Type.Object(
  { by: Type.Optional(Type.Enum(['slots', 'memory', 'traffic'])) },
  { additionalProperties: false },
);

/** One of the two: a node's id, or a host as in `machine` or in the address. */
export const NodeChoice = Type.Object(
  { node: Type.Optional(Type.String({ maxLength: 64 })), host: Type.Optional(Type.String({ maxLength: 253 })) },
  { additionalProperties: false },
);
export type NodeChoice = Static<typeof NodeChoice>;

export const NodeView = Type.Object({
  id: Type.String(),
  host: Type.String(),
  port: Type.Integer(),
  /** The host that it fails with. */
  machine: Type.String(),
  zone: nullable(Type.String()),
  /** The end of the node's log when it last reported; null if it never synced or was never heard. */
  offset: nullable(Type.Number()),
  inSync: Type.Boolean(),
  remote: Type.Boolean(),
  draining: Type.Boolean(),
  /** The verdict of a majority of sentinels. */
  health: Type.Enum(['up', 'dead', 'silent', 'busy']),
  keys: nullable(Type.Number()),
});
export type NodeView = Static<typeof NodeView>;

export const ShardView = Type.Object({
  id: Type.Integer(),
  epoch: Type.Integer(),
  slots: Type.Array(SlotRange),
  /** The other two give up their slots and then go. */
  fate: Type.Enum(['kept', 'retiring', 'abandoned']),
  master: nullable(NodeView),
  replicas: Type.Array(NodeView),
});
export type ShardView = Static<typeof ShardView>;

export const MoveView = Type.Object({
  id: Type.String(),
  from: Type.Integer(),
  to: Type.Integer(),
  slots: Type.Array(SlotRange),
  stage: Type.Enum(['starting', 'copying', 'paused', 'ready', 'failed']),
  /** In the slots when the copy began. */
  keys: Type.Number(),
  sentKeys: Type.Number(),
  sentBytes: Type.Number(),
});
export type MoveView = Static<typeof MoveView>;

export const GroupView = Type.Object({
  name: Type.String(),
  kind: Type.Enum(['sharded', 'replicated']),
  status: Type.Enum(['healthy', 'forming', 'rebalancing', 'degraded', 'down']),
  /** Why the group is not healthy, one sentence for each cause. */
  waitingFor: Type.Array(Type.String()),
  /** The declaration with its defaults filled in. */
  declared: Type.Required(GroupDeclaration),
  shards: Type.Array(ShardView),
  spares: Type.Array(NodeView),
  reassignment: nullable(
    Type.Object({
      cause: Type.Enum(['declaration', 'operator', 'balance']),
      slots: Type.Integer(),
      movedSlots: Type.Integer(),
    }),
  ),
  moves: Type.Array(MoveView),
  paused: Type.Boolean(),
  /** The hosts and zones whose loss would lose data, one sentence for each. */
  risks: Type.Array(Type.String()),
});
export type GroupView = Static<typeof GroupView>;

/** The answer to deleting a group: the nodes that stay behind. */
export type DeletionView = Pick<GroupView, 'name' | 'spares'>;

/** The answer to a dry run. `shards`, `spares` and `waitingFor` are as they would be in the end. */
export const PlanView = Type.Object({
  dryRun: Type.Literal(true),
  steps: Type.Array(Type.String()),
  /** The keys and bytes are estimates. */
  moves: Type.Array(
    Type.Object({
      from: Type.Integer(),
      to: Type.Integer(),
      slots: Type.Array(SlotRange),
      keys: Type.Number(),
      bytes: Type.Number(),
    }),
  ),
  shards: Type.Array(ShardView),
  spares: Type.Array(NodeView),
  waitingFor: Type.Array(Type.String()),
  /** False if the plan is too long to work out, and only its beginning is given. */
  complete: Type.Boolean(),
});
export type PlanView = Static<typeof PlanView>;

export const SlotsQuery = Type.Object(
  {
    orderBy: Type.Optional(Type.Enum(['slot', 'keys', 'memory', 'traffic'])),
    limit: Type.Optional(Type.String({ pattern: '^[0-9]{1,5}$' })),
  },
  { additionalProperties: false },
);
export type SlotsQuery = Static<typeof SlotsQuery>;

export interface SlotsView {
  /** The totals of each shard whose master has answered. */
  readonly shards: (Omit<SlotLoad, 'slot'> & { readonly id: number; readonly slots: number })[];
  /** The ids of the other shards. */
  readonly unanswered: number[];
  /** Those that have keys or traffic. */
  readonly slots: (SlotLoad & { readonly shard: number })[];
}

export const SentinelView = Type.Object({
  id: Type.String(),
  host: Type.String(),
  port: Type.Integer(),
  /** `unreachable` is the view of the sentinel that answers. */
  role: Type.Enum(['leader', 'follower', 'learner', 'unreachable']),
});
export type SentinelView = Static<typeof SentinelView>;

export interface SentinelsView {
  readonly sentinels: SentinelView[];
  /** Connected sentinels with empty directories, which can be added. */
  readonly waiting: Omit<SentinelView, 'role'>[];
}

export const SentinelAddition = Type.Object(
  { address: Type.String({ maxLength: 300 }), replaces: Type.Optional(Type.String({ maxLength: 64 })) },
  { additionalProperties: false },
);
export type SentinelAddition = Static<typeof SentinelAddition>;

export const RebuildRequest = Type.Object(
  {
    /** Needed only where nodes of several deployments call. */
    deployment: Type.Optional(Type.String({ maxLength: 64 })),
    /** The ids of nodes that are gone for good. Writes that only they hold are lost. */
    without: Type.Optional(Type.Array(Type.String({ maxLength: 64 }))),
    /** Rebuild even the groups that the quorum has a record of. */
    force: Type.Optional(Type.Boolean()),
  },
  { additionalProperties: false },
);
export type RebuildRequest = Static<typeof RebuildRequest>;

export interface RecoveryView {
  readonly deployment: string | null;
  /** 0 in a quorum that never recovered. */
  readonly generation: number;
  /** Those that are not rebuilt yet. */
  readonly groups: { readonly name: string; readonly waitingFor: { id: string; address: string }[] }[];
  /** Of the nodes that the answering sentinel has refused. */
  readonly foreignDeployments: string[];
}

/** The body of `GET /v1/topology`, and of each `topology` event on `GET /v1/events`. */
export const TopologyView = Type.Object({
  version: Type.Integer(),
  /** The id of the sentinel that answers. */
  servedBy: Type.String(),
  /** True when no leader has vouched for the answer, so it may be out of date. */
  stale: Type.Boolean(),
  groups: Type.Array(GroupView),
  sentinels: Type.Array(SentinelView),
});
export type TopologyView = Static<typeof TopologyView>;

/** Every error, as `application/problem+json`. */
export interface Problem {
  readonly title: string;
  readonly status: number;
  readonly detail: string;
}
