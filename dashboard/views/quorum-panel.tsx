// The sentinels, their roles, and how many more may fail.
import type { ReactElement } from 'react';
import { formatAddress } from '../../protocol/address.ts';
import type { SentinelView, TopologyView } from '../../protocol/rest.ts';
import { Panel } from '../parts/panel.tsx';
import { StatusMark } from '../parts/status-mark.tsx';
import { SENTINEL_ROLE } from '../status.ts';

function byAddress(left: SentinelView, right: SentinelView): number {
  return formatAddress(left).localeCompare(formatAddress(right), 'en', { numeric: true });
}

function describeMargin(reachable: number, total: number): string {
  const majority = Math.floor(total / 2) + 1;
  if (reachable < majority) return `Failover needs ${majority} sentinels that reach each other.`;
  if (reachable === majority) return 'Failover stops if one more sentinel is lost.';
  return `Failover goes on if ${reachable - majority} of them ${reachable - majority === 1 ? 'is' : 'are'} lost.`;
}

export function QuorumPanel({ topology: { sentinels, servedBy } }: { topology: TopologyView }): ReactElement {
  const voters = sentinels.filter(({ role }) => role !== 'learner');
  const reachable = voters.filter(({ role }) => role !== 'unreachable').length;
  return (
    <Panel title="Quorum" aside={<span className="note">{`${reachable} of ${voters.length} reachable`}</span>}>
      <ul className="sentinels">
        {sentinels.toSorted(byAddress).map((sentinel) => (
          <li key={formatAddress(sentinel)} data-role={sentinel.role}>
            <span className="address" title={sentinel.id}>
              {formatAddress(sentinel)}
              {sentinel.id === servedBy && <small>Serves this page</small>}
            </span>
            <StatusMark status={SENTINEL_ROLE[sentinel.role]} />
          </li>
        ))}
      </ul>
      <footer className="note">{describeMargin(reachable, voters.length)}</footer>
    </Panel>
  );
}
