import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import type { Refusal } from '../../protocol/resp/errors.ts';
import type { NodeCall } from '../commands/call.ts';
import type { Client } from '../server/client.ts';
import type { Frontend } from '../server/frontend.ts';

export class Meter {
  errorCount = 0;
  readonly frontend: Frontend;

  constructor(frontend: Frontend) {
    this.frontend = frontend;
  }

  batchStarting(): void {}

  batchFinished(): void {}

  starting(_command: CommandFacts, _call: NodeCall): void {}

  finished(_command: CommandFacts, _call: NodeCall, refusal: Refusal | undefined): void {
    if (refusal !== undefined) this.errorCount++;
  }

  /** For a request that did not run. */
  rejected(_command: CommandFacts | undefined, _refusal: Refusal): void {
    this.errorCount++;
  }

  forget(_client: Client): void {}

  settingsChanged(): void {}
}
