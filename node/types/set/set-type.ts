// How sets are saved and replayed.
import { requireSense } from '../../../protocol/frame.ts';
import type { ValueType } from '../../engine/value-type.ts';
import { visitInPieces } from '../positions.ts';
import { MemberSet, SetStep } from './member-set.ts';

export const setType: ValueType = {
  encodingOf: (entry) => new MemberSet(entry).encoding,

  save(entry, step) {
    const set = new MemberSet(entry);
    return visitInPieces(set, (position) => {
      const member = set.memberAt(position);
      step(SetStep.add).bytes(member);
      return member.length;
    });
  },

  replay(entry, code, operands) {
    const set = new MemberSet(entry);
    const member = operands.bytes();
    requireSense(code === SetStep.add ? set.add(member) : code === SetStep.remove && set.remove(member));
  },
};
