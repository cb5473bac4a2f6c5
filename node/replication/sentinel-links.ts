// A node's links to the sentinels: heartbeats with what has changed go out, and its group comes in.
import { type Address, formatAddress } from '../../protocol/address.ts';
import { bufferOf, type Slice } from '../../protocol/bytes.ts';
import { changedFields } from '../../protocol/group-patch.ts';
import type { FromSentinel, Held, Holding, NodeReport, Reign, Roster, ToSentinel } from '../../protocol/link.ts';
import { LinkFrame, NO_PAYLOAD, readUpdate, type UpdateHeader } from '../../protocol/link-frames.ts';
import { isFromSentinel, isUpdateHeader } from '../../protocol/shapes.ts';
import type { SurveyAnswer } from '../../protocol/slot-loads.ts';
import { DEFAULT_DOWN_AFTER_MS, type Group, type NodeRecord } from '../../protocol/topology.ts';
import { Alarm } from '../../runtime/alarm.ts';
import { KeptLink } from '../../runtime/kept-link.ts';
import type { Editions } from './editions.ts';
import { heartbeatMs, redialAfterMs } from './timing.ts';

/** What the node says in each hello, and whom it dials besides `--sentinels`. */
export interface Papers {
  readonly reign: Reign | null;
  readonly holding: Holding | null;
  readonly roster: Roster | null;
}

export interface SentinelLinksParts {
  readonly sentinels: readonly Address[];
  readonly secret: string | undefined;
  readonly node: NodeRecord;
  readonly editions: Editions;
  report(): NodeReport;
  /** How long ago that report was made. */
  reportAgeMs(): number;
  /** The group is whole and sound, and newer than the last of that lineage. */
  updated(reign: Reign, group: Group): void;
  /** Each survey is to be answered, in order. */
  told(message: FromSentinel): void;
  complain(text: string): void;
}

interface Sentinel {
  readonly kept: KeptLink<FromSentinel, ToSentinel>;
  /** Of whoever answers at this address. */
  id: string | undefined;
  heardAt: number;
  /** When it was asked for a sign of life that it has yet to give. */
  askedAt: number | undefined;
  /** What it knows from the heartbeats on the present link. */
  knows: { readonly report: NodeReport | undefined; readonly held: Held | null; readonly stuckMs: number };
  /** When it was last sent a change of the report. */
  toldAt: number;
  lastComplaint: string;
}

const PATIENCE_MS = 10_000;
const UNREADABLE = 'the node cannot read a message';
/** Under load these change all the time and decide nothing at once, so by themselves they go out only this often. */
const FIGURES = ['position', 'keys', 'usedBytes', 'roomBytes'];
const FIGURES_MS = 450;
/** A move is cut to fit the room that the last one left, so the error in that must stay well within the reserve. */
const ROOM_DRIFT_SHARE = 0.02;

function changesOnlyFigures(before: NodeReport, changes: Partial<NodeReport>): boolean {
  const { position = before.position, keys = before.keys, roomBytes = before.roomBytes } = changes;
  if (Math.abs(roomBytes - before.roomBytes) > ROOM_DRIFT_SHARE * (before.usedBytes + before.roomBytes)) return false;
  const isAlike = position?.epoch === before.position?.epoch && (keys === 0) === (before.keys === 0);
  return isAlike && Object.keys(changes).every((name) => FIGURES.includes(name));
}

export class SentinelLinks {
  readonly #parts: SentinelLinksParts;
  /** By address. */
  readonly #sentinels = new Map<string, Sentinel>();
  readonly #alarm = new Alarm(() => this.#tick());
  /** The links whose surveys have yet to be answered. */
  readonly #askers: Sentinel['kept']['link'][] = [];
  #papers: Papers;
  #downAfterMs = DEFAULT_DOWN_AFTER_MS;
  #held: Held | null = null;

  constructor(parts: SentinelLinksParts, papers: Papers) {
    this.#parts = parts;
    this.#papers = papers;
    this.#keepLinks();
    this.#alarm.ringBy(performance.now());
  }

