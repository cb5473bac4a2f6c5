// Every fuzz target, by its name on the command line.
import { logFile, snapshotFile } from './data-files.ts';
import { raftLog } from './raft-log.ts';
import { messagesToMaster, streamToMaster, streamToReplica } from './replication.ts';
import { messagesToSentinel } from './sentinel-messages.ts';
import { linkFrames, linkHandshake, meshPackets, resp } from './streams.ts';
import type { Target } from './target.ts';

export const TARGETS: Record<string, Target> = {
  resp,
  'link-handshake': linkHandshake,
  'link-frames': linkFrames,
  'stream-to-replica': streamToReplica,
  'stream-to-master': streamToMaster,
  'messages-to-master': messagesToMaster,
  'messages-to-sentinel': messagesToSentinel,
  'mesh-packets': meshPackets,
  log: logFile,
  snapshot: snapshotFile,
  'raft-log': raftLog,
};
