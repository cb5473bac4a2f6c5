// Bloom filters.

export const BLOOM_COMMANDS = {};
