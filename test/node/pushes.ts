// Reading what a server sends unasked.
import { bulk, encode, type RawConnection } from './raw-connection.ts';

const MARK = 'no more pushes';

/** In RESP3 unless `type` says otherwise. Numbers are integers, and lists are arrays. */
export function pushOf(items: readonly (string | number | null | string[])[], type = '>'): string {
  const encoded = items.map((item) => {
    if (item === null) return type === '>' ? '_\r\n' : '$-1\r\n';
    if (Array.isArray(item)) return encode(item);
    return typeof item === 'number' ? `:${item}\r\n` : bulk(item);
  });
  return `${type}${items.length}\r\n${encoded.join('')}`;
}

/** All that arrives before the answer to a PING, which subscribers may send too. */
export async function drain(connection: RawConnection): Promise<string[]> {
  const replies: string[] = [];
  connection.send(encode(['PING', MARK]));
  for (let reply = await connection.reply(); !reply.endsWith(bulk(MARK)); reply = await connection.reply())
    replies.push(reply);
  return replies;
}
