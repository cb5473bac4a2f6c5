// IDs and entries as replies have them.
import { Block, Slice } from '../../../protocol/bytes.ts';
import type { Reply } from '../../../protocol/resp/reply.ts';
import type { Cursor } from '../../types/stream/cursor.ts';
import { LONGEST_ID_TEXT, type StreamId } from '../../types/stream/id.ts';

const idText = Block.allocate(LONGEST_ID_TEXT);

/** Valid until the next call. */
export function textOfId(id: StreamId): Slice {
  return new Slice(idText, 0, id.writeText(idText, 0));
}

export function replyId(reply: Reply, id: StreamId): void {
  reply.bulk(textOfId(id));
}

export function replyEntry(reply: Reply, cursor: Cursor): void {
  reply.array(2);
  replyId(reply, cursor.id);
  reply.array(2 * cursor.fieldCount);
  for (let left = cursor.fieldCount; left > 0; left--) {
    reply.bulk(cursor.name());
    reply.bulk(cursor.value());
  }
}

/** An array of at most `limit` entries, up to and including the ID at which the walk stops. */
export function replyEntries(reply: Reply, cursor: Cursor, stopId: StreamId, limit: number, isReverse = false): void {
  const start = reply.output.end;
  let count = 0;
  for (; count < limit && (isReverse ? cursor.previous() : cursor.next()); count++) {
    if (cursor.id.compare(stopId) === (isReverse ? -1 : 1)) break;
    replyEntry(reply, cursor);
  }
  reply.prefix(start, 'array', count);
}
