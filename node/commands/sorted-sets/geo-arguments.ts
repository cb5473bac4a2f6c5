// How the geo commands spell places, lengths and searches.
import { formatDouble } from '../../../protocol/double.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { Key } from '../../engine/key.ts';
import type { Shape } from '../../types/sorted-set/geo/area.ts';
import { MAX_LATITUDE, MAX_LONGITUDE, type Place, placeOfScore } from '../../types/sorted-set/geo/grid.ts';
import type { Members } from '../../types/sorted-set/members.ts';
import type { NodeCall } from '../call.ts';
import { doubleAt } from './access.ts';

const UNITS = Object.entries({ m: 1, km: 1000, ft: 0.3048, mi: 1609.34 });
/** Stands for a member of a missing key, in which any search finds nothing. */
const ANYWHERE: Place = { longitude: 0, latitude: 0 };

/** As C's `%f`. */
function withSixDecimals(value: number): string {
  if (!Number.isFinite(value)) return formatDouble(value);
  return Math.abs(value) >= 1e21 ? `${BigInt(value)}.000000` : `${Object.is(value, -0) ? '-' : ''}${value.toFixed(6)}`;
}

export function placeAt(call: NodeCall, index: number): Place {
  const longitude = doubleAt(call, index);
  const latitude = doubleAt(call, index + 1);
  if (Math.abs(longitude) <= MAX_LONGITUDE && Math.abs(latitude) <= MAX_LATITUDE) return { longitude, latitude };
  throw refusals.because(`invalid longitude,latitude pair ${withSixDecimals(longitude)},${withSixDecimals(latitude)}`);
}

/** The place of the member that the argument names. */
export function memberPlaceAt({ args }: NodeCall, index: number, members: Members): Place | undefined {
  const score = members.scoreOf(args.bytes(index));
  return Number.isNaN(score) ? undefined : placeOfScore(score);
}

export function unitMetersAt({ args }: NodeCall, index: number): number {
  for (const [name, meters] of UNITS) if (args.is(index, name)) return meters;
  throw refusals.because('unsupported unit provided. please use M, KM, FT, MI');
}

/** Which of its parts are read, and from where, depends on the command. */
export class GeoQuery {
  readonly members: Members;
  unitMeters = 1;
  withDistances = false;
  withHashes = false;
  withPlaces = false;
  /** 1 for the nearest first, -1 for the farthest first, and 0 for any order. */
  direction = 0;
  count = Number.POSITIVE_INFINITY;
  takesAny = false;
  destination: Key | undefined;
  storesDistances = false;
  readonly #call: NodeCall;
  #centre: Place | undefined;
  #isFromMember = false;
  #shape: Shape | undefined;

  constructor(call: NodeCall, members: Members) {
    this.#call = call;
    this.members = members;
  }

  get centre(): Place {
    if (this.#centre) return this.#centre;
    throw refusals.because(`exactly one of FROMMEMBER or FROMLONLAT can be specified for ${this.#call.args.text(0)}`);
  }

  get shape(): Shape {
    if (this.#shape) return this.#shape;
    throw refusals.because(`exactly one of BYRADIUS and BYBOX can be specified for ${this.#call.args.text(0)}`);
  }

  get detailCount(): number {
    return Number(this.withDistances) + Number(this.withHashes) + Number(this.withPlaces);
  }

  readPlace(at: number): void {
    this.#centre = placeAt(this.#call, at);
  }

  readMember(at: number): void {
    this.#centre = this.members.size === 0 ? ANYWHERE : memberPlaceAt(this.#call, at, this.members);
    this.#isFromMember = true;
    if (!this.#centre) throw refusals.because('could not decode requested zset member');
  }

  readRadius(at: number): void {
    const radius = doubleAt(this.#call, at, 'need numeric radius');
    if (radius < 0) throw refusals.because('radius cannot be negative');
    this.#setShape(false, radius, radius, at + 1);
  }

  /** Redis does not look at the radius around a member of a missing key. */
  skipRadius(): void {
    this.#shape = { isBox: false, eastMeters: 0, northMeters: 0 };
  }

  /** Reads to the end of the command. */
  readOptions(from: number, extras: 'none' | 'store' | 'search'): void {
    for (let at = from; at < this.#call.args.count; ) {
      let taken = this.#readSharedOption(at);
      if (taken === 0 && extras === 'store') taken = this.#readStoreOption(at);
      if (taken === 0 && extras === 'search') taken = this.#readSearchOption(at);
      if (taken === 0) throw refusals.syntax;
      at += taken;
    }
    if (this.destination && this.detailCount > 0) {
      const storing = extras === 'search' ? 'GEOSEARCHSTORE' : 'STORE option in GEORADIUS';
      throw refusals.because(`${storing} is not compatible with WITHDIST, WITHHASH and WITHCOORD options`);
    }
  }

  /** Like the next two, it returns how many arguments it took: none if they are no option of its own. */
  #readSharedOption(at: number): number {
    const { args } = this.#call;
    if (args.is(at, 'withdist')) this.withDistances = true;
    else if (args.is(at, 'withhash')) this.withHashes = true;
    else if (args.is(at, 'withcoord')) this.withPlaces = true;
    else if (args.is(at, 'any')) this.takesAny = true;
    else if (args.is(at, 'asc')) this.direction = 1;
    else if (args.is(at, 'desc')) this.direction = -1;
    else if (args.is(at, 'count')) {
      this.count = args.integer(at + 1);
      if (this.count <= 0) throw refusals.because('COUNT must be > 0');
      return 2;
    } else return 0;
    return 1;
  }

  #readStoreOption(at: number): number {
    const { args } = this.#call;
    if (!args.is(at, 'store') && !args.is(at, 'storedist')) return 0;
    this.destination = args.key(at + 1);
    this.storesDistances = args.is(at, 'storedist');
    return 2;
  }

  /** An area may be given again, but only in the same way. */
  #readSearchOption(at: number): number {
    const { args } = this.#call;
    const left = args.count - at;
    if (args.is(at, 'frommember') && left >= 2 && (!this.#centre || this.#isFromMember)) {
      this.readMember(at + 1);
      return 2;
    }
    if (args.is(at, 'fromlonlat') && left >= 3 && !this.#isFromMember) {
      this.readPlace(at + 1);
      return 3;
    }
    if (args.is(at, 'byradius') && left >= 3 && this.#shape?.isBox !== true) {
      this.readRadius(at + 1);
      return 3;
    }
    if (args.is(at, 'bybox') && left >= 4 && this.#shape?.isBox !== false) {
      this.#readBox(at + 1);
      return 4;
    }
    if (!this.destination || !args.is(at, 'storedist')) return 0;
    this.storesDistances = true;
    return 1;
  }

  #readBox(at: number): void {
    const width = doubleAt(this.#call, at, 'need numeric width');
    const height = doubleAt(this.#call, at + 1, 'need numeric height');
    if (width < 0 || height < 0) throw refusals.because('height or width cannot be negative');
    this.#setShape(true, width / 2, height / 2, at + 2);
  }

  #setShape(isBox: boolean, east: number, north: number, unitAt: number): void {
    this.unitMeters = unitMetersAt(this.#call, unitAt);
    this.#shape = { isBox, eastMeters: east * this.unitMeters, northMeters: north * this.unitMeters };
  }
}
