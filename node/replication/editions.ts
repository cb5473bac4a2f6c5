// The last few editions of a node's group. Each sentinel patches the newest that it knows the node to have.
import { type GroupPatch, patched } from '../../protocol/group-patch.ts';
import type { Edition, UpdateHeader } from '../../protocol/link-frames.ts';
import { isGroup } from '../../protocol/shapes.ts';
import type { Group } from '../../protocol/topology.ts';

const keyOf = ({ version, checksum }: Edition): string => `${version} ${checksum}`;

export class Editions {
  readonly #capacity: number;
  /** Oldest first. */
  readonly #groups = new Map<string, Group>();

  constructor(capacity = 16) {
    this.#capacity = capacity;
  }

  /** The whole group after an update; undefined if its base is not here. Throws if that is no sound group. */
  resolve({ base, edition }: UpdateHeader, readPatch: () => GroupPatch): Group | undefined {
    const known = this.#groups.get(keyOf(edition));
    const before = base ? this.#groups.get(keyOf(base)) : undefined;
    if (known || (base && !before)) return known;
    const group = patched(before, readPatch());
    if (!isGroup(group) || group.version !== edition.version) throw new Error('an update gives no sound group');
    this.#groups.set(keyOf(edition), group);
    const [oldest] = this.#groups.keys();
    if (this.#groups.size > this.#capacity) this.#groups.delete(oldest);
    return group;
  }
}
