// How hashes are saved and replayed, and how the sweep reclaims their fields.
import { requireSense } from '../../../protocol/frame.ts';
import { NO_DEADLINE } from '../../engine/record.ts';
import type { ValueType } from '../../engine/value-type.ts';
import { NO_POSITION, visitInPieces } from '../positions.ts';
import { Hash, HashStep } from './hash.ts';

export const hashType: ValueType = {
  encodingOf: (entry) => new Hash(entry).encoding,

  save(entry, step) {
    const hash = new Hash(entry);
    return visitInPieces(hash, (position) => {
      const field = hash.fieldAt(position);
      const value = hash.valueAt(position);
      const deadline = hash.deadlineAt(position);
      step(HashStep.put).bytes(field).bytes(value);
      if (deadline !== NO_DEADLINE) step(HashStep.setDeadline).bytes(field).number(deadline);
      return field.length + value.length;
    });
  },

  replay(entry, code, operands) {
    const hash = new Hash(entry);
    const field = operands.bytes();
    if (code === HashStep.put) {
      hash.set(field, operands.bytes());
    } else if (code === HashStep.setDeadline) {
      const deadline = operands.number();
      requireSense(deadline >= 0 && deadline < 2 ** 63 && hash.find(field) !== NO_POSITION);
      hash.setDeadline(field, deadline);
    } else {
      requireSense(code === HashStep.remove && hash.remove(field));
    }
  },

  parts: {
    nextDeadline: (entry) => new Hash(entry).earliest,
    reclaim: (entry) => new Hash(entry).reclaim(),
  },
};
