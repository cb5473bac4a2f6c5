// Hashes.

export const HASH_COMMANDS = {};
