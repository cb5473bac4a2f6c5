// Places.

export const GEO_COMMANDS = {};
