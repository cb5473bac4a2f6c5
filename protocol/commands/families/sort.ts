// Sorting.

export const SORT_COMMANDS = {};
