// EVAL and SCRIPT.
import type { SCRIPTING_COMMANDS } from '../../../protocol/commands/table.ts';
import { Refusal, refusals } from '../../../protocol/resp/errors.ts';
import { SHA_BYTES } from '../../scripting/script-cache.ts';
import type { NodeHandlers } from '../call.ts';
import { checkKeyCount, type Handler, hasFlushOptions, usingLua } from './calls.ts';
import { functionHandlers } from './functions.ts';

const NO_SCRIPT = new Refusal('NOSCRIPT No matching script. Please use EVAL.');

function evaluating(isReadOnly: boolean): Handler {
  return usingLua((call) => {
    const { args } = call;
    const { scripts } = call.node.frontend;
    const keyCount = checkKeyCount(args, args.integer(2));
    scripts.evaluate(call, scripts.cache.admit(args.bytes(1), false), keyCount, isReadOnly);
  });
}

function evaluatingBySha(isReadOnly: boolean): Handler {
  return usingLua((call) => {
    const { args } = call;
    const { scripts } = call.node.frontend;
    const sha = args.bytes(1);
    if (sha.length !== SHA_BYTES) throw NO_SCRIPT;
    const keyCount = checkKeyCount(args, args.integer(2));
    const script = scripts.cache.find(sha);
    if (!script) throw NO_SCRIPT;
    scripts.evaluate(call, script, keyCount, isReadOnly);
  });
}

export const scriptingHandlers: NodeHandlers<typeof SCRIPTING_COMMANDS> = {
  ...functionHandlers,
  eval: evaluating(false),
  eval_ro: evaluating(true),
  evalsha: evaluatingBySha(false),
  evalsha_ro: evaluatingBySha(true),

  'script|load': usingLua(({ args, reply, node }) => {
    reply.bulk(node.frontend.scripts.cache.admit(args.bytes(2), true).sha);
  }),

  'script|exists'({ args, reply, node }) {
    reply.array(args.count - 2);
    for (let at = 2; at < args.count; at++) reply.flag(node.frontend.scripts.cache.find(args.bytes(at)) !== undefined);
  },

  'script|show'({ args, reply, node }) {
    const script = node.frontend.scripts.cache.find(args.bytes(2));
    if (!script) throw NO_SCRIPT;
    reply.bulk(script.source);
  },

  'script|flush'({ args, reply, node }) {
    if (!hasFlushOptions(args)) throw refusals.because('SCRIPT FLUSH only support SYNC|ASYNC option');
    node.frontend.scripts.cache.flush();
    reply.ok();
  },

  'script|kill'({ reply, node }) {
    node.frontend.scripts.run.kill('script');
    reply.ok();
  },

  'script|debug'({ args, reply }) {
    if (args.is(2, 'yes') || args.is(2, 'sync'))
      throw refusals.because('SCRIPT DEBUG is left out: there is no Lua debugger; use redis.log and MONITOR');
    if (!args.is(2, 'no')) throw refusals.because('Use SCRIPT DEBUG YES/SYNC/NO');
    reply.ok();
  },
};
