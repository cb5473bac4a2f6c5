// How sorted sets are saved and replayed.
import { requireSense } from '../../../protocol/frame.ts';
import type { ValueType } from '../../engine/value-type.ts';
import { visitInPieces } from '../positions.ts';
import { ranksOf } from './members.ts';
import { SortedSet, Step } from './sorted-set.ts';

export const sortedSetType: ValueType = {
  encodingOf: ({ object }) => (object ? 'skiplist' : 'listpack'),

  save(entry, step) {
    const { members } = new SortedSet(entry);
    return visitInPieces(ranksOf(members), (rank) => {
      const member = members.memberAt(rank);
      step(Step.put).number(members.scoreAt(rank)).bytes(member);
      return member.length;
    });
  },

  replay(entry, code, operands) {
    const set = new SortedSet(entry);
    if (code === Step.put) {
      const score = operands.number();
      requireSense(!Number.isNaN(score));
      set.add(operands.bytes(), score);
    } else if (code === Step.remove) {
      requireSense(set.remove(operands.bytes()));
    } else {
      requireSense(code === Step.removeRanks);
      const first = operands.count();
      const count = operands.count();
      requireSense(count > 0 && first + count <= set.size);
      set.removeRanks(first, count);
    }
  },
};
