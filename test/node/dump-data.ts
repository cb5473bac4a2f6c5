// All that a server holds, read through its commands, in a form that can be compared.
import type { Address } from '../../protocol/address.ts';
import type { Lab } from '../harness/lab.ts';
import { itemsOf, RawConnection, type Words } from './raw-connection.ts';

/** What any Redis would agree on, and then what only a true copy would: deadlines and times. */
export type Dump = Record<string, [value: string, ...exact: string[]]>;

const textOf = (bulk: string): string => bulk.slice(bulk.indexOf('\n') + 1, -2);
const pairsOf = (items: string[]): string[] => items.flatMap((item, at) => (at % 2 === 0 ? item + items[at + 1] : []));

async function readValue(connection: RawConnection, key: string, type: string): Promise<Dump[string]> {
  const read = (...words: Words): Promise<string> => connection.call(...words);
  switch (type) {
    case '+string\r\n':
      return [await read('GET', key)];
    case '+list\r\n':
      return [`list ${await read('LRANGE', key, 0, -1)}`];
    case '+set\r\n':
      return [`set ${itemsOf(await read('SMEMBERS', key)).sort()}`];
    case '+zset\r\n':
      return [`zset ${await read('ZRANGE', key, 0, -1, 'WITHSCORES')}`];
    case '+hash\r\n': {
      const items = itemsOf(await read('HGETALL', key));
      const fields = items.flatMap((item, at) => (at % 2 === 0 ? textOf(item) : [])).sort();
      return [`hash ${pairsOf(items).sort()}`, await read('HPEXPIRETIME', key, 'FIELDS', fields.length, ...fields)];
    }
    case '+stream\r\n': {
      // How entries are cut into blocks is each node's own affair.
      const state = (await read('XINFO', 'STREAM', key, 'FULL', 'COUNT', 0)).replace(/radix-tree-\w+\r\n:\d+/g, '');
      return [`stream ${await read('XRANGE', key, '-', '+')}`, state];
    }
    case '+MBbloom--\r\n': {
      const chunks = [await read('BF.SCANDUMP', key, 0)];
      const cursorOf = (chunk: string): string => itemsOf(chunk)[0].slice(1, -2);
      while (cursorOf(chunks[chunks.length - 1]) !== '0')
        chunks.push(await read('BF.SCANDUMP', key, cursorOf(chunks[chunks.length - 1])));
      return [chunks.join('')];
    }
    default:
      throw new Error(`${key} has the type ${type}`);
  }
}

/** The matching keys of every database. In a sharded group there is one, and a replica has to be asked to answer. */
export async function dumpData(lab: Lab, server: Address, pattern = '*'): Promise<Dump> {
  const connection = await RawConnection.open(lab, server);
  const data: Dump = {};
  await connection.call('READONLY');
  for (let database = 0; database < 16; database++) {
    if ((await connection.call('SELECT', database)).includes('cluster mode')) break;
    const keys = itemsOf(await connection.call('KEYS', pattern)).map(textOf);
    const types = await connection.pipeline(keys.map((key) => ['TYPE', key]));
    const deadlines = await connection.pipeline(keys.map((key) => ['PEXPIRETIME', key]));
    for (const [index, key] of keys.entries())
      data[`${database}:${key}`] = [...(await readValue(connection, key, types[index])), deadlines[index]];
  }
  connection.socket.destroy();
  return data;
}
