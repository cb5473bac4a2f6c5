// docker-compose.yml, as Compose renders it and as far as it can run without a container engine.
import { readFileSync, statSync } from 'node:fs';
import { describe, expect, onTestFailed, onTestFinished, test } from 'vitest';
import type { GroupView, NodeView } from '../../protocol/rest.ts';
import { ComposeStack, renderServices } from './compose-stack.ts';

const PATIENCE = { timeout: 45_000, interval: 250 };
const CREDENTIALS = ['secret', 'password', 'token'];
const KEYS = Array.from({ length: 30 }, (_, index) => `key:${index}`);
const VALUES = KEYS.map((key) => `value of ${key}`);

const services = renderServices();
const servers = Object.keys(services).filter((name) => services[name].command[0] === 'picket');
const ports = Object.values(services).flatMap((service) => service.ports ?? []);

describe('the file', () => {
  test("publishes `up`'s ports, on loopback only and each under its own number", () => {
    const expected = [7000, 7001, 7002, 7003, 7004, 7005, 7090, 7091, 7092, 8500, 8501, 8502];
    expect(ports).toMatchObject(expected.map((port) => ({ host_ip: '127.0.0.1', published: `${port}`, target: port })));
  });

  test('names credentials only by their files', () => {
    const variables = Object.values(services).flatMap(({ environment = {} }) => Object.keys(environment));
    expect(new Set(variables)).toEqual(new Set(CREDENTIALS.map((name) => `PICKET_${name.toUpperCase()}_FILE`)));
  });

  test('gives each of the nine servers the shared network, a restart policy and a volume of its own', () => {
    expect(servers).toHaveLength(9);
    for (const name of servers) {
      expect(services[name]).toMatchObject({ network_mode: 'service:network', restart: 'unless-stopped' });
      expect(services[name].volumes?.filter((volume) => !volume.read_only)).toMatchObject([{ source: name }]);
    }
  });
});

describe('its services', { timeout: 180_000 }, () => {
  async function startStack() {
    const stack = await ComposeStack.create(services);
    onTestFinished(() => stack.remove());
    onTestFailed(() => console.error(stack.log));
    await stack.up();

    const pathOf = (name: string): string => stack.localPath('sentinel-1', `/credentials/${name}`);
    const credential = (name: string): string => readFileSync(pathOf(name), 'utf8').trim();
    const client = async <Result>(...words: string[]): Promise<Result> =>
      JSON.parse(await stack.exec('network', ['node', '--import=tsx', 'test/system/compose-client.ts', ...words]));
    const group = (): Promise<GroupView> => client('group', credential('token'));
    const probe = (name: string): Promise<string> => stack.exec(name, services[name].healthcheck?.test.slice(1) ?? []);
    const untilHealthy = () => expect.poll(group, PATIENCE).toMatchObject({ status: 'healthy' });

    await untilHealthy();
    return { stack, pathOf, credential, client, group, probe, untilHealthy };
  }

  test('form a guarded group that fails over and keeps its writes', async () => {
    const { stack, pathOf, credential, client, group, probe, untilHealthy } = await startStack();
    for (const name of servers) await probe(name);

    expect(new Set(CREDENTIALS.map(credential)).size).toBe(3);
    for (const name of CREDENTIALS) {
      expect(statSync(pathOf(name)).mode & 0o777).toBe(0o600);
      expect(stack.log).not.toContain(credential(name));
    }
    expect(await client('group', credential('password'))).toMatchObject({ status: 401 });

    const { shards } = await group();
    expect(shards.map(({ replicas }) => replicas.length)).toEqual([1, 1, 1]);
    for (const node of shards.flatMap(({ master, replicas }) => [master as NodeView, ...replicas])) {
      expect(ports).toContainEqual(expect.objectContaining({ host_ip: node.host, published: `${node.port}` }));
    }
    expect(await client('write', credential('password'), ...KEYS)).toEqual(KEYS.map(() => 'OK'));

    const master = shards[0].master as NodeView;
    const victim = `node-${master.port}`;
    await stack.kill(victim, 'SIGKILL');
    await expect(probe(victim)).rejects.toThrow('ECONNREFUSED');
    await expect.poll(async () => (await group()).shards[0].master?.id, PATIENCE).toBe(shards[0].replicas[0].id);
    expect(await client('read', credential('password'), ...KEYS)).toEqual(VALUES);

    stack.start(victim);
    await untilHealthy();
    expect((await group()).shards[0].replicas).toMatchObject([{ id: master.id, inSync: true }]);
  });

  test('keep their credentials, their data and a changed declaration from one start to the next', async () => {
    const { stack, credential, client, group, untilHealthy } = await startStack();
    const generated = CREDENTIALS.map(credential);
    await client('write', credential('password'), ...KEYS);
    await client('declare', credential('token'), JSON.stringify({ ...(await group()).declared, downAfterMs: 900 }));

    // Compose stops a service before those that it depends on.
    for (const kind of ['node', 'sentinel']) {
      const names = servers.filter((name) => name.startsWith(kind));
      expect(await Promise.all(names.map((name) => stack.kill(name, 'SIGTERM')))).toEqual(names.map(() => 0));
    }
    await stack.up();
    await untilHealthy();

    expect(CREDENTIALS.map(credential)).toEqual(generated);
    expect((await group()).declared.downAfterMs).toBe(900);
    expect(await client('read', credential('password'), ...KEYS)).toEqual(VALUES);
  });
});
