// Client-side caching.
import { row } from '../signature.ts';

export const TRACKING_COMMANDS = {
  'client|tracking': row(
    -3,
    ['noscript'],
    'ON|OFF [REDIRECT id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]',
    'Asks to be told when cached keys change.',
  ),
  'client|caching': row(3, ['noscript'], 'YES|NO', "Says whether the next command's keys will be cached."),
  'client|getredir': row(2, ['noscript'], '', 'Gives the number of the connection that gets the invalidations.'),
  'client|trackinginfo': row(2, ['noscript'], '', "Describes this connection's tracking."),
};
