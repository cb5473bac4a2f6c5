// Holds the node's links to the sentinels. It runs in a worker thread, so that a long command does not look like death.
import type { MessagePort } from 'node:worker_threads';
import { type Address, formatAddress } from '../../protocol/address.ts';
import type { FromSentinel, Holding, NodeReport, Reign, Roster, ToSentinel } from '../../protocol/link.ts';
import { isFromSentinel } from '../../protocol/shapes.ts';
import { DEFAULT_DOWN_AFTER_MS, type NodeRecord } from '../../protocol/topology.ts';
import { Alarm } from '../../runtime/alarm.ts';
import { KeptLink } from '../../runtime/kept-link.ts';
import { heartbeatMs, redialAfterMs } from './timing.ts';

/** What the node says in each hello, and whom it dials besides `--sentinels`. */
export interface Papers {
  readonly reign: Reign | null;
  readonly holding: Holding | null;
  readonly roster: Roster | null;
}

export interface ToThread {
  readonly report: NodeReport;
  /** Send it now, not with the next heartbeat. */
  readonly urgent: boolean;
  /** Only when they have changed. */
  readonly papers?: Papers;
}

export interface ThreadSetup {
  readonly sentinels: readonly Address[];
  readonly secret: string | undefined;
  readonly node: NodeRecord;
  readonly first: Required<ToThread>;
}

export type FromThread =
  Exclude<FromSentinel, { type: 'heard' }> | { readonly type: 'complaint'; readonly text: string };

interface Sentinel {
  readonly kept: KeptLink<FromSentinel, ToSentinel>;
  /** Of whoever answers at this address. */
  id: string | undefined;
  heardAt: number;
  lastComplaint: string;
}

const PATIENCE_MS = 10_000;

export function sendHeartbeats({ sentinels: seeds, secret, node, first }: ThreadSetup, mainThread: MessagePort): void {
  const tell = (message: FromThread): void => mainThread.postMessage(message);
  /** By address. */
  const sentinels = new Map<string, Sentinel>();

  let { report, papers } = first;
  /** The main thread reports at every heartbeat interval, so the age of its report says how long it has been stuck. */
  let reportedAt = performance.now();
  let downAfterMs = DEFAULT_DOWN_AFTER_MS;
  let newest = { lineage: '', version: 0 };

  function sendHeartbeat({ kept, heardAt }: Sentinel): void {
    const now = performance.now();
    const stuckMs = Math.max(0, Math.floor(now - reportedAt - heartbeatMs(downAfterMs)));
    const wantsAnswer = now - heardAt > redialAfterMs(downAfterMs) / 4;
    kept.link.send({ type: 'heartbeat', stuckMs, wantsAnswer, report });
  }

  function read(message: FromSentinel, from: Sentinel): void {
    if (!isFromSentinel(message)) {
      from.kept.link.refuse('the node cannot read a message');
      return;
    }
    if (message.type === 'heard') return;
    if (message.type === 'roster') {
      from.id = message.from;
      keepLinks();
    } else if (message.type === 'group') {
      const { reign, group } = message;
      if (reign.lineage === newest.lineage && group.version <= newest.version) return;
      newest = { lineage: reign.lineage, version: group.version };
      downAfterMs = group.spec?.downAfterMs ?? DEFAULT_DOWN_AFTER_MS;
      alarm.ringBy(performance.now() + heartbeatMs(downAfterMs));
    }
    tell(message);
  }

  function connect(address: Address): Sentinel {
    let hasOpened = false;
    const sentinel: Sentinel = {
      id: undefined,
      heardAt: 0,
      lastComplaint: '',
      kept: new KeptLink<FromSentinel, ToSentinel>(address, secret, {
        opened() {
          hasOpened = true;
          sentinel.kept.link.send({ type: 'hello', node, reign: papers.reign, holding: papers.holding });
          sendHeartbeat(sentinel);
        },
        message: (message) => read(message, sentinel),
        settled() {
          sentinel.heardAt = performance.now();
        },
        closed({ reason, code }) {
          if (!hasOpened && sentinel.id !== undefined) {
            sentinel.id = undefined;
            keepLinks();
          }
          hasOpened = false;
          // Sentinels often start after their nodes, so a closed port is not worth a warning at first.
          if (reason === sentinel.lastComplaint || (code === 'ECONNREFUSED' && performance.now() < PATIENCE_MS)) return;
          sentinel.lastComplaint = reason;
          tell({ type: 'complaint', text: `no link to the sentinel at ${formatAddress(address)}: ${reason}` });
        },
      }),
    };
    return sentinel;
  }

  /** The seeds stay, as the way to a quorum that starts afresh. A seed may be a member under another name. */
  function keepLinks(): void {
    const seedIds = seeds.map((seed) => sentinels.get(formatAddress(seed))?.id);
    const learnt = papers.roster?.sentinels.filter(({ id }) => !seedIds.includes(id)) ?? [];
    const wanted = new Map([...seeds, ...learnt].map((address) => [formatAddress(address), address]));
    for (const [name, { kept }] of sentinels) {
      if (wanted.has(name)) continue;
      kept.stop();
      sentinels.delete(name);
    }
    for (const [name, { host, port }] of wanted) if (!sentinels.has(name)) sentinels.set(name, connect({ host, port }));
  }

  function takePapers(next: Papers): void {
    const hasPledged = next.holding !== null && next.reign?.generation !== papers.reign?.generation;
    papers = next;
    if (hasPledged) for (const { kept } of sentinels.values()) kept.link.close('pledged to a recovered quorum');
    keepLinks();
  }

  keepLinks();

  const alarm: Alarm = new Alarm(() => {
    sentinels.forEach(sendHeartbeat);
    for (const { kept, heardAt } of sentinels.values()) {
      if (kept.link.isOpen && performance.now() - heardAt > redialAfterMs(downAfterMs)) kept.link.close('it is silent');
    }
    alarm.ringBy(performance.now() + heartbeatMs(downAfterMs));
  });
  alarm.ringBy(performance.now());

  mainThread.on('message', (message: ToThread) => {
    report = message.report;
    reportedAt = performance.now();
    if (message.papers) takePapers(message.papers);
    if (message.urgent) sentinels.forEach(sendHeartbeat);
  });
}
