// The commands that write snapshots, with Redis's rules for which may overlap, and what INFO says of them.
import { refusals } from '../../../protocol/resp/errors.ts';
import type { InfoFields } from '../../../runtime/resp/info.ts';
import type { Purpose, Saver } from '../../persistence/saver.ts';
import type { NodeCall, NodeFacts } from '../call.ts';

const SAVE_IS_RUNNING = refusals.because('Background save already in progress');
const REWRITE_IS_RUNNING = refusals.because('Background append only file rewriting already in progress');
const SAVE_MUST_WAIT = refusals.because(
  "Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE SCHEDULE in order to schedule a BGSAVE whenever possible.",
);
const REWRITE_FAILED = refusals.because(
  "Can't execute an AOF background rewriting. Please check the server logs for more information.",
);
/** Redis says only ERR. */
const saveFailed = ({ message }: Error) => refusals.because(`the snapshot failed: ${message}`);

function saverOf({ node: { storage } }: NodeCall): Saver {
  if (storage.isCopying) throw refusals.loading;
  return storage.saver;
}

/** Starting a snapshot seals the log, which would cut a transaction in two. */
const isNested = ({ origin }: NodeCall): boolean => origin !== 'client';

export const savingHandlers = {
  save(call: NodeCall): void {
    const saver = saverOf(call);
    if (saver.saving?.purpose === 'save') throw SAVE_IS_RUNNING;
    try {
      saver.saveNow();
    } catch (error) {
      throw saveFailed(error as Error);
    }
    call.reply.ok();
  },

  bgsave(call: NodeCall): void {
    const { args, reply } = call;
    const saver = saverOf(call);
    const maySchedule = args.count === 2 && args.is(1, 'schedule');
    if (args.count > 1 && !maySchedule) throw refusals.syntax;
    if (saver.saving?.purpose === 'save') throw SAVE_IS_RUNNING;
    if (saver.saving || isNested(call)) {
      if (!maySchedule && !isNested(call)) throw SAVE_MUST_WAIT;
      saver.schedule('save');
      reply.status('Background saving scheduled');
      return;
    }
    const failure = saver.saveInBackground('save');
    if (failure) throw saveFailed(failure);
    reply.status('Background saving started');
  },

  bgrewriteaof(call: NodeCall): void {
    const saver = saverOf(call);
    if (saver.saving?.purpose === 'rewrite') throw REWRITE_IS_RUNNING;
    if (saver.saving || isNested(call)) {
      saver.schedule('rewrite');
      call.reply.status('Background append only file rewriting scheduled');
      return;
    }
    if (saver.saveInBackground('rewrite')) throw REWRITE_FAILED;
    call.reply.status('Background append only file rewriting started');
  },

  lastsave: ({ reply, node }: NodeCall): void => reply.integer(Math.floor(node.storage.saver.savedAt / 1000)),
};

const secondsOrNone = (ms: number | undefined): number => (ms === undefined ? -1 : Math.floor(ms / 1000));
const statusOf = (isOk: boolean): string => (isOk ? 'ok' : 'err');

/** Redis's fields in Redis's order. Nothing forks, so no page is ever copied on write. */
export function persistenceFields({ storage, settings, log }: NodeFacts): InfoFields {
  const { saver } = storage;
  const { saving, base } = saver;
  const { save, rewrite } = saver.records;
  const { savedKeyCount = 0, keyCount = 0 } = saving?.snapshot ?? {};
  const runningSeconds = (purpose: Purpose): number =>
    secondsOrNone(saving?.purpose === purpose ? performance.now() - saving.startedAt : undefined);
  return {
    loading: Number(storage.isCopying),
    async_loading: 0,
    current_cow_peak: 0,
    current_cow_size: 0,
    current_cow_size_age: 0,
    current_fork_perc: ((100 * savedKeyCount) / Math.max(1, keyCount)).toFixed(2),
    current_save_keys_processed: savedKeyCount,
    current_save_keys_total: keyCount,
    rdb_changes_since_last_save: saver.unsavedChangeCount,
    rdb_bgsave_in_progress: Number(saving?.purpose === 'save'),
    rdb_last_save_time: Math.floor(saver.savedAt / 1000),
    rdb_last_bgsave_status: statusOf(save.failureCount === 0),
    rdb_last_bgsave_time_sec: secondsOrNone(save.durationMs),
    rdb_current_bgsave_time_sec: runningSeconds('save'),
    rdb_saves: save.startCount,
    rdb_last_cow_size: 0,
    rdb_last_load_keys_expired: 0,
    rdb_last_load_keys_loaded: storage.loadedKeyCount,
    aof_enabled: Number(settings.appendonly),
    aof_rewrite_in_progress: Number(saving?.purpose === 'rewrite'),
    aof_rewrite_scheduled: Number(rewrite.isScheduled),
    aof_last_rewrite_time_sec: secondsOrNone(rewrite.durationMs),
    aof_current_rewrite_time_sec: runningSeconds('rewrite'),
    aof_last_bgrewrite_status: statusOf(rewrite.failureCount === 0),
    aof_rewrites: rewrite.startCount,
    aof_rewrites_consecutive_failures: rewrite.failureCount,
    aof_last_write_status: statusOf(storage.logError === undefined),
    aof_last_cow_size: 0,
    module_fork_in_progress: 0,
    module_fork_last_cow_size: 0,
    ...(settings.appendonly && {
      aof_current_size: base.sizeBytes + Math.max(0, log.sealedOffset - base.offset),
      aof_base_size: base.sizeBytes,
      aof_pending_rewrite: Number(rewrite.isScheduled),
      aof_buffer_length: storage.unwrittenBytes,
      aof_pending_bio_fsync: Number(storage.isSyncing),
      aof_delayed_fsync: 0,
    }),
  };
}
