// The REST API, on the leader and on followers. The tests follow one group from its declaration on.
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import { Value } from 'typebox/value';
import { beforeAll, expect, test } from 'vitest';
import { GroupView, ShardView, TopologyView } from '../../protocol/rest.ts';
import { Deployment } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import { ask } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { healthyAtEpoch, PATIENT_MS } from './incidents.ts';

const DECLARATION = { kind: 'sharded', shards: 3, replicas: 0, downAfterMs: PATIENT_MS };
const SWITCHOVER = '/groups/main/shards/0/switchover';

const lab = sharedLab();
let deployment: Deployment;
beforeAll(async () => {
  deployment = await Deployment.empty(lab);
});

async function expectProblem(response: Response, status: number, detail: string): Promise<void> {
  expect(await response.json()).toEqual({ title: expect.any(String), status, detail: expect.stringContaining(detail) });
  expect(response.status).toBe(status);
  expect(response.headers.get('content-type')).toMatch(/^application\/problem\+json/);
}

test('a declaration is taken by any sentinel, changes nothing when repeated, and says what it waits for', async () => {
  for (const sentinel of deployment.sentinels) {
    const group = await deployment.rest('PUT', '/groups/main', DECLARATION, sentinel);
    expect(Value.Errors(GroupView, group)).toEqual([]);
    const waitingFor = ['3 more empty nodes are needed, started with --group main.'];
    expect(group).toMatchObject({ status: 'forming', waitingFor, declared: DECLARATION });
    expect((await deployment.topology(sentinel)).version).toBe(1);
  }
});

test('a node of a forming group tells cluster clients to come back later', async () => {
  const node = await deployment.addNode();
  await deployment.groupWhere('a spare', ({ spares, waitingFor }) => spares.length === 1 && /^2 /.test(waitingFor[0]));
  await expect(ask(lab, node, 'CLUSTER', 'SLOTS')).rejects.toThrow(/^CLUSTERDOWN/);
  expect(await ask(lab, node, 'CLUSTER', 'INFO')).toContain('cluster_state:fail');
});

test('the group forms with even, contiguous slots, and takes replicas when they are declared', async () => {
  for (let count = 1; count < 3; count++) await deployment.addNode();
  const { shards } = await deployment.healthy();
  expect(shards.map(({ slots }) => slots.join())).toEqual(['0,5460', '5461,10922', '10923,16383']);
  await expectProblem(await deployment.request('POST', SWITCHOVER, {}), 409, 'no live replica');
  await deployment.rest('PUT', '/groups/main', { kind: 'sharded', replicas: 1 });
  for (let count = 0; count < 3; count++) await deployment.addNode();
  await deployment.groupWhere('replicas', (group) => group.shards.every(({ replicas }) => replicas.length === 1));
  expect((await deployment.healthy()).declared).toMatchObject({ ...DECLARATION, replicas: 1 });
});

test('every sentinel gives the topology, and carries out a switchover', async () => {
  for (const sentinel of deployment.sentinels) {
    const topology = await deployment.topology(sentinel);
    expect(Value.Errors(TopologyView, topology)).toEqual([]);
    expect(topology.sentinels.map(({ role }) => role).sort()).toEqual(['follower', 'follower', 'leader']);
    const [{ epoch, replicas }] = topology.groups[0].shards;
    const shard = await deployment.rest('POST', SWITCHOVER, undefined, sentinel);
    expect(Value.Errors(ShardView, shard)).toEqual([]);
    expect(shard).toMatchObject({ epoch: epoch + 1, master: { id: replicas[0].id } });
    const refusal = await deployment.request('POST', '/groups/main/shards/0/accept-data-loss', {}, sentinel);
    await expectProblem(refusal, 409, 'no loss to accept');
    await healthyAtEpoch(deployment, epoch + 1);
  }
});

test('one switchover asked of all sentinels at once makes one promotion', async () => {
  const [{ epoch, replicas }] = (await deployment.healthy()).shards;
  const to = replicas[0].id;
  const responses = await Promise.all(
    deployment.sentinels.map((sentinel) => deployment.request('POST', SWITCHOVER, { to }, sentinel)),
  );
  const statuses = responses.map(({ status }) => status);
  expect(statuses).toContain(200);
  expect(statuses.filter((status) => status !== 200 && status !== 409)).toEqual([]);
  for (const { shards } of await healthyAtEpoch(deployment, epoch + 1)) expect(shards[0].master?.id).toBe(to);
});

