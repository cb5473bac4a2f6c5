// A directory that was restored from a copy never counts as whole, however its last run ended.
import { execFileSync } from 'node:child_process';
import { renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { ask, type Server, startNode } from '../harness/servers.ts';
import { testLab } from '../harness/test-lab.ts';
import { identityIn } from './harm.ts';
import { filesOf, restart, startAgain } from './standalone.ts';

/** With every time and attribute that a copy can keep. */
const copy = (from: string, to: string) => execFileSync('cp', ['-a', from, to]);

const RESTORES: Record<string, (backup: string, node: Server) => void> = {
  'in place of the directory'(backup, { dir }) {
    rmSync(dir, { recursive: true });
    renameSync(backup, dir);
  },
  'over the files': (backup, { dir }) => copy(`${backup}/.`, dir),
  'only where a file differs, as rsync does'(backup, node) {
    const [log] = filesOf(node, 'log');
    rmSync(log);
    copy(join(backup, basename(log)), log);
  },
};

test.each(Object.keys(RESTORES))(
  'a copy of a running node that syncs always, put back %s, is in doubt',
  async (way) => {
    const lab = testLab();
    const node = await startNode(lab, { appendfsync: 'always' });
    const backup = lab.folder();
    await ask(lab, node, 'SET', 'early', 1);
    copy(`${node.dir}/.`, backup);
    await ask(lab, node, 'SET', 'late', 1);
    await node.program.end();
    RESTORES[way](backup, node);
    await startAgain(lab, node);
    expect(await ask(lab, node, 'KEYS', '*')).toEqual(['early']);
    expect(identityIn(node.dir).doubt).toBe(true);
  },
);

test('restarts and a move raise no doubt; a copy from a clean stop does, and a later clean stop keeps it', async () => {
  const lab = testLab();
  const first = await startNode(lab);
  await restart(lab, first, 'SIGKILL');
  await ask(lab, first, 'SET', 'early', 1);
  await first.program.end('SIGTERM');
  const [backup, dir] = [lab.folder(), lab.folder()];
  copy(`${first.dir}/.`, backup);
  renameSync(first.dir, dir);
  const node = await startNode(lab, { dir });
  expect(identityIn(dir).doubt).toBe(false);

  await node.program.end('SIGTERM');
  RESTORES['over the files'](backup, node);
  await startAgain(lab, node);
  await node.program.says(/copied or restored/);
  await restart(lab, node, 'SIGTERM');
  expect(identityIn(dir).doubt).toBe(true);
});
