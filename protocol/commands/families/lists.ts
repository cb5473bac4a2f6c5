// Lists.

export const LIST_COMMANDS = {};
