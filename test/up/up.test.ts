// `picket up`, as somebody who has just cloned the project meets it.
import { Cluster, Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { occupyPort } from '../cluster/sockets.ts';
import { freePorts, HOST, type Program, until } from '../harness/lab.ts';
import { testLab } from '../harness/test-lab.ts';
import { killFirstMaster, UpRun } from './up-run.ts';

async function expectOneLine(program: Program, cause: string): Promise<void> {
  expect(await program.exited).toBe(1);
  expect(program.output).toMatch(new RegExp(`^error: .*${cause}.*\n$`));
}

/** Runs `use` with the client that the welcome suggests. */
async function withSuggestedClient<Result>(
  { output }: Program,
  use: (client: Cluster | Redis) => Promise<Result>,
): Promise<Result> {
  const [line, port] = /new Redis.*port: (\d+)/.exec(output) ?? [''];
  const seeds = [{ host: HOST, port: Number(port) }];
  const client = line.includes('Cluster') ? new Cluster(seeds) : new Redis({ name: 'main', sentinels: seeds });
  client.on('error', () => {});
  return use(client).finally(() => client.disconnect());
}

test('by default it runs nine processes, restarts a killed master, stops cleanly and keeps the data', async () => {
  const up = await UpRun.prepare(testLab());
  const first = await up.start();
  expect(first.output).toContain(`redis-cli -c -p ${up.port} `);
  expect(first.output).toContain(`http://${HOST}:${up.httpPort}`);
  expect(up.childPids()).toHaveLength(9);
  await withSuggestedClient(first, async (client) => {
    for (const key of ['a', 'b', 'c']) await client.set(key, key);
    const port = await killFirstMaster(first);
    await client.append('b', '!');
    await up.groupWhere('its return', ({ status, shards }) => status === 'healthy' && shards[0].master?.port !== port);
  });
  const [warning] = await first.says(/^.*will be started again.*$/m);
  expect(JSON.parse(warning)).toMatchObject({ level: 40, msg: expect.stringContaining('ended with SIGKILL') });
  expect(up.childPids()).toHaveLength(9);
  await expectOneLine(up.launch({ port: await freePorts(100) }), 'in use by another process');

  expect(await first.end('SIGINT')).toBe(0);
  expect(up.childPids()).toEqual([]);
  await expectOneLine(up.launch({ kind: 'replicated' }), 'made with --kind sharded;');
  const values = await withSuggestedClient(await up.start(), (client) =>
    Promise.all(['a', 'b', 'c'].map((key) => client.get(key))),
  );
  expect(values).toEqual(['a', 'b!', 'c']);
});

test('a replicated one serves Sentinel clients, logs text on request, and takes its children along if killed', async () => {
  const up = await UpRun.prepare(testLab());
  const first = await up.start({ kind: 'replicated', 'log-format': 'text' });
  expect(up.childPids()).toHaveLength(5);
  await withSuggestedClient(first, async (client) => {
    await client.set('before', '1');
    await killFirstMaster(first);
    await client.set('after', '2');
  });
  await first.says(/^\[[\d:.]+\] .*WARN.*node \d+: ended with SIGKILL/m);
  expect(first.output).not.toContain('"level"');

  await first.end('SIGKILL');
  await until('the children to end', () => up.childPids().length === 0);
  expect(await withSuggestedClient(await up.start(), (client) => client.mget('before', 'after'))).toEqual(['1', '2']);
});

test.each(['SIGKILL', 'SIGINT'] as const)('%s while its children are still starting leaves none', async (signal) => {
  const up = await UpRun.prepare(testLab());
  const program = up.launch({ kind: 'replicated' });
  await until('a child', () => up.childPids().length > 0);
  expect(await program.end(signal)).toBe(signal === 'SIGINT' ? 0 : signal);
  await until('the children to end', () => up.childPids().length === 0, 15_000);
});

test('what a preloaded module prints in a child is passed on', async () => {
  const up = await UpRun.prepare(testLab());
  const NODE_OPTIONS = "--import=data:text/javascript,console.log('banner')";
  const program = up.launch({ kind: 'replicated', replicas: 0 }, { NODE_OPTIONS });
  await program.says(/Ctrl-C stops everything|SyntaxError/);
  expect(program.output).toContain(`node ${up.port}: banner`);
});

test.each([0, 90, 100, 10_091])('the port %i above --port in use is one line', async (offset) => {
  const lab = testLab();
  const up = await UpRun.prepare(lab);
  await occupyPort(lab, up.port + offset);
  await expectOneLine(up.launch(), `${up.port + offset}: the port is in use`);
  expect(up.childPids()).toEqual([]);
});

test.each([
  [{ shard: 3 }, "unknown option '--shard'"],
  [{ kind: 'ring' }, 'one of sharded, replicated'],
  [{ kind: 'replicated', shards: 2 }, 'has one shard'],
  [{ shards: 30, replicas: 8 }, 'more than 80 nodes'],
])('the options %j are refused in one line', async (flags, cause) => {
  const up = await UpRun.prepare(testLab());
  await expectOneLine(up.launch(flags as Record<string, string | number>), cause);
});

test('another --shards grows or shrinks the cluster, with its data, and a plain restart undoes nothing', async () => {
  const up = await UpRun.prepare(testLab());
  const keys = [...'abcdefgh'];
  let program = await up.start({ shards: 1, replicas: 0 });
  await withSuggestedClient(program, (client) => Promise.all(keys.map((key) => client.set(key, key))));
  for (const shards of [2, 1]) {
    await program.end('SIGINT');
    program = await up.start({ shards });
    expect(program.output.match(/^ {2}Shard \d/gm)).toHaveLength(shards);
    expect(await withSuggestedClient(program, (client) => Promise.all(keys.map((key) => client.get(key))))).toEqual(
      keys,
    );
  }
  expect(program.output).toMatch(/Spares +\d+/);

  const body = JSON.stringify({ kind: 'sharded', replicas: 1 });
  const headers = { 'content-type': 'application/json' };
  await fetch(`http://${HOST}:${up.httpPort}/v1/groups/main`, { method: 'PUT', headers, body });
  await program.end('SIGINT');
  await up.start();
  expect((await up.groupWhere('an answer', ({ declared }) => declared)).declared).toMatchObject({
    shards: 1,
    replicas: 1,
  });
});
