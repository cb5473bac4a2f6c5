// The epochs that a log has been through.
import type { EpochStart } from '../../protocol/link.ts';
import type { Position } from '../../protocol/topology.ts';

/** A replica that has missed more epochs than this takes a full sync. */
const KEPT_EPOCHS = 64;

export type History = readonly EpochStart[];

export function withEpoch(history: History, start: EpochStart): History {
  return [...historyIn(start.shard, history).slice(1 - KEPT_EPOCHS), start];
}

/** Epochs mean nothing outside the shard that numbered them. */
export function historyIn(shard: string, history: History): History {
  return history.at(-1)?.shard === shard ? history : [];
}

/** Null for a log that no master has written to, whatever its offset. */
export function positionAt(history: History, offset: number): Position | null {
  const last = history.at(-1);
  return last ? { epoch: last.epoch, writer: last.writer, offset } : null;
}

/** Whether the log that ends at `position` is a prefix of the one with this history and end. */
export function isPrefix(position: Position, history: History, endOffset: number): boolean {
  const index = history.findIndex(({ epoch, writer }) => epoch === position.epoch && writer === position.writer);
  return index >= 0 && position.offset <= (history[index + 1]?.startOffset ?? endOffset);
}
