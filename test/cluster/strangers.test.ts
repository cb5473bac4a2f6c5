// Data, directories, bytes and ports that belong to somebody else.
import { cpSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { formatAddress, MESH_PORT_OFFSET } from '../../protocol/address.ts';
import { Deployment, GROUP } from '../harness/deployment.ts';
import { freePorts, type Lab, PICKET } from '../harness/lab.ts';
import { ask, connect, launchNode, startNode, toArguments } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { contentsOf, killAndAwaitRemoval, PATIENT_MS, startGroup } from './incidents.ts';
import { occupyPort, sayUntilClosed } from './sockets.ts';

/** A directory in which a standalone node has stored one key. */
async function standaloneData(lab: Lab, key: string): Promise<string> {
  const node = await startNode(lab);
  await ask(lab, node, 'SET', key, 'mine');
  await node.program.end('SIGTERM');
  return node.dir;
}

test("a standalone node's data is adopted by a new replicated group, and by no other", async () => {
  const lab = testLab();
  const [deployment, first, second] = await Promise.all([
    Deployment.empty(lab, { sentinels: 1 }),
    standaloneData(lab, 'first'),
    standaloneData(lab, 'second'),
  ]);
  const declare = (declaration: object): Promise<unknown> =>
    deployment.rest('PUT', `/groups/${GROUP}`, { downAfterMs: PATIENT_MS, ...declaration });
  const refusalOf = (port: number): Promise<unknown> =>
    deployment.groupWhere('a refusal', ({ waitingFor }) => waitingFor.join().includes(`${port} is not used`));
  await declare({ kind: 'sharded', shards: 1, replicas: 1 });
  const empty = await deployment.addNode();
  const owner = await deployment.addNode({ dir: first });
  await refusalOf(owner.port);

  await declare({ kind: 'replicated', replicas: 1 });
  expect((await deployment.healthy()).shards[0].master?.port).toBe(owner.port);
  expect(await contentsOf(lab, empty)).toEqual({ '0 first': ['mine', -1] });

  await declare({ kind: 'replicated', replicas: 2 });
  const latecomer = await deployment.addNode({ dir: second });
  await refusalOf(latecomer.port);
  await latecomer.program.end();
  expect(await contentsOf(lab, await startNode(lab, { dir: second }))).toEqual({ '0 second': ['mine', -1] });
});

describe('a running group', () => {
  const lab = sharedLab();
  let deployment: Deployment;
  beforeAll(async () => {
    deployment = await startGroup(lab, 'replicated');
    await ask(lab, (await deployment.roles()).master, 'SET', 'owner', 'ours');
  });

  test("refuses a node of another deployment on its replica's port, and both keep their data", async () => {
    const other = await startGroup(lab, 'replicated', { replicas: 0 });
    const [foreign] = other.nodes;
    const [replica] = (await deployment.roles()).replicas;
    await ask(lab, foreign, 'SET', 'owner', 'theirs');
    await foreign.program.end();
    await killAndAwaitRemoval(deployment, replica);
    const sentinels = formatAddress(deployment.sentinels[0]);
    const lost = await launchNode(lab, { dir: foreign.dir, port: replica.port, group: GROUP, sentinels });
    await lost.program.says(/belongs to another deployment/);
    await deployment.sentinels[0].program.says(/belongs to another deployment/);
    await lost.program.end();
    for (const { program } of [foreign, replica]) program.start();
    await Promise.all([other.healthy(), deployment.healthy()]);
    expect([await ask(lab, foreign, 'GET', 'owner'), await ask(lab, replica, 'GET', 'owner')]).toEqual([
      'theirs',
      'ours',
    ]);
  });

  test("refuses a node on a copy of its master's directory", async () => {
    const { master } = await deployment.roles();
    const { version } = await deployment.topology();
    const dir = lab.folder();
    cpSync(master.dir, dir, { recursive: true });
    const twin = await deployment.addNode({ dir });
    await twin.program.says(/has the same id as \S+; its directory must be a copy/);
    await twin.program.end();
    expect((await deployment.topology()).version).toBe(version);
    expect(await ask(lab, master, 'GET', 'owner')).toBe('ours');
  });

  test('refuses another link version by name', async () => {
    const greeting = JSON.stringify({ version: 99, nonce: '0' });
    const bytes = Buffer.from(`\xffPICKET\n\0${String.fromCharCode(greeting.length)}\0\0\0${greeting}`, 'latin1');
    for (const server of [deployment.sentinels[0], deployment.nodes[0]])
      expect(await sayUntilClosed(server, bytes)).toContain('link version 99 met link version 1');
  });

  test.each([
    '*x\r\n',
    '*1\r\n+PING\r\n',
    '*1\r\n$99999999\r\n',
    'GET / HTTP/1.1\r\nHost: localhost\r\n\r\n',
    'POST / HTTP/1.1\r\nHost: localhost\r\n\r\nSENTINEL FAILOVER main\r\n',
  ])("answers %j on a sentinel's RESP port with an error, and closes only that client", async (bytes) => {
    const [sentinel] = deployment.sentinels;
    const bystander = connect(lab, sentinel);
    await bystander.ping();
    expect(await sayUntilClosed(sentinel, bytes)).toMatch(/^(-ERR .*\r\n)+$/);
    expect(await bystander.ping()).toBe('PONG');
    expect((await deployment.group()).shards[0].epoch).toBe(1);
  });

  test.each(['RESP', 'HTTP', 'mesh', 'directory'])("a second sentinel's clash over %s is one line", async (clash) => {
    const port = await freePorts(2);
    const taken = { RESP: port, HTTP: port + 1, mesh: port + MESH_PORT_OFFSET }[clash];
    if (taken) await occupyPort(lab, taken);
    const dir = taken ? lab.folder() : deployment.sentinels[0].dir;
    const program = lab.run([...PICKET, 'sentinel', ...toArguments({ dir, port, 'http-port': port + 1 })]);
    expect(await program.exited).toBe(1);
    expect(program.output).toMatch(new RegExp(`^error: .*${taken ?? dir}.* in use.*\n$`));
  });
});
