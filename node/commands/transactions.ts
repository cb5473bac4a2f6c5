// MULTI and its kin. The log is sealed only between turns, so all that EXEC changes is in one frame: all or nothing.
import type { TRANSACTION_COMMANDS } from '../../protocol/commands/table.ts';
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import { Transaction } from '../server/transaction.ts';
import type { NodeCall, NodeHandlers } from './call.ts';
import { keysBetween } from './multi-pop.ts';

const SPOILT = new Refusal('EXECABORT Transaction discarded because of previous errors.');

function exec({ reply, session, node: { frontend } }: NodeCall): void {
  const { transaction } = session;
  if (!transaction) throw refusals.because('EXEC without MULTI');
  const isBroken = frontend.watches.isBroken(session);
  session.endTransaction();
  if (transaction.isSpoilt) throw SPOILT;
  if (isBroken) {
    reply.nullArray();
    return;
  }
  const dispatcher = frontend.transactionDispatcher;
  dispatcher.call.reply = reply;
  reply.array(transaction.requests.count);
  dispatcher.executeAll(session, transaction.requests.bytes);
  transaction.requests.recycle();
}

export const transactionHandlers: NodeHandlers<typeof TRANSACTION_COMMANDS> = {
  exec,

  multi({ reply, session }) {
    if (session.transaction) throw refusals.because('MULTI calls can not be nested');
    session.transaction = new Transaction();
    reply.ok();
  },

  discard({ reply, session }) {
    if (!session.transaction) throw refusals.because('DISCARD without MULTI');
    session.endTransaction();
    reply.ok();
  },

  watch(call) {
    const { args, reply, session, node } = call;
    if (session.transaction) throw refusals.because('WATCH inside MULTI is not allowed');
    node.frontend.watches.add(session, keysBetween(call, 1, args.count));
    reply.ok();
  },

  unwatch({ reply, session, node }) {
    node.frontend.watches.forget(session);
    reply.ok();
  },
};
