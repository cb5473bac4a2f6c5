// What the two ends of a move need from their node.
import type { Log } from '../log/log.ts';

export interface MoveHost {
  readonly log: Log;
  /** A move's stage has changed. Commands obey it from the moment that this returns. Not for the middle of a command. */
  changed(): void;
  /** Whether a rebuild of the quorum would learn from this node's disk which slots it has, and where they are going. */
  knowsSlotsDurably(): boolean;
  /** Frames have been added to the log. */
  logged(): void;
}
