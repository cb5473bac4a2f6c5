// A group's nodes, shard by shard, and then its spares.
import type { ReactElement } from 'react';
import { formatAddress } from '../../protocol/address.ts';
import type { GroupView, NodeView, ShardView } from '../../protocol/rest.ts';
import { formatCount, formatSize, formatSlots, UNKNOWN } from '../format.ts';
import { shardColour } from '../parts/shard-colour.ts';
import { StatusMark } from '../parts/status-mark.tsx';
import { IN_SYNC, NO_MASTER, NODE_HEALTH, OUT_OF_SYNC, SHARD_FATE } from '../status.ts';

const COLUMNS = ['Node', 'Role', 'Health', 'Sync', 'Offset', 'Lag', 'Keys'];

interface NodeRowProps {
  readonly node: NodeView;
  readonly duty: 'Master' | 'Replica' | 'Spare';
  readonly lag?: string;
  readonly isNew?: boolean;
}

/** The two offsets are reported at different moments, so a replica can seem to be ahead. */
function lagOf(replica: NodeView, master: NodeView | null): string {
  if (!master || master.offset === null || replica.offset === null) return UNKNOWN;
  return formatSize(Math.max(0, master.offset - replica.offset));
}

function NumberCell({ label, text }: { label: string; text: string }): ReactElement {
  return (
    <td className="number" data-label={label}>
      {text}
    </td>
  );
}

function NodeRow({ node, duty, lag = UNKNOWN, isNew = false }: NodeRowProps): ReactElement {
  return (
    <tr className="node" data-health={node.health} data-new={isNew}>
      <th scope="row" className="address" title={node.id}>
        {formatAddress(node)}
        {node.zone !== null && <small>{node.zone}</small>}
        {node.draining && <small>draining</small>}
      </th>
      <td>
        <span className="duty" data-duty={duty}>
          {duty}
        </span>
        {isNew && <span className="new"> new</span>}
      </td>
      <td>
        <StatusMark status={NODE_HEALTH[node.health]} />
      </td>
      <td>{duty === 'Spare' ? UNKNOWN : <StatusMark status={node.inSync ? IN_SYNC : OUT_OF_SYNC} />}</td>
      <NumberCell label="Offset" text={formatCount(node.offset)} />
      <NumberCell label="Lag" text={lag} />
      <NumberCell label="Keys" text={formatCount(node.keys)} />
    </tr>
  );
}

interface ShardRowsProps {
  readonly shard: ShardView;
  readonly hasSlots: boolean;
  readonly promoted: ReadonlySet<string>;
}

function ShardRows({ shard, hasSlots, promoted }: ShardRowsProps): ReactElement {
  const { id, epoch, slots, fate, master, replicas } = shard;
  return (
    <tbody aria-label={`Shard ${id}`}>
      <tr className="section">
        <th scope="rowgroup" colSpan={COLUMNS.length}>
          <div>
            <span className="swatch" style={{ background: shardColour(id) }} />
            <strong>Shard {id}</strong>
            <span className="note">epoch {epoch}</span>
            {hasSlots && <span className="note">{formatSlots(slots)}</span>}
            {fate !== 'kept' && <StatusMark status={SHARD_FATE[fate]} />}
            {!master && <StatusMark status={NO_MASTER} />}
          </div>
        </th>
      </tr>
      {master && <NodeRow key={master.id} node={master} duty="Master" isNew={promoted.has(master.id)} />}
      {replicas.map((node) => (
        <NodeRow key={node.id} node={node} duty="Replica" lag={lagOf(node, master)} />
      ))}
    </tbody>
  );
}

function SpareRows({ spares }: { spares: readonly NodeView[] }): ReactElement {
  return (
    <tbody aria-label="Spares">
      <tr className="section">
        <th scope="rowgroup" colSpan={COLUMNS.length}>
          <div>
            <span className="swatch" />
            <strong>Spares</strong>
            <span className="note">in no shard</span>
          </div>
        </th>
      </tr>
      {spares.map((node) => (
        <NodeRow key={node.id} node={node} duty="Spare" />
      ))}
    </tbody>
  );
}

export function NodeTable({ group, promoted }: { group: GroupView; promoted: ReadonlySet<string> }): ReactElement {
  return (
    <table className="nodes" aria-label={`Nodes of ${group.name}`}>
      <thead>
        <tr>
          {COLUMNS.map((column) => (
            <th key={column} scope="col">
              {column}
            </th>
          ))}
        </tr>
      </thead>
      {group.shards.map((shard) => (
        <ShardRows key={shard.id} shard={shard} hasSlots={group.kind === 'sharded'} promoted={promoted} />
      ))}
      {group.spares.length > 0 && <SpareRows spares={group.spares} />}
    </table>
  );
}
