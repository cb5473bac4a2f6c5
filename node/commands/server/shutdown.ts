// SHUTDOWN: the same stop as on SIGTERM, with a say in the last snapshot. Its only answer is that the connection closes.
import { refusals } from '../../../protocol/resp/errors.ts';
import type { NodeCall } from '../call.ts';

const WORDS = ['nosave', 'save', 'now', 'force', 'abort'] as const;

function wordsOf({ args }: NodeCall): Set<(typeof WORDS)[number]> {
  const words = new Set<(typeof WORDS)[number]>();
  for (let at = 1; at < args.count; at++) {
    const word = WORDS.find((word) => args.is(at, word));
    if (!word) throw refusals.syntax;
    words.add(word);
  }
  if ((words.has('abort') && words.size > 1) || (words.has('save') && words.has('nosave'))) throw refusals.syntax;
  return words;
}

export function shutdown(call: NodeCall): void {
  const { node, session } = call;
  const { frontend, storage, logger } = node;
  const words = wordsOf(call);
  if (words.has('abort')) {
    const hasBegun = storage.saver.savesAtClose !== undefined;
    throw refusals.because(hasBegun ? 'A shutdown that has begun cannot be aborted.' : 'No shutdown in progress.');
  }
  if (frontend.busy !== undefined) {
    if (!words.has('nosave')) throw frontend.busy;
    // A graceful stop would seal half of the script into the log. All that was acknowledged is written already.
    logger.warn('stopping at once for SHUTDOWN NOSAVE, and dropping what the busy script has done');
    process.exit(0);
  }
  let saves = !storage.isCopying && !words.has('nosave') && (words.has('save') || storage.saver.followsRules);
  try {
    if (saves) storage.saver.saveNow();
  } catch (error) {
    logger.error(`the snapshot for SHUTDOWN failed: ${(error as Error).message}`);
    if (!words.has('force')) throw refusals.because('Errors trying to SHUTDOWN. Check logs.');
    saves = false;
  }
  storage.saver.savesAtClose = saves;
  if (words.has('now')) node.handsOver = false;
  logger.info('stopping for SHUTDOWN');
  session.quitting = true;
  process.emit('SIGTERM');
}
