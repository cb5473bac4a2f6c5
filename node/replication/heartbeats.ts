// Holds the node's links to the sentinels. It runs in a worker thread, so that a long command does not look like death.
import type { MessagePort } from 'node:worker_threads';
import { type Address, formatAddress } from '../../protocol/address.ts';
import type { FromSentinel, NodeReport, ToSentinel } from '../../protocol/link.ts';
import { DEFAULT_DOWN_AFTER_MS, type NodeRecord } from '../../protocol/topology.ts';
import { Alarm } from '../../runtime/alarm.ts';
import { KeptLink } from '../../runtime/kept-link.ts';
import { heartbeatMs, redialAfterMs } from './timing.ts';

export interface ToThread {
  readonly deployment: string | null;
  readonly report: NodeReport;
  /** Send it now, not with the next heartbeat. */
  readonly urgent: boolean;
}

export interface ThreadSetup {
  readonly sentinels: readonly Address[];
  readonly secret: string | undefined;
  readonly node: NodeRecord;
  readonly first: ToThread;
}

export type FromThread =
  Extract<FromSentinel, { type: 'group' }> | { readonly type: 'complaint'; readonly text: string };

interface Sentinel {
  readonly kept: KeptLink<FromSentinel, ToSentinel>;
  heardAt: number;
  lastComplaint: string;
}

const PATIENCE_MS = 10_000;

export function sendHeartbeats(
  { sentinels: addresses, secret, node, first }: ThreadSetup,
  mainThread: MessagePort,
): void {
  const tell = (message: FromThread): void => mainThread.postMessage(message);

  let latest = first;
  /** The main thread reports at every heartbeat interval, so the age of its report says how long it has been stuck. */
  let reportedAt = performance.now();
  let downAfterMs = DEFAULT_DOWN_AFTER_MS;
  let newest = { deployment: '', version: 0 };

  function sendHeartbeat({ kept, heardAt }: Sentinel): void {
    const now = performance.now();
    const stuckMs = Math.max(0, Math.floor(now - reportedAt - heartbeatMs(downAfterMs)));
    const wantsAnswer = now - heardAt > redialAfterMs(downAfterMs) / 4;
    kept.link.send({ type: 'heartbeat', stuckMs, wantsAnswer, report: latest.report });
  }

  function read(message: FromSentinel): void {
    if (message.type !== 'group') return;
    if (message.deployment === newest.deployment && message.group.version <= newest.version) return;
    newest = { deployment: message.deployment, version: message.group.version };
    downAfterMs = message.group.spec?.downAfterMs ?? DEFAULT_DOWN_AFTER_MS;
    tell(message);
    alarm.ringBy(performance.now() + heartbeatMs(downAfterMs));
  }

  function connect(address: Address): Sentinel {
    const sentinel: Sentinel = {
      heardAt: 0,
      lastComplaint: '',
      kept: new KeptLink<FromSentinel, ToSentinel>(address, secret, {
        opened() {
          sentinel.kept.link.send({ type: 'hello', node, deployment: latest.deployment });
          sendHeartbeat(sentinel);
        },
        message: read,
        settled() {
          sentinel.heardAt = performance.now();
        },
        closed({ reason, code }) {
          // Sentinels often start after their nodes, so a closed port is not worth a warning at first.
          if (reason === sentinel.lastComplaint || (code === 'ECONNREFUSED' && performance.now() < PATIENCE_MS)) return;
          sentinel.lastComplaint = reason;
          tell({ type: 'complaint', text: `no link to the sentinel at ${formatAddress(address)}: ${reason}` });
        },
      }),
    };
    return sentinel;
  }

  const sentinels = addresses.map(connect);

  const alarm: Alarm = new Alarm(() => {
    sentinels.forEach(sendHeartbeat);
    for (const { kept, heardAt } of sentinels) {
      if (kept.link.isOpen && performance.now() - heardAt > redialAfterMs(downAfterMs)) kept.link.close('it is silent');
    }
    alarm.ringBy(performance.now() + heartbeatMs(downAfterMs));
  });
  alarm.ringBy(performance.now());

  mainThread.on('message', (message: ToThread) => {
    latest = message;
    reportedAt = performance.now();
    if (message.urgent) sentinels.forEach(sendHeartbeat);
  });
}
