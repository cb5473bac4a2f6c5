// A full sync that breaks off sends the node back to its earlier files.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { Key } from '../../node/engine/key.ts';
import { Keyspace } from '../../node/engine/keyspace.ts';
import { NO_DEADLINE } from '../../node/engine/record.ts';
import { Log } from '../../node/log/log.ts';
import { Identity } from '../../node/persistence/identity.ts';
import { Storage } from '../../node/persistence/storage.ts';
import { sliceOfText } from '../../protocol/bytes.ts';
import { optionsOf, type Settings } from '../../protocol/options.ts';
import { testLab } from '../harness/test-lab.ts';
import { flipByte } from './harm.ts';

/** With one key from an earlier epoch, in the middle of a full sync. */
function startCopying() {
  const lab = testLab();
  const dir = lab.folder();
  const defaults = optionsOf('node').flatMap(({ key, parse, defaults: { node } }) =>
    node ? [[key, parse(node)]] : [],
  );
  const settings: Settings<'node'> = { ...Object.fromEntries(defaults), dir };
  const log = new Log(new Keyspace(false), undefined);
  const identity = new Identity(dir, 'everysec');
  const listener = { progressed: () => {}, syncFailed: (error: Error) => expect.fail(error.message) };
  const storage = new Storage(settings, log, identity, pino({ level: 'silent' }), listener);
  lab.defer(() => storage.close());
  const name = sliceOfText('key');
  log.beginEpoch(1, 'writer');
  log.keyspace.databases[0].setString(Key.at(name.block, name.start, name.end, false), name, NO_DEADLINE);
  log.seal();
  const { position } = log;
  storage.beginCopy({ offset: 5000, history: [] });
  return { dir, log, identity, storage, position };
}

test('it has its data and its position again', () => {
  const { log, identity, storage, position } = startCopying();
  expect(log.keyspace.keyCount).toBe(0);
  storage.abandonCopy();
  expect([log.keyspace.keyCount, log.position, identity.isInDoubt]).toEqual([1, position, false]);
});

test('if they have been damaged meanwhile, it keeps them and goes on empty, with no position and in doubt', () => {
  const { dir, log, identity, storage } = startCopying();
  flipByte(join(dir, '00000001.log'), -1);
  storage.abandonCopy();
  expect([log.keyspace.keyCount, log.position, identity.isInDoubt]).toEqual([0, null, true]);
  expect(readdirSync(dir)).toContainEqual(expect.stringMatching(/^00000001\.log\.damaged-/));
});
