// Files that Picket once wrote still open, and files of a later format are refused by name. See `make-sample.ts`.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { freePorts, HOST, type Lab } from '../harness/lab.ts';
import { ask, connect, launchNode, startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { dumpData } from './dump-data.ts';
import { changeHeader, changeIdentity, IDENTITY, identityIn } from './harm.ts';
import { refusalOf } from './standalone.ts';

const SAMPLE = fileURLToPath(new URL('./samples/format-1', import.meta.url));
const FAR_OFF = Date.UTC(2200, 0);

function copyOfSample(lab: Lab): string {
  const dir = lab.folder();
  cpSync(SAMPLE, dir, { recursive: true });
  return dir;
}

test('the sample of format 1 opens, with its id, its keys and their deadlines', async () => {
  const lab = testLab();
  const node = await startNode(lab, { dir: copyOfSample(lab) });
  const client = connect(lab, node);
  const contents: unknown[] = [];
  for (const database of [0, 1, 2, 3]) {
    await client.select(database);
    for (const key of (await client.keys('*')).sort())
      contents.push([database, key, (await client.getBuffer(key))?.toString('latin1'), await client.pexpiretime(key)]);
  }
  expect(contents).toEqual([
    [0, 'expiring', 'b', FAR_OFF],
    [0, 'fleeting', 'd', FAR_OFF],
    [0, 'logged', '\0\xff\r\n', -1],
    [0, 'saved', 'az', FAR_OFF + 1],
    [2, 'copied', 'az', FAR_OFF + 1],
  ]);
  expect(identityIn(node.dir).id).toBe(identityIn(SAMPLE).id);
});

test('the sample of collections in format 1 opens, with every type and its functions', async () => {
  const lab = testLab();
  const dir = lab.folder();
  cpSync(`${SAMPLE}-collections`, dir, { recursive: true });
  const node = await startNode(lab, { dir });
  expect(await dumpData(lab, node)).toEqual(JSON.parse(readFileSync(`${SAMPLE}-collections.json`, 'utf8')));
  for (const name of ['saved', 'logged']) expect(await ask(lab, node, 'FCALL', name, 0)).toBe(name);
});

test.each([
  ['00000002.log', changeHeader],
  ['00000002.snapshot', changeHeader],
  [IDENTITY, changeIdentity],
])('a %s of a newer format is refused by name, and not set aside as damage', async (name, change) => {
  const lab = testLab();
  const dir = copyOfSample(lab);
  changeIdentity(join(dir, IDENTITY), { deployment: 'any' });
  change(join(dir, name), { format: 2 });
  const { program } = await launchNode(lab, { dir, group: 'main', sentinels: `${HOST}:${await freePorts()}` });
  expect(await refusalOf(program)).toContain(`${join(dir, name)} is in format 2, and this Picket reads format 1`);
  expect(readdirSync(dir)).toEqual([...readdirSync(SAMPLE), 'lock'].sort());
});
