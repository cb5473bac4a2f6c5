// Runs the node's links to the sentinels in a worker thread, so that a long command does not look like death.
import type { MessagePort } from 'node:worker_threads';
import type { Address } from '../../protocol/address.ts';
import { type GroupPatch, patchBetween } from '../../protocol/group-patch.ts';
import type { FromSentinel, NodeReport, Reign } from '../../protocol/link.ts';
import type { SurveyAnswer } from '../../protocol/slot-loads.ts';
import type { Group, NodeRecord } from '../../protocol/topology.ts';
import { Editions } from './editions.ts';
import { type Papers, SentinelLinks, type SentinelLinksParts } from './sentinel-links.ts';

export interface ToThread {
  readonly report: NodeReport;
  /** Send it now, not with the next heartbeat. */
  readonly urgent: boolean;
  /** Only when they have changed. */
  readonly papers?: Papers;
}

/** The answer to the oldest survey that has none. */
interface Answer extends ToThread {
  readonly loads?: SurveyAnswer;
}

export interface ThreadSetup {
  readonly sentinels: readonly Address[];
  readonly secret: string | undefined;
  readonly node: NodeRecord;
  readonly first: Required<ToThread>;
}

export type FromThread =
  | FromSentinel
  /** The patch is to the group of the last such message. */
  | { readonly type: 'group'; readonly reign: Reign; readonly patch: GroupPatch }
  | { readonly type: 'complaint'; readonly text: string };

export function sendHeartbeats({ first, ...setup }: ThreadSetup, mainThread: MessagePort): void {
  const tell = (message: FromThread): void => mainThread.postMessage(message);
  let { report } = first;
  let reportedAt = performance.now();
  let lastGroup: Group | undefined;

  const parts: SentinelLinksParts = {
    ...setup,
    editions: new Editions(),
    report: () => report,
    reportAgeMs: () => performance.now() - reportedAt,
    updated(reign, group) {
      tell({ type: 'group', reign, patch: patchBetween(lastGroup, group) });
      lastGroup = group;
    },
    told: tell,
    complain: (text) => tell({ type: 'complaint', text }),
  };
  const links = new SentinelLinks(parts, first.papers);

  mainThread.on('message', (message: Answer) => {
    report = message.report;
    reportedAt = performance.now();
    if (message.papers) links.takePapers(message.papers);
    if (message.loads) links.answerSurvey(message.loads);
    if (message.urgent) links.sendHeartbeats();
  });
}
