// Streams.

export const STREAM_COMMANDS = {};
