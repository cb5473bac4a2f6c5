// Every fuzz target, by its name on the command line.
import { effects, fileHeaders, raftRecords } from './bad-content.ts';
import { logFile, snapshotFile } from './data-files.ts';
import { moveEffects, moveLink } from './move-link.ts';
import { messagesToNode } from './node-messages.ts';
import { raftLog } from './raft-log.ts';
import { messagesToMaster, messagesToReplica, streamToMaster, streamToReplica } from './replication.ts';
import { messagesToSentinel } from './sentinel-messages.ts';
import { steps } from './steps.ts';
import { linkFrames, linkHandshake, meshPackets, resp } from './streams.ts';
import type { Target } from './target.ts';

export const TARGETS: Record<string, Target> = {
  resp,
  'link-handshake': linkHandshake,
  'link-frames': linkFrames,
  'stream-to-replica': streamToReplica,
  'stream-to-master': streamToMaster,
  'messages-to-replica': messagesToReplica,
  'messages-to-master': messagesToMaster,
  'messages-to-sentinel': messagesToSentinel,
  'messages-to-node': messagesToNode,
  'move-link': moveLink,
  'move-effects': moveEffects,
  'mesh-packets': meshPackets,
  log: logFile,
  snapshot: snapshotFile,
  effects,
  steps,
  'file-headers': fileHeaders,
  'raft-log': raftLog,
  'raft-records': raftRecords,
};
