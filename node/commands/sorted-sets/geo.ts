// Places, which are members of a sorted set whose scores say where they are.
import type { GEO_COMMANDS } from '../../../protocol/commands/table.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Reply } from '../../../protocol/resp/reply.ts';
import { type Finding, metersBetween, visitPlaces } from '../../types/sorted-set/geo/area.ts';
import { geohashOf, type Place, placeOfScore, scoreOfPlace } from '../../types/sorted-set/geo/grid.ts';
import { IndexedMembers } from '../../types/sorted-set/indexed-members.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';
import { readMembers, storeMembers } from './access.ts';
import { AddOption, addMembers, hasBoth, readAddOptions } from './adding.ts';
import { GeoQuery, memberPlaceAt, placeAt, unitMetersAt } from './geo-arguments.ts';

/** Adding this and taking it away again rounds a number to a whole one, with ties to even as in C. */
const ROUNDER = 2 ** 52;
/** Each is an object on the heap until the search is over. */
const MAX_FINDINGS = 10_000_000;
const TOO_MANY_FINDINGS = refusals.because(
  `a search finds at most ${MAX_FINDINGS} places; give a COUNT or a smaller area`,
);

function answerDistance(reply: Reply, distance: number): void {
  const digits = `${distance * 10_000 + ROUNDER - ROUNDER}`.padStart(5, '0');
  reply.text(`${digits.slice(0, -4)}.${digits.slice(-4)}`);
}

const degreesText = (degrees: number): string => degrees.toFixed(17).replace(/\.?0+$/, '');

function answerPlace(reply: Reply, { longitude, latitude }: Place): void {
  reply.array(2);
  reply.decimal(degreesText(longitude));
  reply.decimal(degreesText(latitude));
}

function find(query: GeoQuery): Finding[] {
  const { members, centre, shape, count, takesAny } = query;
  const isCounted = Number.isFinite(count);
  if (takesAny && !isCounted) throw refusals.because('the ANY argument requires COUNT argument');
  const direction = query.direction || Number(isCounted && !takesAny);
  const findings: Finding[] = [];
  const keepBest = (): void => {
    if (direction !== 0) findings.sort((one, other) => direction * (one.meters - other.meters));
    findings.length = Math.min(findings.length, count);
  };
  // Once there are `count`, only a place that beats the worst of them matters.
  let worst: Finding | undefined;
  visitPlaces(members, centre, shape, (finding) => {
    if (worst && direction * (finding.meters - worst.meters) >= 0) return true;
    if (findings.push(finding) > MAX_FINDINGS && count > MAX_FINDINGS) throw TOO_MANY_FINDINGS;
    if (findings.length === 2 * count) {
      keepBest();
      worst = findings[count - 1];
    }
    return !takesAny || findings.length < count;
  });
  keepBest();
  return findings;
}

function answerFindings(reply: Reply, query: GeoQuery, findings: readonly Finding[]): void {
  const { members, detailCount } = query;
  reply.array(findings.length);
  for (const { rank, meters } of findings) {
    if (detailCount > 0) reply.array(1 + detailCount);
    reply.bulk(members.memberAt(rank));
    if (query.withDistances) answerDistance(reply, meters / query.unitMeters);
    if (query.withHashes) reply.integer(Math.trunc(members.scoreAt(rank)));
    if (query.withPlaces) answerPlace(reply, placeOfScore(members.scoreAt(rank)));
  }
}

function search(call: NodeCall, query: GeoQuery, storeEvent: string): void {
  const findings = find(query);
  const { members, destination } = query;
  if (destination === undefined) {
    answerFindings(call.reply, query, findings);
    return;
  }
  const result = new IndexedMembers();
  for (const { rank, meters } of findings) {
    result.put(members.memberAt(rank), query.storesDistances ? meters / query.unitMeters : members.scoreAt(rank));
  }
  storeMembers(call, destination, result, storeEvent);
}

const queryOf = (call: NodeCall, keyAt: number): GeoQuery =>
  new GeoQuery(call, readMembers(call, call.args.key(keyAt)));

const aroundPlace = (extras: 'none' | 'store') => (call: NodeCall) => {
  const query = queryOf(call, 1);
  query.readPlace(2);
  query.readRadius(4);
  query.readOptions(6, extras);
  search(call, query, 'georadiusstore');
};

const aroundMember = (extras: 'none' | 'store') => (call: NodeCall) => {
  const query = queryOf(call, 1);
  query.readMember(2);
  if (query.members.size > 0) query.readRadius(3);
  else query.skipRadius();
  query.readOptions(5, extras);
  search(call, query, 'georadiusstore');
};

const inArea = (keyAt: number) => (call: NodeCall) => {
  const query = queryOf(call, keyAt);
  if (keyAt > 1) query.destination = call.args.key(1);
  query.readOptions(keyAt + 1, 'search');
  search(call, query, 'geosearchstore');
};

const eachPlace = (answer: (reply: Reply, place: Place | undefined) => void) => (call: NodeCall) => {
  const { args, reply } = call;
  const members = readMembers(call, args.key(1));
  reply.array(args.count - 2);
  for (let at = 2; at < args.count; at++) answer(reply, memberPlaceAt(call, at, members));
};

export const geoHandlers: NodeHandlers<typeof GEO_COMMANDS> = {
  geoadd(call) {
    const { args } = call;
    const { options, end } = readAddOptions(call, AddOption.nx | AddOption.xx | AddOption.ch);
    const isWhole = end < args.count && (args.count - end) % 3 === 0;
    if (!isWhole || hasBoth(options, AddOption.nx, AddOption.xx)) throw refusals.syntax;
    const scores: number[] = [];
    for (let at = end; at < args.count; at += 3) scores.push(scoreOfPlace(placeAt(call, at)));
    addMembers(call, options, scores, 3);
  },

  geopos: eachPlace((reply, place) => (place ? answerPlace(reply, place) : reply.nullArray())),
  geohash: eachPlace((reply, place) => (place ? reply.text(geohashOf(place)) : reply.null())),

  geodist(call) {
    const { args, reply } = call;
    if (args.count > 5) throw refusals.syntax;
    const unitMeters = args.count === 5 ? unitMetersAt(call, 4) : 1;
    const members = readMembers(call, args.key(1));
    const from = memberPlaceAt(call, 2, members);
    const to = memberPlaceAt(call, 3, members);
    if (from && to) answerDistance(reply, metersBetween(from, to) / unitMeters);
    else reply.null();
  },

  geosearch: inArea(1),
  geosearchstore: inArea(2),
  georadius: aroundPlace('store'),
  georadius_ro: aroundPlace('none'),
  georadiusbymember: aroundMember('store'),
  georadiusbymember_ro: aroundMember('none'),
};
