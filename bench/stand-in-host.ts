// A process full of stand-ins. It prints what they have seen, and SIGUSR2 starts their writes.
import { Editions } from '../node/replication/editions.ts';
import type { Address } from '../protocol/address.ts';
import { HOST, sleep } from '../test/harness/lab.ts';
import { StandIn } from './stand-in.ts';

export interface HostOrders {
  readonly sentinels: readonly Address[];
  readonly firstPort: number;
  /** One for each stand-in. */
  readonly groups: readonly string[];
}

/** The times are on the wall clock, which processes share. */
export interface HostNews {
  promotions: number;
  promotedAt: number;
  updatedAt: number;
}

/** Those of one group share their copies of it, so that one process need not do the parsing of hundreds. */
const SHARED_EDITIONS = 1024;
const WRITE_MS = 100;
const NEWS_MS = 200;

const { sentinels, firstPort, groups }: HostOrders = JSON.parse(process.argv[2]);
const editionsByGroup = new Map(groups.map((group) => [group, new Editions(SHARED_EDITIONS)]));
const standIns: StandIn[] = [];
const news: HostNews = { promotions: 0, promotedAt: 0, updatedAt: 0 };

function updated(isPromoted: boolean): void {
  news.updatedAt = Date.now();
  if (isPromoted) [news.promotions, news.promotedAt] = [news.promotions + 1, news.updatedAt];
}

process.once('SIGUSR2', () =>
  setInterval(() => {
    for (const standIn of standIns) standIn.write();
  }, WRITE_MS),
);
setInterval(() => console.log(JSON.stringify(news)), NEWS_MS);

for (const [index, group] of groups.entries()) {
  const [address, editions] = [{ host: HOST, port: firstPort + index }, editionsByGroup.get(group) as Editions];
  standIns.push(new StandIn({ address, group, sentinels, editions, updated }));
  await standIns[index].listen();
  // Real nodes beat out of step with each other.
  await sleep(2);
}
