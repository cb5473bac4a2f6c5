// A keyspace that is filled only from frames, as a replica's or a restarted node's is.
import { expect } from 'vitest';
import { Keyspace } from '../../node/engine/keyspace.ts';
import { type ReplayTarget, replayFrame } from '../../node/engine/replay.ts';
import type { SnapshotSink } from '../../node/engine/snapshot.ts';
import { bufferOf, type Slice } from '../../protocol/bytes.ts';
import { frameSize, isIntact } from '../../protocol/frame.ts';

export class Follower implements SnapshotSink {
  readonly keyspace: Keyspace;
  readonly events: string[] = [];
  congested = false;
  frameCount = 0;
  readonly #logTarget: ReplayTarget;
  readonly #snapshotTarget: ReplayTarget;

  constructor(slotted = false) {
    const keyspace = new Keyspace(slotted);
    this.keyspace = keyspace;
    this.#logTarget = {
      keyspace,
      stores: keyspace.stores,
      beginEpoch: (epoch, writer) => this.events.push(`epoch ${epoch} of ${writer}`),
      endSnapshot: () => this.events.push('end of snapshot'),
    };
    this.#snapshotTarget = { ...this.#logTarget, stores: [...keyspace.stores] };
  }

  /** Takes whatever the master has logged since the last call. */
  follow(master: Keyspace): void {
    master.journal.effects.takeFrame((frame) => this.#apply(frame, this.#logTarget));
  }

  write(frame: Slice): void {
    this.#apply(frame, this.#snapshotTarget);
  }

  isCongested(): boolean {
    return this.congested;
  }

  finished(): void {
    this.events.push('finished');
  }

  #apply(frame: Slice, target: ReplayTarget): void {
    const bytes = bufferOf(frame);
    if (frameSize(bytes, 0) !== bytes.length || !isIntact(bytes)) expect.fail('a frame is not sealed');
    this.frameCount++;
    replayFrame(frame, target);
  }
}
