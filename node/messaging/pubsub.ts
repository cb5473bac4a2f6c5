import type { Client } from '../server/client.ts';
import type { Frontend } from '../server/frontend.ts';

export class PubSub {
  readonly frontend: Frontend;

  constructor(frontend: Frontend) {
    this.frontend = frontend;
  }

  countsFor(_client: Client): { channels: number; patterns: number; shardChannels: number } {
    return { channels: 0, patterns: 0, shardChannels: 0 };
  }

  /** The node's standing, or its group's topology, may have changed. */
  topologyChanged(): void {}

  forget(_client: Client): void {}

  settingsChanged(): void {}
}
