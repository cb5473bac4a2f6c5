// `npx tsx test/node/make-sample.ts DIRECTORY` writes a sample of the present formats, with every kind of effect.
// When a format gets a new version, add a sample and keep the old ones.
import { cpSync, mkdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { showsSyncBeyond } from '../../node/persistence/sync-mark.ts';
import { Deployment } from '../harness/deployment.ts';
import { Lab, until } from '../harness/lab.ts';
import { connect, startNode } from '../harness/servers.ts';
import { IDENTITY } from './harm.ts';

const [target] = process.argv.slice(2);
const FAR_OFF = Date.UTC(2200, 0);
const lab = new Lab();
try {
  // Only a shard's log has epochs.
  const deployment = await Deployment.start(lab, { kind: 'replicated', replicas: 0 }, { sentinels: 1 });
  const { master } = await deployment.roles();
  const { dir } = master;
  const first = connect(lab, master).pipeline();
  await first.set('saved', 'a').set('expiring', 'b', 'PXAT', FAR_OFF).set('removed', 'c').save().exec();
  await master.program.end('SIGTERM');
  rmSync(join(dir, IDENTITY));

  const node = await startNode(lab, { dir });
  const second = connect(lab, node).pipeline();
  second
    .set('logged', Buffer.from([0, 255, 13, 10]))
    .set('fleeting', 'd', 'PXAT', FAR_OFF)
    .del('removed');
  second
    .pexpireat('saved', FAR_OFF + 1)
    .append('saved', 'z')
    .copy('saved', 'copied')
    .move('copied', 1)
    .swapdb(1, 2);
  await second.select(3).set('flushed', 'e').flushdb().exec();
  const [snapshot, log] = ['snapshot', 'log'].map((extension) => join(dir, `00000002.${extension}`));
  await until('a sync mark', () => showsSyncBeyond(log, 0, 0));
  await node.program.end('SIGTERM');
  mkdirSync(target, { recursive: true });
  for (const path of [join(dir, IDENTITY), snapshot, log]) cpSync(path, join(target, basename(path)));
} finally {
  await lab.close();
}