test.each<[string, string, unknown, number, string]>([
  ['PUT', '/groups/other', {}, 400, 'kind'],
  ['PUT', '/groups/other', [], 400, 'object'],
  ['PUT', '/groups/other', { kind: 'ring' }, 400, 'sharded, replicated'],
  ['PUT', '/groups/other', { kind: 'sharded', replica: 1 }, 400, ': replica'],
  ['PUT', '/groups/other', { kind: 'sharded', shards: '3' }, 400, 'shards must be integer'],
  ['PUT', '/groups/other', { kind: 'sharded', shards: 0 }, 400, 'shards must be >= 1'],
  ['PUT', '/groups/other', { kind: 'sharded', minInSync: 3 }, 400, 'minInSync cannot exceed'],
  ['PUT', '/groups/other', { kind: 'replicated', shards: 2 }, 400, 'one shard'],
  ['PUT', '/groups/two%20words', { kind: 'sharded' }, 400, 'letters, digits'],
  ['PUT', `/groups/${'n'.repeat(200)}`, { kind: 'sharded' }, 400, 'letters, digits'],
  ['GET', '/groups/%zz', undefined, 400, 'not a valid url'],
  ['PUT', '/groups/main', { kind: 'replicated' }, 409, 'The group is sharded'],
  ['PUT', '/groups/main', { kind: 'sharded', abandonAfterMs: 5000 }, 400, 'must be 0 where durability is "sync"'],
  ['GET', '/groups/other', undefined, 404, 'PUT /v1/groups/other'],
  ['POST', '/groups/main/shards/9/switchover', {}, 404, 'lists the shards'],
  ['POST', SWITCHOVER, { to: 'nobody' }, 409, 'That node is no live replica'],
  ['GET', '/nothing', undefined, 404, 'GET /v1/topology'],
])('%s %s with %j is a %i that says why', async (method, path, body, status, detail) => {
  await expectProblem(await deployment.request(method, path, body), status, detail);
});

test.each([
  ['application/json', '{"kind":', 400, 'JSON'],
  ['application/x-www-form-urlencoded', '{"kind":"sharded"}', 415, 'Content-Type: application/json'],
  ['text/plain', '{"kind":"sharded"}', 415, 'Content-Type: application/json'],
])('a body sent as %s that cannot be read is refused', async (type, body, status, detail) => {
  const request = { method: 'PUT', headers: { 'content-type': type }, body };
  await expectProblem(await fetch(`${deployment.sentinels[0].url}/v1/groups/other`, request), status, detail);
});

test('without a token, a page from elsewhere cannot use the API', async () => {
  const [{ url }] = deployment.sentinels;
  const statusWith = async (headers: Record<string, string>): Promise<number | undefined> => {
    const [response]: IncomingMessage[] = await once(get(`${url}/v1/topology`, { headers }), 'response');
    return response.resume().statusCode;
  };
  expect(await statusWith({ origin: url })).toBe(200);
  expect(await statusWith({ origin: 'http://elsewhere.example' })).toBe(403);
  expect(await statusWith({ host: 'elsewhere.example' })).toBe(403);
});

test('the event stream starts with the topology and follows it', async () => {
  const seen: TopologyView[] = [];
  const parser = createParser({ onEvent: ({ event, data }) => event === 'topology' && seen.push(JSON.parse(data)) });
  const request = get(`${deployment.sentinels[1].url}/v1/events`, { headers: { accept: 'text/event-stream' } });
  const [response]: IncomingMessage[] = await once(request, 'response');
  response.setEncoding('utf8').on('data', parser.feed);
  const { groups } = await until('the first event', () => seen[0]);
  await deployment.switchOver();
  await until('the switch', () => seen.at(-1)?.groups[0].shards[0].epoch === groups[0].shards[0].epoch + 1);
  response.destroy();
  expect(seen.flatMap((topology) => Value.Errors(TopologyView, topology))).toEqual([]);
});

test('without a quorum changes get 503, while reads answer and say that they may be stale', async () => {
  const survivor = await deployment.leader();
  await Promise.all(deployment.sentinels.map((sentinel) => sentinel === survivor || sentinel.program.end()));
  await expectProblem(await deployment.request('POST', SWITCHOVER, {}), 503, 'majority');
  await expectProblem(await deployment.request('PUT', '/groups/other', DECLARATION), 503, 'majority');
  expect(await deployment.topology()).toMatchObject({ stale: true, groups: [{ name: 'main' }] });
});
