// Scripts and functions in a sharded group: slots, replicas, and a change of master.
import { beforeAll, expect, test } from 'vitest';
import { Deployment } from '../harness/deployment.ts';
import { until } from '../harness/lab.ts';
import type { Server } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { bulk, RawConnection } from '../node/raw-connection.ts';

const lab = sharedLab();
/** The first two are in different slots of shard 0. */
const [OWN, ALSO_OWN, FOREIGN] = ['b', 'c', 'a'];
const LIBRARY = `#!lua name=counters
redis.register_function('count', function(keys) return redis.call('incr', keys[1]) end)
redis.register_function{function_name='peek', flags={'no-writes'}, callback=function(keys) return redis.call('get', keys[1]) end}`;
let deployment: Deployment;
let master: Server;
let replica: Server;

beforeAll(async () => {
  const declaration = { kind: 'sharded', shards: 2, replicas: 1, downAfterMs: 10_000 } as const;
  deployment = await Deployment.start(lab, declaration, { sentinels: 1 });
  ({
    master,
    replicas: [replica],
  } = await deployment.roles());
});

test('a script is routed by its keys, and reaches only what its flags allow', async () => {
  const client = await RawConnection.open(lab, master);
  const reading = (shebang: string, key: string) =>
    client.call('EVAL', `${shebang}return redis.call('exists', ARGV[1])`, 1, OWN, key);
  expect(await client.call('EVAL', 'return 1', 1, FOREIGN)).toMatch(/^-MOVED /);
  expect(await client.call('EVAL', 'return 1', 2, OWN, ALSO_OWN)).toMatch(/^-CROSSSLOT /);
  expect(await reading('', FOREIGN)).toMatch(/^-ERR Script attempted to access a non local key/);
  expect(await reading('', ALSO_OWN)).toBe(':0\r\n');
  expect(await reading('#!lua\n', ALSO_OWN)).toMatch(/^-ERR Script attempted to access keys that do not hash/);
  expect(await reading('#!lua flags=allow-cross-slot-keys\n', ALSO_OWN)).toBe(':0\r\n');
  expect(await reading('#!lua flags=no-cluster\n', OWN)).toMatch(/^-ERR Can not run script on cluster/);
});

test('a replica has the libraries, runs only what reads, and runs all once it is master', async () => {
  const [writer, reader] = [await RawConnection.open(lab, master), await RawConnection.open(lab, replica)];
  expect(await writer.call('FUNCTION', 'LOAD', LIBRARY)).toBe(bulk('counters'));
  expect(await writer.call('FCALL', 'count', 1, OWN)).toBe(':1\r\n');
  expect(await reader.call('FCALL_RO', 'peek', 1, OWN)).toMatch(/^-MOVED /);
  await reader.call('READONLY');
  await until('the write to show', async () => (await reader.call('FCALL', 'peek', 1, OWN)) === bulk('1'));
  expect(await reader.call('FCALL', 'count', 1, OWN)).toMatch(/^-MOVED /);
  expect(await reader.call('EVAL', "return redis.call('del', KEYS[1])", 1, OWN)).toMatch(/^-READONLY /);
  expect(await reader.call('FUNCTION', 'FLUSH')).toMatch(/^-READONLY /);

  await writer.call('FUNCTION', 'LOAD', 'REPLACE', LIBRARY.replace("'incr'", "'decr'"));
  await deployment.switchOver();
  const successor = await RawConnection.open(lab, await deployment.successorOf(master));
  expect(await successor.call('FCALL', 'count', 1, OWN)).toBe(':0\r\n');
});
