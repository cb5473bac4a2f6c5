// The commands between MULTI and EXEC, and what they need of the node as a whole.
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import type { Arguments } from '../../protocol/resp/arguments.ts';
import { joinRoutes, NO_SLOT } from './admission.ts';
import { StoredRequests } from './stored-requests.ts';

const NEVER_QUEUED = ['exec', 'discard', 'multi', 'watch', 'quit', 'reset'];

export const isQueued = ({ name }: CommandFacts): boolean => !NEVER_QUEUED.includes(name);

export class Transaction {
  readonly requests = StoredRequests.empty();
  /** Each once. */
  readonly commands: CommandFacts[] = [];
  touchesData = false;
  mayWrite = false;
  route = NO_SLOT;
  /** A command could not be queued, so EXEC runs none. */
  isSpoilt = false;

  queue(command: CommandFacts, args: Arguments, route: number): void {
    if (this.isSpoilt) return;
    this.requests.add(args);
    if (!this.commands.includes(command)) this.commands.push(command);
    this.touchesData ||= command.touchesData;
    this.mayWrite ||= command.mayWrite;
    this.route = joinRoutes(this.route, route);
  }
}
