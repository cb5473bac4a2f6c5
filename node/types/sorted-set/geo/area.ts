// Distances on the globe, and the search for the places in a circle or a box.
import type { Members } from '../members.ts';
import {
  cellNumber,
  edgeOf,
  FINEST_LEVEL,
  MAX_LATITUDE,
  MAX_LONGITUDE,
  type Place,
  placeOfScore,
  stripOf,
} from './grid.ts';

const EARTH_RADIUS_METERS = 6372797.560856;
const HALF_EQUATOR_METERS = 20037726.37;
const RADIANS_PER_DEGREE = Math.PI / 180;
const REACH_MARGIN = 1.01;
const SMALL_REACH_DEGREES = 4;
/** A cell and its neighbours as steps east and north, in the order that gives Redis's unsorted replies. */
const NEIGHBOURHOOD = [
  { east: 0, north: 0 },
  { east: 0, north: 1 },
  { east: 0, north: -1 },
  { east: 1, north: 0 },
  { east: -1, north: 0 },
  { east: 1, north: 1 },
  { east: -1, north: 1 },
  { east: 1, north: -1 },
  { east: -1, north: -1 },
];

/** A circle's reach is its radius both ways. */
export interface Shape {
  readonly isBox: boolean;
  readonly eastMeters: number;
  readonly northMeters: number;
}

export interface Finding {
  readonly rank: number;
  readonly meters: number;
}

const radians = (degrees: number): number => degrees * RADIANS_PER_DEGREE;

const metersAlongMeridian = (from: Place, to: Place): number =>
  EARTH_RADIUS_METERS * Math.abs(radians(to.latitude) - radians(from.latitude));

/** By the haversine formula. */
export function metersBetween(from: Place, to: Place): number {
  const across = Math.sin((radians(to.longitude) - radians(from.longitude)) / 2);
  if (across === 0) return metersAlongMeridian(from, to);
  const along = Math.sin((radians(to.latitude) - radians(from.latitude)) / 2);
  const haversine = along * along + Math.cos(radians(from.latitude)) * Math.cos(radians(to.latitude)) * across * across;
  return 2 * EARTH_RADIUS_METERS * Math.asin(Math.sqrt(Math.min(haversine, 1)));
}

function isInBox(centre: Place, shape: Shape, place: Place): boolean {
  if (metersAlongMeridian(centre, place) > shape.northMeters) return false;
  return metersBetween(place, { longitude: centre.longitude, latitude: place.latitude }) <= shape.eastMeters;
}

/** The extent of a search in longitude or in latitude. */
class Extent {
  readonly #centre: number;
  readonly #reach: number;
  readonly #limit: number;

  constructor(centre: number, reach: number, limit: number) {
    this.#centre = centre;
    this.#reach = reach;
    this.#limit = limit;
  }

  /** The strip beside the centre's. The map wraps around. */
  strip(level: number, step: number): number {
    const own = stripOf(this.#centre, this.#limit, level);
    return step === 0 ? own : (own + step) & ((1 << level) - 1);
  }

  outgrowsNeighbours(level: number): boolean {
    return (
      edgeOf(this.strip(level, 1) + 1, this.#limit, level) < this.#centre + this.#reach ||
      edgeOf(this.strip(level, -1), this.#limit, level) > this.#centre - this.#reach
    );
  }

  touches(level: number, step: number): boolean {
    if (step === 0 || level === 1) return true;
    const edge = edgeOf(this.strip(level, 0) + Math.max(step, 0), this.#limit, level);
    return !(step > 0 ? edge > this.#centre + this.#reach : edge < this.#centre - this.#reach);
  }
}

/** A grid whose cells are about as wide as the shape. They narrow towards the poles. */
function levelFor({ latitude }: Place, { isBox, eastMeters, northMeters }: Shape): number {
  const reachMeters = isBox ? Math.hypot(eastMeters, northMeters) : eastMeters;
  if (reachMeters === 0) return FINEST_LEVEL;
  let level = -1 - Number(Math.abs(latitude) > 66) - Number(Math.abs(latitude) > 80);
  for (let meters = reachMeters; meters < HALF_EQUATOR_METERS && level < FINEST_LEVEL; meters *= 2) level++;
  return Math.max(level, 1);
}

/** About how many degrees the shape reaches from its centre, each way. */
function reachOf(centre: Place, shape: Shape): Place {
  const latitude = shape.northMeters / EARTH_RADIUS_METERS / RADIANS_PER_DEGREE;
  const narrowing = Math.cos(radians(Math.abs(centre.latitude) + latitude));
  return { longitude: shape.eastMeters / EARTH_RADIUS_METERS / narrowing / RADIANS_PER_DEGREE, latitude };
}

/** Spares most places the sines. The reach in longitude is near enough only while it is small. */
function isFarOff(centre: Place, reach: Place, place: Place): boolean {
  if (Math.abs(place.latitude - centre.latitude) > REACH_MARGIN * reach.latitude) return true;
  const across = Math.abs(place.longitude - centre.longitude);
  const isSmall = reach.longitude > 0 && reach.longitude < SMALL_REACH_DEGREES && reach.latitude < SMALL_REACH_DEGREES;
  return isSmall && Math.min(across, 2 * MAX_LONGITUDE - across) > REACH_MARGIN * reach.longitude;
}

/** The first scores of at most nine cells that cover the shape, and how many scores each has. */
function cover(centre: Place, shape: Shape, reach: Place): { starts: Set<number>; width: number } {
  const columns = new Extent(centre.longitude, reach.longitude, MAX_LONGITUDE);
  const rows = new Extent(centre.latitude, reach.latitude, MAX_LATITUDE);
  let level = levelFor(centre, shape);
  if (level > 1 && (columns.outgrowsNeighbours(level) || rows.outgrowsNeighbours(level))) level--;
  const width = 4 ** (FINEST_LEVEL - level);
  const starts = new Set<number>();
  for (const { east, north } of NEIGHBOURHOOD) {
    if (!columns.touches(level, east) || !rows.touches(level, north)) continue;
    starts.add(width * cellNumber(columns.strip(level, east), rows.strip(level, north)));
  }
  return { starts, width };
}

/** Stops when `visit` returns false. */
export function visitPlaces(members: Members, centre: Place, shape: Shape, visit: (finding: Finding) => boolean): void {
  const reach = reachOf(centre, shape);
  const { starts, width } = cover(centre, shape, reach);
  for (const start of starts) {
    for (let rank = members.countBefore(start, undefined, false); rank < members.size; rank++) {
      const score = members.scoreAt(rank);
      if (score >= start + width) break;
      const place = placeOfScore(score);
      if (isFarOff(centre, reach, place)) continue;
      if (shape.isBox && !isInBox(centre, shape, place)) continue;
      const meters = metersBetween(centre, place);
      if ((shape.isBox || meters <= shape.eastMeters) && !visit({ rank, meters })) return;
    }
  }
}