  sendHeartbeats(): void {
    for (const sentinel of this.#sentinels.values()) this.#sendHeartbeat(sentinel, false);
  }

  answerSurvey(answer: SurveyAnswer): void {
    this.#askers.shift()?.send(answer);
  }

  takePapers(next: Papers): void {
    const hasPledged = next.holding !== null && next.reign?.generation !== this.#papers.reign?.generation;
    this.#papers = next;
    if (hasPledged) {
      // Whatever came from that quorum before was refused, and has to come again.
      this.#held = null;
      for (const { kept } of this.#sentinels.values()) kept.link.close('pledged to a recovered quorum');
    }
    this.#keepLinks();
  }

  #tick(): void {
    const now = performance.now();
    const patienceMs = redialAfterMs(this.#downAfterMs);
    for (const sentinel of this.#sentinels.values()) {
      const { kept, heardAt, askedAt } = sentinel;
      if (!kept.link.isOpen) continue;
      const asks = askedAt === undefined && now - heardAt > patienceMs / 2;
      if (asks) sentinel.askedAt = now;
      this.#sendHeartbeat(sentinel, asks);
      if (askedAt !== undefined && now - askedAt > 0.75 * patienceMs) kept.link.close('it is silent');
    }
    this.#alarm.ringBy(now + heartbeatMs(this.#downAfterMs));
  }

  #sendHeartbeat(sentinel: Sentinel, asks: boolean): void {
    const { kept, knows } = sentinel;
    if (!kept.link.isOpen) return;
    const [report, held] = [this.#parts.report(), this.#held];
    // The main thread reports at every heartbeat interval, so the age of its report says how long it has been stuck.
    const stuckMs = Math.max(0, Math.floor(this.#parts.reportAgeMs() - heartbeatMs(this.#downAfterMs)));
    const changes = this.#changesFor(sentinel, report);
    const hasNews = changes !== undefined || held !== knows.held || stuckMs !== knows.stuckMs;
    sentinel.knows = { report: changes ? report : knows.report, held, stuckMs };
    const news = hasNews && { stuckMs: stuckMs || undefined, held: (held !== knows.held && held) || undefined };
    if (news) kept.link.send({ type: 'heartbeat', ...news, report: changes });
    if (asks || !news) kept.link.sendBinary(asks ? LinkFrame.question : LinkFrame.beat, NO_PAYLOAD);
  }

  #changesFor(sentinel: Sentinel, report: NodeReport): Partial<NodeReport> | undefined {
    const known = sentinel.knows.report;
    const changes = known === report ? undefined : known ? changedFields(known, report) : report;
    const now = performance.now();
    if (!changes || (known && now < sentinel.toldAt + FIGURES_MS && changesOnlyFigures(known, changes)))
      return undefined;
    sentinel.toldAt = now;
    return changes;
  }

  #read(message: FromSentinel, from: Sentinel): void {
    if (!isFromSentinel(message)) {
      from.kept.link.refuse(UNREADABLE);
      return;
    }
    if (message.type === 'survey') this.#askers.push(from.kept.link);
    if (message.type === 'roster') {
      from.id = message.from;
      this.#keepLinks();
    }
    this.#parts.told(message);
  }

  #readFrame(kind: number, payload: Slice, { kept: { link } }: Sentinel): void {
    if (kind === LinkFrame.heard) return;
    let header: UpdateHeader;
    let group: Group | undefined;
    try {
      const update = readUpdate(bufferOf(payload));
      header = update.header;
      if (kind !== LinkFrame.update || !isUpdateHeader(header)) throw new Error(UNREADABLE);
      if (header.reign.lineage === this.#held?.lineage && header.edition.version <= this.#held.version) return;
      group = this.#parts.editions.resolve(header, update.readPatch);
    } catch {
      link.refuse(UNREADABLE);
      return;
    }
    if (group) this.#adopt(header, group);
    else link.send({ type: 'unfit', held: this.#held });
  }

  #adopt({ reign, edition: { version, checksum } }: UpdateHeader, group: Group): void {
    this.#held = { lineage: reign.lineage, version, checksum };
    this.#downAfterMs = group.spec?.downAfterMs ?? DEFAULT_DOWN_AFTER_MS;
    this.#alarm.ringBy(performance.now() + heartbeatMs(this.#downAfterMs));
    this.#parts.updated(reign, group);
  }

  #connect(address: Address): Sentinel {
    const { secret, node, complain } = this.#parts;
    let hasOpened = false;
    const sentinel: Sentinel = {
      id: undefined,
      heardAt: 0,
      askedAt: undefined,
      knows: { report: undefined, held: null, stuckMs: 0 },
      toldAt: 0,
      lastComplaint: '',
      kept: new KeptLink<FromSentinel, ToSentinel>(address, secret, {
        opened: () => {
          hasOpened = true;
          const [{ reign, holding }, held] = [this.#papers, this.#held];
          sentinel.knows = { report: undefined, held, stuckMs: 0 };
          sentinel.kept.link.send({ type: 'hello', node, reign, holding, held });
          this.#sendHeartbeat(sentinel, false);
        },
        message: (message) => this.#read(message, sentinel),
        binary: (kind, payload) => this.#readFrame(kind, payload, sentinel),
        settled() {
          sentinel.heardAt = performance.now();
          sentinel.askedAt = undefined;
        },
        closed: ({ reason, code }) => {
          if (!hasOpened && sentinel.id !== undefined) {
            sentinel.id = undefined;
            this.#keepLinks();
          }
          hasOpened = false;
          // Sentinels often start after their nodes, so a closed port is not worth a warning at first.
          if (reason === sentinel.lastComplaint || (code === 'ECONNREFUSED' && performance.now() < PATIENCE_MS)) return;
          sentinel.lastComplaint = reason;
          complain(`no link to the sentinel at ${formatAddress(address)}: ${reason}`);
        },
      }),
    };
    return sentinel;
  }

  /** The seeds stay, as the way to a quorum that starts afresh. A seed may be a member under another name. */
  #keepLinks(): void {
    const [seeds, sentinels] = [this.#parts.sentinels, this.#sentinels];
    const seedIds = seeds.map((seed) => sentinels.get(formatAddress(seed))?.id);
    const learnt = this.#papers.roster?.sentinels.filter(({ id }) => !seedIds.includes(id)) ?? [];
    const wanted = new Map([...seeds, ...learnt].map((address) => [formatAddress(address), address]));
    for (const [name, { kept }] of sentinels) {
      if (wanted.has(name)) continue;
      kept.stop();
      sentinels.delete(name);
    }
    for (const [name, { host, port }] of wanted)
      if (!sentinels.has(name)) sentinels.set(name, this.#connect({ host, port }));
  }
}
