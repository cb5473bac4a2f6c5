// The REST calls on one group.
import type { TypeBoxTypeProvider } from '@fastify/type-provider-typebox';
import type { FastifyInstance } from 'fastify';
import { type Static, Type } from 'typebox';
import {
  Appointment,
  GroupDeclaration,
  MoveRequest,
  NodeChoice,
  RebalanceRequest,
  SlotsQuery,
} from '../../protocol/rest.ts';
import { GROUP_NAME_PATTERN, type Group, type Shard } from '../../protocol/topology.ts';
import { planDeclaration } from '../actions/declaration.ts';
import { planDeletion } from '../actions/deletion.ts';
import { isDrained, planDraining, planRemoval } from '../actions/nodes.ts';
import { planAbandonment, planDataLoss, planSwitchover } from '../actions/shards.ts';
import { planCancel, planMove, planPause, planRebalance } from '../actions/slots.ts';
import type { Evidence } from '../health/evidence.ts';
import type { Operator } from '../operator.ts';
import { type Action, type DeclaredGroup, requireGroup, requireShard } from '../requests.ts';
import type { Sentinel } from '../sentinel.ts';
import { type GroupLoads, requireAll } from '../surveying.ts';
import type { Change } from '../topology/changes.ts';
import { read } from './conventions.ts';

const closed = { additionalProperties: false };
const name = Type.String({ pattern: GROUP_NAME_PATTERN });
const dryRun = Type.Optional(Type.Enum(['true', 'false']));
const querystring = Type.Object({ dryRun }, closed);

const onGroup = { params: Type.Object({ name }), querystring };
const onNode = { params: Type.Object({ name, node: Type.String({ pattern: '^[0-9a-f]{40}$' }) }), querystring };
const onShard = { params: Type.Object({ name, shard: Type.String({ pattern: '^\\d{1,9}$' }) }), querystring };
const onDeletion = { ...onGroup, querystring: Type.Object({ dryRun, confirm: Type.Optional(Type.String()) }, closed) };

interface Call {
  readonly params: Static<typeof onGroup.params>;
  readonly query: Static<typeof querystring>;
}

function groupAction(
  { params }: Call,
  plan: (group: DeclaredGroup, evidence: Evidence, survey: GroupLoads) => Change | undefined,
  isMet?: Action['isMet'],
): Action {
  return { plan: (topology, ...known) => plan(requireGroup(topology, params.name), ...known), isMet };
}

function shardAction(
  call: Call & { params: { shard: string } },
  plan: (group: DeclaredGroup, shard: Shard, evidence: Evidence) => Change | undefined,
): Action {
  return groupAction(call, (group, evidence) => plan(group, requireShard(group, Number(call.params.shard)), evidence));
}

const hasMoved = ({ reassignment }: Group): boolean => reassignment?.cause !== 'operator';

export function addGroupRoutes(instance: FastifyInstance, sentinel: Sentinel, operator: Operator): void {
  const api = instance.withTypeProvider<TypeBoxTypeProvider>();

  /** The one place that tells a dry run from a real one. */
  const run = (
    { params, query }: Call,
    action: Action,
    perform = (): Promise<unknown> => operator.perform(params.name, action),
  ): Promise<unknown> => (query.dryRun === 'true' ? operator.rehearse(params.name, action) : perform());

  api.get('/groups/:name', { schema: { params: onGroup.params } }, ({ params }, reply) =>
    read(sentinel, reply, () => operator.group(params.name)),
  );

  api.get('/groups/:name/slots', { schema: { ...onGroup, querystring: SlotsQuery } }, ({ params, query }, reply) =>
    read(sentinel, reply, () => operator.slots(params.name, query)),
  );

  api.put('/groups/:name', { schema: { ...onGroup, body: GroupDeclaration } }, (call) =>
    run(call, { plan: (topology) => planDeclaration(topology, call.params.name, call.body) }),
  );

  api.delete('/groups/:name', { schema: onDeletion }, (call) => {
    const { confirm } = call.query;
    const action = groupAction(call, (group, evidence) => planDeletion(group, confirm, evidence));
    return run(call, action, () => operator.delete(call.params.name, action, confirm !== undefined));
  });

  api.post('/groups/:name/moves', { schema: { ...onGroup, body: MoveRequest } }, (call) =>
    run(
      call,
      groupAction(call, (group) => planMove(group, call.body), hasMoved),
    ),
  );

  api.delete('/groups/:name/moves', { schema: onGroup }, (call) => run(call, groupAction(call, planCancel)));

  api.post('/groups/:name/rebalance', { schema: { ...onGroup, body: RebalanceRequest } }, (call) => {
    const { by = 'slots' } = call.body;
    const plan = (group: DeclaredGroup, _evidence: Evidence, survey: GroupLoads): Change | undefined =>
      planRebalance(group, by, by === 'slots' ? [] : requireAll(survey));
    return run(call, groupAction(call, plan, hasMoved));
  });

  api.post('/groups/:name/pause', { schema: onGroup }, (call) =>
    run(
      call,
      groupAction(call, (group) => planPause(group, true)),
    ),
  );

  api.post('/groups/:name/resume', { schema: onGroup }, (call) =>
    run(
      call,
      groupAction(call, (group) => planPause(group, false)),
    ),
  );

  api.post('/groups/:name/drain', { schema: { ...onGroup, body: NodeChoice } }, (call) => {
    const isMet = (outcome: Group): boolean => isDrained(outcome, call.body);
    return run(
      call,
      groupAction(call, (group) => planDraining(group, call.body, true), isMet),
    );
  });

  api.post('/groups/:name/undrain', { schema: { ...onGroup, body: NodeChoice } }, (call) =>
    run(
      call,
      groupAction(call, (group) => planDraining(group, call.body, false)),
    ),
  );

  api.delete('/groups/:name/nodes/:node', { schema: onNode }, (call) =>
    run(
      call,
      groupAction(call, (group, evidence) => planRemoval(group, call.params.node, evidence)),
    ),
  );

  api.post('/groups/:name/shards/:shard/abandon', { schema: onShard }, (call) =>
    run(call, shardAction(call, planAbandonment)),
  );

  api.post('/groups/:name/shards/:shard/switchover', { schema: { ...onShard, body: Appointment } }, (call) => {
    const { params, body } = call;
    const action = shardAction(call, (group, shard, evidence) => planSwitchover(group, shard, body.to, evidence));
    return run(call, action, () => operator.switchOver(params.name, Number(params.shard), body.to));
  });

  api.post('/groups/:name/shards/:shard/accept-data-loss', { schema: { ...onShard, body: Appointment } }, (call) => {
    const { params, body } = call;
    const action = shardAction(call, (group, shard, evidence) => planDataLoss(group, shard, body.to, evidence));
    return run(call, action, () => operator.acceptDataLoss(params.name, Number(params.shard), action));
  });
}
