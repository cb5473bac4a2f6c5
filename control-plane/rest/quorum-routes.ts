// The REST calls on the quorum as a whole.
import type { TypeBoxTypeProvider } from '@fastify/type-provider-typebox';
import type { FastifyInstance } from 'fastify';
import { Type } from 'typebox';
import { Appointment, RebuildRequest, SentinelAddition, type SentinelsView } from '../../protocol/rest.ts';
import type { Operator } from '../operator.ts';
import type { Sentinel } from '../sentinel.ts';
import { read } from './conventions.ts';

const SentinelPath = Type.Object({ id: Type.String({ maxLength: 64 }) });

export function addQuorumRoutes(instance: FastifyInstance, sentinel: Sentinel, operator: Operator): void {
  const api = instance.withTypeProvider<TypeBoxTypeProvider>();

  const sentinels = (): SentinelsView => ({
    sentinels: sentinel.sentinelViews(),
    waiting: [...sentinel.quorum.applicants],
  });

  api.get('/topology', (_request, reply) => read(sentinel, reply, (isStale) => sentinel.topologyView(isStale)));

  api.get('/sentinels', (_request, reply) => read(sentinel, reply, sentinels));

  api.post('/sentinels', { schema: { body: SentinelAddition } }, ({ body }) =>
    operator.membership.add(body).then(sentinels),
  );

  api.delete('/sentinels/:id', { schema: { params: SentinelPath } }, ({ params }) =>
    operator.membership.remove(params.id).then(sentinels),
  );

  api.post('/sentinels/leader', { schema: { body: Appointment } }, ({ body }) =>
    operator.membership.moveLeadership(body.to).then(sentinels),
  );

  api.get('/recovery', (_request, reply) => read(sentinel, reply, () => operator.recovery.view()));

  api.post('/recovery/take-over', () => operator.recovery.takeOver());

  api.post('/recovery/rebuild', { schema: { body: RebuildRequest } }, ({ body }) => operator.recovery.rebuild(body));
}
