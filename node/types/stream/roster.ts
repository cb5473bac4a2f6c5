// A stream's groups, or a group's consumers: in the order of their names, and found without making a string.
import { Block, compareBytes, copyBytes, Slice, type Span } from '../../../protocol/bytes.ts';

export interface Named {
  readonly name: Slice;
}

export function keptName({ block, start, end }: Span): Slice {
  const name = new Slice(Block.allocate(end - start), 0, end - start);
  copyBytes(block, start, end, name.block, 0);
  return name;
}

export class Roster<Member extends Named> {
  readonly members: Member[] = [];

  find(name: Span): Member | undefined {
    const index = this.#placeOf(name);
    const isThere = index < this.members.length && compareBytes(this.members[index].name, name) === 0;
    return isThere ? this.members[index] : undefined;
  }

  add(member: Member): void {
    this.members.splice(this.#placeOf(member.name), 0, member);
  }

  remove(member: Member): void {
    this.members.splice(this.#placeOf(member.name), 1);
  }

  #placeOf(name: Span): number {
    let low = 0;
    for (let high = this.members.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (compareBytes(this.members[middle].name, name) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
