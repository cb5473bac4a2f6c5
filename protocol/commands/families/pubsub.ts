// Publish and subscribe.

export const PUBSUB_COMMANDS = {};
