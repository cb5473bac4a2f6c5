// How lists are saved and replayed.
import { requireSense } from '../../../protocol/frame.ts';
import { isCount } from '../../../protocol/shapes.ts';
import type { OperandReader } from '../../engine/operands.ts';
import type { ValueType } from '../../engine/value-type.ts';
import { storedBytes } from './items.ts';
import { List, Step } from './list.ts';

const PIECE_BYTES = 8 * 1024;

function numberUpTo(operands: OperandReader, most: number): number {
  const number = operands.number();
  requireSense(isCount(number) && number <= most);
  return number;
}

export const listType: ValueType = {
  encodingOf: ({ object }) => (object ? 'quicklist' : 'listpack'),

  *save(entry, step) {
    const list = new List(entry);
    const walk = list.walk('left');
    for (let left = list.length; left > 0; ) {
      for (let bytes = 0; left > 0 && bytes < PIECE_BYTES; left--) {
        const element = walk.next();
        step(Step.pushRight).bytes(element);
        bytes += storedBytes(element);
      }
      yield;
    }
  },

  replay(entry, code, operands) {
    const list = new List(entry);
    switch (code) {
      case Step.pushLeft:
      case Step.pushRight:
        list.push(code === Step.pushLeft ? 'left' : 'right', operands.bytes());
        break;
      case Step.discardLeft:
      case Step.discardRight:
        list.discard(code === Step.discardLeft ? 'left' : 'right', numberUpTo(operands, list.length));
        break;
      case Step.replace:
        list.replace(numberUpTo(operands, list.length - 1), operands.bytes());
        break;
      case Step.insert:
        list.insert(numberUpTo(operands, list.length), operands.bytes());
        break;
      default: {
        requireSense(code === Step.removeFromLeft || code === Step.removeFromRight);
        const count = numberUpTo(operands, list.length);
        const from = code === Step.removeFromLeft ? 'left' : 'right';
        requireSense(list.removeEqual(operands.bytes(), from, count) === count);
      }
    }
  },
};
