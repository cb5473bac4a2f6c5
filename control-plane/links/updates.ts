// The frames that bring a node from one version of its group to another, each made once for all who need it.
import { crc32 } from 'node:zlib';
import type { Slice } from '../../protocol/bytes.ts';
import { patchBetween } from '../../protocol/group-patch.ts';
import type { Reign } from '../../protocol/link.ts';
import { type Edition, updateFrame } from '../../protocol/link-frames.ts';
import type { Group } from '../../protocol/topology.ts';

/** Of all groups together. A node that holds an older version than these, and has a new link, gets its whole group. */
const PAST_VERSIONS = 2048;
const CACHED_BYTES = 8 << 20;

const checksums = new WeakMap<object, number>();

/** Versions share most of their parts, so each part is summed only once. */
function checksumOf(value: object): number {
  let checksum = checksums.get(value);
  if (checksum === undefined) {
    const parts = Object.values(value).map((part) => (typeof part === 'object' && part ? checksumOf(part) : part));
    checksum = crc32(JSON.stringify(parts));
    checksums.set(value, checksum);
  }
  return checksum;
}

export const editionOf = (group: Group): Edition => ({ version: group.version, checksum: checksumOf(group) });

export class Updates {
  /** By name and version, oldest first. */
  readonly #past = new Map<string, Group>();
  readonly #frames = new Map<string, Slice>();
  #frameBytes = 0;

  /** Another sentinel may have sent a node any version, even one that this one passed over. */
  remember(superseded: Group): void {
    // The list itself would keep its index by node alive, which is many times its size.
    this.#past.set(`${superseded.name} ${superseded.version}`, { ...superseded, shards: superseded.shards.slice() });
    const [oldest] = this.#past.keys();
    if (this.#past.size > PAST_VERSIONS) this.#past.delete(oldest);
  }

  /** The version of the group that a node says it holds, if this sentinel has the very same. */
  recall(current: Group, { version, checksum }: Edition): Group | undefined {
    const group = version === current.version ? current : this.#past.get(`${current.name} ${version}`);
    return group && checksumOf(group) === checksum ? group : undefined;
  }

  frame(reign: Reign, base: Group | undefined, group: Group): Slice {
    const key = `${reign.lineage} ${reign.generation} ${group.name} ${base?.version} ${group.version}`;
    const known = this.#frames.get(key);
    if (known) return known;
    const header = { reign, base: base ? editionOf(base) : null, edition: editionOf(group) };
    const frame = updateFrame(header, patchBetween(base, group));
    if (this.#frameBytes > CACHED_BYTES) {
      this.#frames.clear();
      this.#frameBytes = 0;
    }
    this.#frames.set(key, frame);
    this.#frameBytes += frame.length;
    return frame;
  }
}
