// Client-side caching.

export const TRACKING_COMMANDS = {};
