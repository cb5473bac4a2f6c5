// A node that cannot start says why in one line, and disturbs nothing.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { freePorts, PICKET } from '../harness/lab.ts';
import { ask, launchNode, type Server, startNode, toArguments } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { refusalOf } from './standalone.ts';

const lab = sharedLab();

describe('beside a running node', () => {
  let first: Server;

  beforeAll(async () => {
    first = await startNode(lab);
  });

  test('its port is refused', async () => {
    const { program } = await launchNode(lab, { port: first.port });
    expect(await refusalOf(program)).toContain(`${first.host}:${first.port}: the port is in use`);
    expect(await ask(lab, first, 'PING')).toBe('PONG');
  });

  test('its directory is refused, under any spelling', async () => {
    const { program, dir } = await launchNode(lab, { dir: `${first.dir}/.` });
    expect(await refusalOf(program)).toContain(`data directory ${dir} is in use`);
    expect(await ask(lab, first, 'SET', 'k', 'v')).toBe('OK');
  });
});

test('a file in place of the directory is refused', async () => {
  const dir = join(lab.folder(), 'file');
  writeFileSync(dir, '');
  expect(await refusalOf((await launchNode(lab, { dir })).program)).toContain(`data directory ${dir} cannot be used`);
});

test.each([
  ['--apendonly no', /^unknown option '--apendonly' .*--appendonly/],
  ['--http-port 8500', /^unknown option '--http-port'/],
  ['--port', /--port .* missing/],
  ['--port 65536', /--port .*'65536'.* from 1 to 65535/],
  ['--appendfsync sometimes', /--appendfsync .*'sometimes'.* everysec, always, no/],
  ['--proto-max-bulk-len 1tb', /--proto-max-bulk-len .*'1tb'.* from 1mb to 512mb/],
  ['--save 60', /--save .*'60'.* pairs of seconds and changes/],
  ['--sentinels localhost', /--sentinels .*'localhost'.* host:port/],
  ['--zone _east', /--zone .*'_east'.* starting with a letter or digit/],
  ['--group main', /--group and --sentinels go together/],
  ['--requirepass --appendonly', /--requirepass .*'--appendonly'.* value/],
  ['redis.conf', /unexpected argument 'redis.conf'/],
  ['--save 60 1000', /--save .*'60'.* in quotes/],
])('`picket node %s` names its fault', async (words, cause) => {
  const place = toArguments({ dir: lab.folder(), port: await freePorts() });
  expect(await refusalOf(lab.run([...PICKET, 'node', ...place, ...words.split(' ')]))).toMatch(cause);
});

test('options are read as Redis reads them, and CONFIG GET shows them', async () => {
  const node = await startNode(lab, { appendfsync: 'ALWAYS', 'repl-backlog-size': '2MB', save: '' });
  const shown = await ask(lab, node, 'CONFIG', 'GET', 'APPENDF*', 'save', 'repl-backlog-size');
  expect(shown).toEqual(['appendfsync', 'always', 'save', '', 'repl-backlog-size', '2097152']);
});
