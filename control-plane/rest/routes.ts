// The REST calls.
import type { TypeBoxTypeProvider } from '@fastify/type-provider-typebox';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { Type } from 'typebox';
import { Appointment, GroupDeclaration } from '../../protocol/rest.ts';
import { GROUP_NAME_PATTERN } from '../../protocol/topology.ts';
import type { Operator } from '../operator.ts';
import type { Sentinel } from '../sentinel.ts';

const name = Type.String({ pattern: GROUP_NAME_PATTERN });
const GroupPath = Type.Object({ name });
const NodePath = Type.Object({ name, node: Type.String({ pattern: '^[0-9a-f]{40}$' }) });
const ShardPath = Type.Object({ name, shard: Type.String({ pattern: '^\\d{1,9}$' }) });

const shardAction = {
  schema: { params: ShardPath, body: Appointment },
  async preValidation(request: FastifyRequest): Promise<void> {
    request.body ??= {};
  },
};

export function addRoutes(instance: FastifyInstance, sentinel: Sentinel, operator: Operator): void {
  const api = instance.withTypeProvider<TypeBoxTypeProvider>();

  api.get('/topology', async () => sentinel.topologyView());

  api.get('/groups/:name', { schema: { params: GroupPath } }, async ({ params }) => operator.group(params.name));

  api.put('/groups/:name', { schema: { params: GroupPath, body: GroupDeclaration } }, ({ params, body }) =>
    operator.declare(params.name, body),
  );

  api.delete('/groups/:name/nodes/:node', { schema: { params: NodePath } }, ({ params }) =>
    operator.removeNode(params.name, params.node),
  );

  api.post('/groups/:name/shards/:shard/switchover', shardAction, ({ params, body }) =>
    operator.switchOver(params.name, Number(params.shard), body.to),
  );

  api.post('/groups/:name/shards/:shard/accept-data-loss', shardAction, ({ params, body }) =>
    operator.acceptDataLoss(params.name, Number(params.shard), body.to),
  );
}
