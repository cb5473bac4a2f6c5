import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import type { Frontend } from '../server/frontend.ts';
import type { Verdict } from '../server/rules.ts';

export class Eviction {
  readonly frontend: Frontend;

  constructor(frontend: Frontend) {
    this.frontend = frontend;
  }

  /** Whether a command that needs memory would be refused now. */
  get isFull(): boolean {
    return false;
  }

  /** Called before each command that may write, while there is a `maxmemory`. */
  judge(_command: CommandFacts): Verdict {
    return undefined;
  }

  settingsChanged(): void {
    this.frontend.keyspace.usage.settingsChanged();
  }
}
