// Serialized values.

export const PAYLOAD_COMMANDS = {};
