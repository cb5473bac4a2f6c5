// What a node has in memory, whether clients can see it or not.
import { NO_REF, type Ref } from '../../node/engine/arena.ts';
import { Key } from '../../node/engine/key.ts';
import type { Node } from '../../node/node.ts';
import { sliceOfText, textOf } from '../../protocol/bytes.ts';
import { savedFormOf } from '../engine/saved-form.ts';
import { tagOf } from './tags.ts';

/** Each key with its deadline and value; all of them, or those with one tag. */
export function contentsOf({ keyspace }: Node, tag?: string): Map<string, string> {
  const [store] = keyspace.stores;
  const { records } = store;
  const refs: Ref[] = [];
  for (let address = 0; address < records.arena.endAddress; ) address = records.arena.collect(address, 1024, refs);
  const keys = refs.map((ref) => ({ ref, name: textOf(records.nameOf(ref)) }));
  return new Map(
    keys
      .filter(({ name }) => tag === undefined || tagOf(name) === tag)
      .map(({ ref, name }) => [name, `${records.deadlineOf(ref)} ${savedFormOf(keyspace, store, ref)}`]),
  );
}

/** A key that one lacks, or that has another deadline or value there. */
export function differenceOf(one: Map<string, string>, other: Map<string, string>): string | undefined {
  return [...one.keys(), ...other.keys()].find((key) => one.get(key) !== other.get(key));
}

export function hasKey({ keyspace }: Node, name: string): boolean {
  const { block, start, end } = sliceOfText(name);
  return keyspace.stores[0].records.find(Key.at(block, start, end, keyspace.slotted)) !== NO_REF;
}
