// The subcommands of CLIENT that only a node has.
import { Refusal, refusals } from '../../../protocol/resp/errors.ts';
import type { NodeCall } from '../call.ts';
import { millisecondsAt } from '../timeouts.ts';

const UNBLOCKED = new Refusal('UNBLOCKED client unblocked via CLIENT UNBLOCK');

function isSwitchedOn({ args }: NodeCall): boolean {
  if (!args.is(2, 'on') && !args.is(2, 'off')) throw refusals.syntax;
  return args.is(2, 'on');
}

function refuseExtraArguments({ args }: NodeCall): void {
  if (args.count <= 4) return;
  throw refusals.because(`unknown subcommand or wrong number of arguments for '${args.text(1)}'. Try CLIENT HELP.`);
}

export const clientHandlers = {
  'client|pause'(call: NodeCall): void {
    const { args } = call;
    refuseExtraArguments(call);
    const holdsAll = args.count === 3 || args.is(3, 'all');
    if (!holdsAll && !args.is(3, 'write')) throw refusals.because('CLIENT PAUSE mode must be WRITE or ALL');
    call.node.frontend.pause.begin(millisecondsAt(call, 2), holdsAll);
    call.reply.ok();
  },

  'client|unpause'({ reply, node }: NodeCall): void {
    node.frontend.pause.end();
    reply.ok();
  },

  'client|unblock'(call: NodeCall): void {
    const { args, reply, node } = call;
    refuseExtraArguments(call);
    const refusal = args.count > 3 && args.is(3, 'error') ? UNBLOCKED : undefined;
    if (args.count > 3 && !refusal && !args.is(3, 'timeout'))
      throw refusals.because('CLIENT UNBLOCK reason should be TIMEOUT or ERROR');
    const wanted = args.integer(2);
    const client = [...node.frontend.blocked].find(({ id }) => id === wanted);
    client?.interrupt(refusal);
    if (client?.lastCommand && refusal) node.frontend.meter.failed(client.lastCommand, refusal);
    reply.flag(client !== undefined);
  },

  'client|reply'(call: NodeCall): void {
    const { args, reply, session } = call;
    // This command's own reply is the first of those that are dropped.
    if (args.is(2, 'skip')) session.mutedCount = Math.max(session.mutedCount, 2);
    else session.mutedCount = isSwitchedOn(call) ? 0 : Number.POSITIVE_INFINITY;
    reply.ok();
  },

  'client|no-evict'(call: NodeCall): void {
    call.session.isUnevictable = isSwitchedOn(call);
    call.reply.ok();
  },

  'client|no-touch'(call: NodeCall): void {
    call.session.isUntouching = isSwitchedOn(call);
    call.node.keyspace.isTouching = !call.session.isUntouching;
    call.reply.ok();
  },
};
