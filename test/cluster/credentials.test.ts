// The secret, the password and the token, and what is refused without each.
import { beforeAll, expect, test } from 'vitest';
import { formatAddress } from '../../protocol/address.ts';
import { CREDENTIALS, Deployment, GROUP } from '../harness/deployment.ts';
import { freePorts, PICKET } from '../harness/lab.ts';
import { ask, launchNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { PATIENT_MS } from './incidents.ts';
import { type Relay, startRelay } from './sockets.ts';

const lab = sharedLab();
let deployment: Deployment;
/** The first is in front of the sentinel, and the others in front of the nodes. */
const relays: Relay[] = [];
beforeAll(async () => {
  deployment = await Deployment.empty(lab, { sentinels: 1, environment: CREDENTIALS });
  await deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', downAfterMs: PATIENT_MS });
  relays.push(await startRelay(lab, deployment.sentinels[0].port));
  for (const port of [await freePorts(), await freePorts()]) {
    const relay = await startRelay(lab, port);
    relays.push(relay);
    await deployment.addNode({ port, 'announce-port': relay.port, sentinels: formatAddress(relays[0]) });
  }
  await deployment.healthy();
});

test('no credential crosses a link or reaches a log', async () => {
  const { master } = (await deployment.group()).shards[0];
  await ask(lab, deployment.nodes[relays.findIndex(({ port }) => port === master?.port) - 1], 'SET', 'k', 'replicated');
  expect(relays[0].recorded).toContain('heartbeat');
  expect(relays[1].recorded + relays[2].recorded).toContain('replicated');
  const everything = [...relays.map(({ recorded }) => recorded), ...lab.programs.map(({ output }) => output)].join();
  for (const credential of Object.values(CREDENTIALS)) {
    for (const encoding of ['utf8', 'hex', 'base64url'] as const)
      expect(everything).not.toContain(Buffer.from(credential).toString(encoding));
  }
});

test('a node with another secret cannot join, and both sides say why', async () => {
  const [sentinel] = deployment.sentinels;
  const flags = { group: GROUP, sentinels: formatAddress(sentinel) };
  const stranger = await launchNode(lab, flags, { ...CREDENTIALS, PICKET_SECRET: 'another' });
  await stranger.program.says(/no link to the sentinel.*same PICKET_SECRET/);
  await sentinel.program.says(/refused a node from 127.0.0.1.*same PICKET_SECRET/);
  expect((await deployment.group()).spares).toEqual([]);
  await stranger.program.end();
});

test('nodes and sentinels take the password, and a node does not take the token for it', async () => {
  const [[node], [sentinel]] = [deployment.nodes, deployment.sentinels];
  for (const server of [node, sentinel]) {
    await expect(ask(lab, { ...server, password: undefined }, 'ROLE')).rejects.toThrow(/^NOAUTH/);
    await expect(ask(lab, server, 'AUTH', 'wrong')).rejects.toThrow(/^WRONGPASS/);
    expect(await ask(lab, server, 'PING')).toBe('PONG');
  }
  await expect(ask(lab, node, 'AUTH', CREDENTIALS.PICKET_TOKEN)).rejects.toThrow(/^WRONGPASS/);
});

test.each([
  ['GET', '/topology'],
  ['GET', '/events'],
  ['GET', '/groups/main'],
  ['PUT', '/groups/main'],
  ['POST', '/groups/main/shards/0/switchover'],
  ['POST', '/groups/main/shards/0/accept-data-loss'],
])('%s /v1%s needs the token', async (method, path) => {
  for (const authorization of ['', `Bearer ${CREDENTIALS.PICKET_PASSWORD}`, CREDENTIALS.PICKET_TOKEN]) {
    const response = await fetch(`${deployment.sentinels[0].url}/v1${path}`, { method, headers: { authorization } });
    expect([response.status, response.headers.get('www-authenticate')]).toEqual([401, 'Bearer']);
  }
});

test("the dashboard's files and the health probe need none", async () => {
  const [{ url }] = deployment.sentinels;
  const [, script] = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(url)).text()) ?? [];
  expect((await fetch(new URL(script, url))).headers.get('content-type')).toContain('javascript');
  expect(await (await fetch(`${url}/healthz`)).json()).toEqual({ status: 'ok' });
});

test.each([
  ['node', {}, 'PICKET_PASSWORD must'],
  ['sentinel', {}, 'PICKET_SECRET and PICKET_PASSWORD and PICKET_TOKEN must'],
  ['sentinel', { ...CREDENTIALS, PICKET_TOKEN: '' }, 'so PICKET_TOKEN must'],
])('a %s with the credentials %j does not listen beyond loopback', async (subcommand, environment, missing) => {
  const flags = ['--bind', '0.0.0.0', '--port', await freePorts(), '--dir', lab.folder()];
  const program = lab.run([...PICKET, subcommand, ...flags], environment);
  expect(await program.exited).toBe(1);
  expect(program.output).toMatch(new RegExp(`^error: .*${missing}.*\n$`));
});
