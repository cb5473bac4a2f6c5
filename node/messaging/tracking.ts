import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import type { NodeCall } from '../commands/call.ts';
import type { Client } from '../server/client.ts';
import type { Frontend } from '../server/frontend.ts';

export class Tracking {
  readonly frontend: Frontend;

  constructor(frontend: Frontend) {
    this.frontend = frontend;
  }

  /** Called after each command of a client that `isTracking`. */
  ran(_command: CommandFacts, _call: NodeCall): void {}

  forget(_client: Client): void {}

  settingsChanged(): void {}
}
