// Memory.

export const MEMORY_COMMANDS = {};
