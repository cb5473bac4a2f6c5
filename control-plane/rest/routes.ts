// The REST calls.
import type { TypeBoxTypeProvider } from '@fastify/type-provider-typebox';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { Type } from 'typebox';
import {
  Appointment,
  GroupDeclaration,
  MoveRequest,
  RebuildRequest,
  SentinelAddition,
  type SentinelsView,
} from '../../protocol/rest.ts';
import { GROUP_NAME_PATTERN } from '../../protocol/topology.ts';
import { planRemoval } from '../actions/nodes.ts';
import { planCancel, planMove, planPause } from '../actions/slots.ts';
import type { Operator } from '../operator.ts';
import type { Sentinel } from '../sentinel.ts';
import { catchUp } from '../waiting.ts';

const name = Type.String({ pattern: GROUP_NAME_PATTERN });
const GroupPath = Type.Object({ name });
const NodePath = Type.Object({ name, node: Type.String({ pattern: '^[0-9a-f]{40}$' }) });
const ShardPath = Type.Object({ name, shard: Type.String({ pattern: '^\\d{1,9}$' }) });

const SentinelPath = Type.Object({ id: Type.String({ maxLength: 64 }) });
const NoFields = Type.Object({}, { additionalProperties: false });

async function preValidation(request: FastifyRequest): Promise<void> {
  request.body ??= {};
}

const shardAction = { schema: { params: ShardPath, body: Appointment }, preValidation };

export function addRoutes(instance: FastifyInstance, sentinel: Sentinel, operator: Operator): void {
  const api = instance.withTypeProvider<TypeBoxTypeProvider>();

  /** Reads are linearizable unless they say otherwise. */
  const read = async <View>(reply: FastifyReply, view: (isStale: boolean) => View): Promise<View> => {
    const isStale = !(await catchUp(sentinel));
    if (isStale) reply.header('picket-stale', 'true');
    return view(isStale);
  };
  const sentinels = (): SentinelsView => ({
    sentinels: sentinel.sentinelViews(),
    waiting: [...sentinel.quorum.applicants],
  });

  api.get('/topology', (_request, reply) => read(reply, (isStale) => sentinel.topologyView(isStale)));

  api.get('/groups/:name', { schema: { params: GroupPath } }, ({ params }, reply) =>
    read(reply, () => operator.group(params.name)),
  );

  api.get('/sentinels', (_request, reply) => read(reply, sentinels));

  api.post('/sentinels', { schema: { body: SentinelAddition } }, ({ body }) =>
    operator.membership.add(body).then(sentinels),
  );

  api.delete('/sentinels/:id', { schema: { params: SentinelPath } }, ({ params }) =>
    operator.membership.remove(params.id).then(sentinels),
  );

  api.post('/sentinels/leader', { schema: { body: Appointment }, preValidation }, ({ body }) =>
    operator.membership.moveLeadership(body.to).then(sentinels),
  );

  api.get('/recovery', (_request, reply) => read(reply, () => operator.recovery.view()));

  api.post('/recovery/take-over', { schema: { body: NoFields }, preValidation }, () => operator.recovery.takeOver());

  api.post('/recovery/rebuild', { schema: { body: RebuildRequest }, preValidation }, ({ body }) =>
    operator.recovery.rebuild(body),
  );

  api.put('/groups/:name', { schema: { params: GroupPath, body: GroupDeclaration } }, ({ params, body }) =>
    operator.declare(params.name, body),
  );

  api.delete('/groups/:name/nodes/:node', { schema: { params: NodePath } }, ({ params }) =>
    operator.change(params.name, (group, evidence) => planRemoval(group, params.node, evidence)),
  );

  api.post('/groups/:name/moves', { schema: { params: GroupPath, body: MoveRequest } }, ({ params, body }) =>
    operator.change(params.name, (group) => planMove(group, body)),
  );

  api.delete('/groups/:name/moves', { schema: { params: GroupPath } }, ({ params }) =>
    operator.change(params.name, planCancel),
  );

  for (const action of ['pause', 'resume'])
    api.post(
      `/groups/:name/${action}`,
      { schema: { params: GroupPath, body: NoFields }, preValidation },
      ({ params }) => operator.change(params.name, (group) => planPause(group, action === 'pause')),
    );

  api.post('/groups/:name/shards/:shard/switchover', shardAction, ({ params, body }) =>
    operator.switchOver(params.name, Number(params.shard), body.to),
  );

  api.post('/groups/:name/shards/:shard/accept-data-loss', shardAction, ({ params, body }) =>
    operator.acceptDataLoss(params.name, Number(params.shard), body.to),
  );
}
