import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import type { Client } from './client.ts';
import type { Frontend } from './frontend.ts';

export class Pause {
  isActive = false;
  readonly frontend: Frontend;

  constructor(frontend: Frontend) {
    this.frontend = frontend;
  }

  holds(_command: CommandFacts, _client: Client): boolean {
    return false;
  }
}
