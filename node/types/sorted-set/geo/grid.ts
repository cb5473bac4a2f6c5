// How a place becomes a score: the map is cut into 2^26 columns and rows, and the bits of the two are interleaved,
// so that every cell of a coarser grid is one range of scores.

export interface Place {
  readonly longitude: number;
  readonly latitude: number;
}

export const MAX_LONGITUDE = 180;
/** Where the Web Mercator map ends. */
export const MAX_LATITUDE = 85.05112878;
/** A grid of level n has 2^n columns and rows. */
export const FINEST_LEVEL = 26;

const POLE_LATITUDE = 90;
const GEOHASH_ALPHABET = '0123456789bcdefghjkmnpqrstuvwxyz';

/** The column or row of a coordinate that runs from -`limit` to `limit`. */
export const stripOf = (degrees: number, limit: number, level: number): number =>
  Math.floor(((degrees + limit) / (2 * limit)) * (1 << level));

/** Where a column or row starts. */
export const edgeOf = (strip: number, limit: number, level: number): number =>
  -limit + (strip / (1 << level)) * (2 * limit);

/** Puts a zero bit above each of the low sixteen. */
function spread(half: number): number {
  let bits = half & 0xffff;
  bits = (bits | (bits << 8)) & 0x00ff00ff;
  bits = (bits | (bits << 4)) & 0x0f0f0f0f;
  bits = (bits | (bits << 2)) & 0x33333333;
  return (bits | (bits << 1)) & 0x55555555;
}

/** The reverse of `spread`. */
function gather(word: number): number {
  let bits = word & 0x55555555;
  bits = (bits | (bits >>> 1)) & 0x33333333;
  bits = (bits | (bits >>> 2)) & 0x0f0f0f0f;
  bits = (bits | (bits >>> 4)) & 0x00ff00ff;
  return (bits | (bits >>> 8)) & 0xffff;
}

export function cellNumber(column: number, row: number): number {
  return (2 * spread(column >>> 16) + spread(row >>> 16)) * 2 ** 32 + (2 * spread(column) + spread(row));
}

export function scoreOfPlace({ longitude, latitude }: Place, latitudeLimit = MAX_LATITUDE): number {
  return cellNumber(stripOf(longitude, MAX_LONGITUDE, FINEST_LEVEL), stripOf(latitude, latitudeLimit, FINEST_LEVEL));
}

function middleOf(highBits: number, lowBits: number, limit: number): number {
  const strip = gather(highBits) * 0x10000 + gather(lowBits);
  const middle = (edgeOf(strip, limit, FINEST_LEVEL) + edgeOf((strip + 1) >>> 0, limit, FINEST_LEVEL)) / 2;
  return Math.min(middle, limit);
}

/** Any score is some place, since ZADD can write to the same key. */
export function placeOfScore(score: number): Place {
  const high = Math.floor(Math.trunc(score) / 2 ** 32);
  return {
    longitude: middleOf(high >>> 1, score >>> 1, MAX_LONGITUDE),
    latitude: middleOf(high, score, MAX_LATITUDE),
  };
}

/** The standard form reaches the poles. Its eleventh letter would need more bits than a score has. */
export function geohashOf(place: Place): string {
  const bits = scoreOfPlace(place, POLE_LATITUDE);
  let text = '';
  for (let shift = 47; shift > 0; shift -= 5) text += GEOHASH_ALPHABET[Math.floor(bits / 2 ** shift) % 32];
  return `${text}0`;
}
