// The word and the tone of every state, so that all views name it alike.
import type { GroupView, NodeView, SentinelView, ShardView } from '../protocol/rest.ts';

export type Tone = 'good' | 'warning' | 'bad' | 'working' | 'neutral';

export interface Status {
  readonly label: string;
  readonly tone: Tone;
}

export const GROUP_STATUS: Record<GroupView['status'], Status> = {
  healthy: { label: 'Healthy', tone: 'good' },
  forming: { label: 'Forming', tone: 'working' },
  rebalancing: { label: 'Rebalancing', tone: 'working' },
  degraded: { label: 'Degraded', tone: 'warning' },
  down: { label: 'Down', tone: 'bad' },
};

export const NODE_HEALTH: Record<NodeView['health'], Status> = {
  up: { label: 'Up', tone: 'good' },
  busy: { label: 'Busy', tone: 'warning' },
  silent: { label: 'Silent', tone: 'bad' },
  dead: { label: 'Dead', tone: 'bad' },
};

export const SENTINEL_ROLE: Record<SentinelView['role'], Status> = {
  leader: { label: 'Leader', tone: 'good' },
  follower: { label: 'Follower', tone: 'good' },
  learner: { label: 'Joining', tone: 'working' },
  unreachable: { label: 'Unreachable', tone: 'bad' },
};

export const SHARD_FATE: Record<Exclude<ShardView['fate'], 'kept'>, Status> = {
  retiring: { label: 'Retiring', tone: 'working' },
  abandoned: { label: 'Abandoned', tone: 'bad' },
};

export const PAUSED: Status = { label: 'Automation paused', tone: 'warning' };
export const IN_SYNC: Status = { label: 'In sync', tone: 'good' };
export const OUT_OF_SYNC: Status = { label: 'Out of sync', tone: 'warning' };
export const NO_MASTER: Status = { label: 'No master', tone: 'bad' };
