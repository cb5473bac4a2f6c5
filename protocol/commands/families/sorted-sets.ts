// Sorted sets.

export const SORTED_SET_COMMANDS = {};
