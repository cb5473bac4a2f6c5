// Handlers for the commands that are left out, which say what to do instead.
import type { CommandFamily } from '../../../protocol/commands/signature.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { NodeHandlers } from '../call.ts';

export function refusingHandlers<Family extends CommandFamily>(family: Family): NodeHandlers<Family> {
  const entries = Object.entries(family).map(([name, { summary }]) => {
    const refusal = refusals.because(`${name.replace('|', ' ').toUpperCase()} is ${summary.replace('Left', 'left')}`);
    const handler = (): never => {
      throw refusal;
    };
    return [name, handler];
  });
  return Object.fromEntries(entries);
}
