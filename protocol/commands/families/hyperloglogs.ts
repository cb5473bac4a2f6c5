// HyperLogLog.

export const HYPERLOGLOG_COMMANDS = {};
