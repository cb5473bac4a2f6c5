// How far a reassignment has come, and the moves that are under way.
import type { ReactElement } from 'react';
import type { GroupView, MoveView } from '../../protocol/rest.ts';
import { countOf, formatCount, formatSize, formatSlots } from '../format.ts';

type Reassignment = NonNullable<GroupView['reassignment']>;

const CAUSES: Record<Reassignment['cause'], string> = {
  declaration: 'to meet the declaration',
  operator: 'as an operator asked',
  balance: 'to balance the group',
};

function MoveRow({ move }: { move: MoveView }): ReactElement {
  const { from, to, slots, stage, keys, sentKeys, sentBytes } = move;
  const route = `Shard ${from} to shard ${to}`;
  return (
    <li>
      <span>{route}</span>
      <span className="note">
        {formatSlots(slots)} · {stage} · {formatCount(sentKeys)} of {countOf(keys, 'key')} · {formatSize(sentBytes)}
      </span>
      <progress aria-label={route} value={sentKeys} max={Math.max(1, keys)} />
    </li>
  );
}

export function MoveList({
  reassignment,
  moves,
}: {
  reassignment: Reassignment;
  moves: readonly MoveView[];
}): ReactElement {
  const { cause, slots, movedSlots } = reassignment;
  return (
    <figure className="moves">
      <figcaption>Moves</figcaption>
      <ul>
        <li>
          <strong>
            {formatCount(movedSlots)} of {countOf(slots, 'slot')} moved
          </strong>
          <span className="note">{CAUSES[cause]}</span>
          <progress aria-label="Slots moved" value={movedSlots} max={slots} />
        </li>
        {moves.map((move) => (
          <MoveRow key={move.id} move={move} />
        ))}
      </ul>
    </figure>
  );
}
