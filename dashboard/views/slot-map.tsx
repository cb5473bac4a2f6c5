// The slots by owner, drawn as a fence: each picket is 128 slots from top to bottom, so every slot has its place.
import { type ReactElement, useId } from 'react';
import { formatAddress } from '../../protocol/address.ts';
import type { ShardView } from '../../protocol/rest.ts';
import { SLOT_COUNT } from '../../protocol/slot.ts';
import { formatSlots } from '../format.ts';
import { shardColour } from '../parts/shard-colour.ts';
import { StatusMark } from '../parts/status-mark.tsx';
import { NO_MASTER } from '../status.ts';

const PICKET_COUNT = 128;
const SLOTS_PER_PICKET = SLOT_COUNT / PICKET_COUNT;
const PICKET_WIDTH_SHARE = 0.72;
/** A narrower range has no room for a label; the table still lists it. */
const FEWEST_LABELLED_SLOTS = SLOT_COUNT / 12;
const SCALE = [0, 4096, 8192, 12288, SLOT_COUNT - 1];

const percent = (part: number, whole: number): string => `${(100 * part) / whole}%`;

function Pickets({ range: [first, last] }: { range: readonly number[] }): ReactElement[] {
  const pieces: ReactElement[] = [];
  for (let slot = first; slot <= last; ) {
    const picket = Math.floor(slot / SLOTS_PER_PICKET);
    const end = Math.min(last + 1, (picket + 1) * SLOTS_PER_PICKET);
    pieces.push(
      <rect
        key={slot}
        x={percent(picket, PICKET_COUNT)}
        y={percent(slot % SLOTS_PER_PICKET, SLOTS_PER_PICKET)}
        width={percent(PICKET_WIDTH_SHARE, PICKET_COUNT)}
        height={percent(end - slot, SLOTS_PER_PICKET)}
        rx="1.5"
      />,
    );
    slot = end;
  }
  return pieces;
}

function describeShard({ id, slots, master }: ShardView): string {
  const owner = master ? `master ${formatAddress(master)}` : 'no master';
  return `Shard ${id}: ${formatSlots(slots)}, ${owner}`;
}

function RangeLabels({ shard }: { shard: ShardView }): ReactElement[] {
  return shard.slots
    .filter(([first, last]) => last - first + 1 >= FEWEST_LABELLED_SLOTS)
    .map(([first, last]) => (
      <div key={first} style={{ left: percent(first, SLOT_COUNT), width: percent(last - first + 1, SLOT_COUNT) }}>
        <strong>Shard {shard.id}</strong>
        {shard.master ? <span className="note">{formatAddress(shard.master)}</span> : <StatusMark status={NO_MASTER} />}
      </div>
    ));
}

export function SlotMap({ shards }: { shards: readonly ShardView[] }): ReactElement {
  const stripesId = useId();
  return (
    <figure className="slot-map">
      <figcaption>Slot map</figcaption>
      <div className="slot-labels" aria-hidden="true">
        {shards.map((shard) => (
          <RangeLabels key={shard.id} shard={shard} />
        ))}
      </div>
      <svg role="img" aria-label={shards.map(describeShard).join('. ')}>
        <pattern id={stripesId} width="9" height="9" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
          <rect width="9" height="9" fill="var(--bad-wash)" />
          <rect width="5" height="9" fill="var(--bad)" />
        </pattern>
        <g fill="var(--line)">
          <Pickets range={[0, SLOT_COUNT - 1]} />
        </g>
        {shards.map((shard) => (
          <g key={shard.id} fill={shard.master ? shardColour(shard.id) : `url(#${stripesId})`}>
            <title>{describeShard(shard)}</title>
            {shard.slots.map((range) => (
              <Pickets key={range[0]} range={range} />
            ))}
          </g>
        ))}
      </svg>
      <div className="slot-scale" aria-hidden="true">
        {SCALE.map((slot) => (
          <span key={slot}>{slot}</span>
        ))}
      </div>
    </figure>
  );
}
