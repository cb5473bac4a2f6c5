// `npx tsx test/node/make-collections-sample.ts DIRECTORY` writes a sample with every step of every type, in a snapshot
// and in a log, and what it holds. When a format gets a new version, add a sample and keep the old ones.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Lab } from '../harness/lab.ts';
import { startNode } from '../harness/servers.ts';
import { dumpData } from './dump-data.ts';
import { RawConnection } from './raw-connection.ts';

const FAR_OFF = Date.UTC(2200, 0);
/** Each goes to a key named after its type. */
const CHANGES = {
  list: 'RPUSH a b c a d a e f; LPUSH y z; LPOP; RPOP; LSET 1 x; LINSERT BEFORE c i; LREM 1 a; LREM -1 a',
  set: 'SADD 1 2 3; SREM 2; SADD a b; SREM a',
  hash: `HSET a 1 b 2 c 3 d 4; HDEL b; HPEXPIREAT ${FAR_OFF} FIELDS 2 a c; HPERSIST FIELDS 1 c; PEXPIREAT ${FAR_OFF}`,
  zset: 'ZADD 1 a 2.5 b -inf c 4 d 5 e; ZINCRBY 9 a; ZREM b; ZREMRANGEBYRANK 1 1',
  stream: `XADD 1-1 f a; XADD 2-1 f b; XADD 3-1 g c h d; XADD 4-1 f e; XADD 5-1 f f; XDEL 3-1; XTRIM MINID 2; XSETID 9-9;
    XGROUP CREATE @ g 0; XGROUP CREATE @ gone $; XGROUP DESTROY @ gone; XREADGROUP GROUP g one STREAMS @ >;
    XCLAIM g two 0 4-1; XACK g 2-1; XGROUP CREATECONSUMER @ g three; XGROUP DELCONSUMER @ g three`,
  bloom: 'BF.RESERVE 0.01 2; BF.MADD a b c d',
};

function commandsFor(prefix: string): string[][] {
  const library = `#!lua name=${prefix}\nredis.register_function('${prefix}', function() return '${prefix}' end)`;
  const commands = Object.entries(CHANGES).flatMap(([type, text]) =>
    text.split(/;\s+/).map((line) => {
      const words = line.split(' ');
      return (words.includes('@') ? words : words.toSpliced(1, 0, '@')).map((word) =>
        word.replace('@', `${prefix}:${type}`),
      );
    }),
  );
  return [...commands, ['FUNCTION', 'LOAD', library]];
}

const [target] = process.argv.slice(2);
const lab = new Lab();
try {
  const node = await startNode(lab, { 'stream-node-max-entries': 2 });
  const connection = await RawConnection.open(lab, node);
  const replies = await connection.pipeline([...commandsFor('saved'), ['SAVE'], ...commandsFor('logged')]);
  if (replies.some((reply) => reply[0] === '-')) throw new Error(replies.join(''));
  const contents = await dumpData(lab, node);
  await node.program.end('SIGTERM');
  mkdirSync(target, { recursive: true });
  writeFileSync(`${target}.json`, `${JSON.stringify(contents, undefined, 2)}\n`);
  for (const path of ['00000002.snapshot', '00000002.log'].map((name) => join(node.dir, name)))
    cpSync(path, join(target, basename(path)));
} finally {
  await lab.close();
}
