// Places, which are members of sorted sets.
import { GROW, type KeySearch, ONE_KEY, READ, row, TWO_KEYS } from '../signature.ts';

const PLACE = 'longitude latitude';
const ORDER = '[ASC|DESC] [COUNT count [ANY]]';
const DETAILS = `${ORDER} [WITHCOORD] [WITHDIST] [WITHHASH]`;
const AREA = `[FROMMEMBER member|FROMLONLAT ${PLACE}] [BYRADIUS radius unit|BYBOX width height unit]`;
const AROUND_PLACE = `key ${PLACE} radius unit ${DETAILS}`;
const AROUND_MEMBER = `key member radius unit ${DETAILS}`;
const STORE = '[STORE destination|STOREDIST destination]';

const destinationFrom = (from: number): KeySearch => ({
  after: ['store', 'storedist'],
  from,
  take: 'next',
  skipping: {},
});

export const GEO_COMMANDS = {
  geoadd: row(
    -5,
    GROW,
    `key [NX|XX] [CH] ${PLACE} member [${PLACE} member ...]`,
    'Adds places, or moves them.',
    ONE_KEY,
  ),
  geopos: row(-2, READ, 'key [member ...]', 'Gives the coordinates of places.', ONE_KEY),
  geohash: row(-2, READ, 'key [member ...]', 'Gives the standard geohashes of places.', ONE_KEY),
  geodist: row(-4, READ, 'key member member [unit]', 'Gives the distance between places, in M, KM, FT or MI.', ONE_KEY),
  geosearch: row(-7, READ, `key ${AREA} ${DETAILS}`, 'Finds the places in a circle or a box.', ONE_KEY),
  geosearchstore: row(
    -8,
    GROW,
    `destination source ${AREA} ${ORDER} [STOREDIST]`,
    'Stores what GEOSEARCH finds.',
    TWO_KEYS,
  ),
  georadius: row(-6, GROW, `${AROUND_PLACE} ${STORE}`, 'Finds the places around a point.', ONE_KEY, destinationFrom(6)),
  georadius_ro: row(-6, READ, AROUND_PLACE, 'As GEORADIUS, but cannot store.', ONE_KEY),
  georadiusbymember: row(
    -5,
    GROW,
    `${AROUND_MEMBER} ${STORE}`,
    'Finds the places around a member.',
    ONE_KEY,
    destinationFrom(5),
  ),
  georadiusbymember_ro: row(-5, READ, AROUND_MEMBER, 'As GEORADIUSBYMEMBER, but cannot store.', ONE_KEY),
};
