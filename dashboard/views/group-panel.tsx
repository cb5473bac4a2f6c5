// One group: its status, what it waits for, its totals, its slots and its nodes.
import type { ReactElement } from 'react';
import type { GroupView } from '../../protocol/rest.ts';
import { countOf, formatCount } from '../format.ts';
import { Panel } from '../parts/panel.tsx';
import { StatusMark } from '../parts/status-mark.tsx';
import { GROUP_STATUS, PAUSED, type Tone } from '../status.ts';
import { MoveList } from './move-list.tsx';
import { NodeTable } from './node-table.tsx';
import { SlotMap } from './slot-map.tsx';

function describeDeclaration({ kind, replicas, durability, downAfterMs }: GroupView['declared']): string {
  const copies = `${countOf(replicas, 'replica')}${kind === 'sharded' ? ' per shard' : ''}`;
  return `${kind} · ${copies} · ${durability} durability · down after ${formatCount(downAfterMs)} ms`;
}

/** Null unless every shard's master has reported, because a part of the sum would look like lost keys. */
function totalKeys({ shards, reassignment }: GroupView): number | null {
  // Both sides of a move count its keys.
  if (reassignment) return null;
  const counts = shards.flatMap(({ master }) => master?.keys ?? []);
  return counts.length > 0 && counts.length === shards.length ? counts.reduce((sum, keys) => sum + keys) : null;
}

function Figure({ label, value, outOf }: { label: string; value: number | null; outOf?: number }): ReactElement {
  return (
    <div>
      <dt>{label}</dt>
      <dd>
        {formatCount(value)}
        {outOf !== undefined && <small> of {formatCount(outOf)}</small>}
      </dd>
    </div>
  );
}

function Figures({ group }: { group: GroupView }): ReactElement {
  const { shards, spares, declared } = group;
  const shardCount = Math.max(declared.shards, shards.length);
  const masters = shards.filter(({ master }) => master?.health === 'up');
  const inSync = shards.flatMap(({ replicas }) => replicas).filter((node) => node.inSync && node.health === 'up');
  return (
    <dl className="figures">
      <Figure label="Masters up" value={masters.length} outOf={shardCount} />
      <Figure label="Replicas in sync" value={inSync.length} outOf={shardCount * declared.replicas} />
      <Figure label="Keys" value={totalKeys(group)} />
      <Figure label="Spares" value={spares.length} />
    </dl>
  );
}

function Remarks({
  title,
  tone,
  remarks,
}: {
  title: string;
  tone: Tone;
  remarks: readonly string[];
}): ReactElement | null {
  if (remarks.length === 0) return null;
  return (
    <div className="remarks" data-tone={tone}>
      <h3>{title}</h3>
      <ul>
        {[...new Set(remarks)].map((remark) => (
          <li key={remark}>{remark}</li>
        ))}
      </ul>
    </div>
  );
}

export function GroupPanel({ group, promoted }: { group: GroupView; promoted: ReadonlySet<string> }): ReactElement {
  const status = GROUP_STATUS[group.status];
  const aside = (
    <>
      <StatusMark status={status} pill />
      {group.paused && <StatusMark status={PAUSED} pill />}
      <span className="note">{describeDeclaration(group.declared)}</span>
    </>
  );
  return (
    <Panel title={group.name} className="group" aside={aside}>
      <Figures group={group} />
      {group.kind === 'sharded' && group.shards.length > 0 && <SlotMap shards={group.shards} />}
      {group.shards.length + group.spares.length > 0 && <NodeTable group={group} promoted={promoted} />}
      {/* Last, so that the rows do not jump while a failover is being watched. */}
      {group.reassignment && <MoveList reassignment={group.reassignment} moves={group.moves} />}
      <Remarks title="Waiting for" tone={status.tone} remarks={group.waitingFor} />
      <Remarks title="Risks" tone="neutral" remarks={group.risks} />
    </Panel>
  );
}
