// Sets.

export const SET_COMMANDS = {};
