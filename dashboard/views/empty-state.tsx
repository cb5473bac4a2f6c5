// What to do when the quorum supervises nothing yet.
import type { ReactElement } from 'react';
import { formatAddress } from '../../protocol/address.ts';
import type { TopologyView } from '../../protocol/rest.ts';
import { Panel } from '../parts/panel.tsx';

export function EmptyState({ topology, hasToken }: { topology: TopologyView; hasToken: boolean }): ReactElement {
  if (topology.stale) {
    return (
      <Panel title="Waiting for a leader">
        <p className="prose">Groups appear here once a majority of the sentinels run and reach each other.</p>
      </Panel>
    );
  }
  const sentinels = topology.sentinels.map(formatAddress).join();
  const declare = [
    `curl -X PUT ${new URL('v1/groups/main', document.baseURI)}`,
    ...(hasToken ? ['-H "Authorization: Bearer $PICKET_TOKEN"'] : []),
    `-H 'Content-Type: application/json'`,
    `-d '{"kind": "sharded", "shards": 3, "replicas": 1}'`,
  ];
  return (
    <Panel title="No groups yet">
      <div className="prose">
        <p>A group is a set of nodes that the sentinels keep available. It takes two steps, in either order.</p>
        <h3>1. Declare it</h3>
        <pre>{declare.join(' \\\n  ')}</pre>
        <h3>2. Start six nodes, each with its own port and directory</h3>
        <pre>{`picket node --port 7000 --dir node-7000 --group main \\\n  --sentinels ${sentinels}`}</pre>
        <p>
          The group forms here as they join. To try Picket on one machine, <code>picket up</code> does all of this.
        </p>
      </div>
    </Panel>
  );
}
