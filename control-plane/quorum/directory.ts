// A sentinel's two files, its identity and its Raft log, and the checks that they belong together.
// An id that outlived its log could vote twice in one term, so neither file is accepted without the other.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readVersioned, writeVersioned } from '../../runtime/durable-file.ts';
import { newIdentifier } from '../../runtime/identifier.ts';
import { StartupError } from '../../runtime/startup-error.ts';
import type { Write } from '../raft/records.ts';
import { createStore, readStore, type StoreContent, type StoreHeader } from '../raft/store.ts';

const IDENTITY_FORMAT = 1;
export const REMOVED = 'this sentinel was removed from its quorum; to add it again, start it with an empty directory';

interface Identity {
  readonly id: string;
  /** Of the libp2p key, in hex. */
  readonly keySeed: string;
  /** Set once the log exists, and before it is first used. */
  readonly hasLog?: boolean;
  readonly isRemoved?: boolean;
}

export class QuorumDirectory {
  readonly logPath: string;
  readonly #identityPath: string;
  readonly #identity: Identity;

  constructor(dir: string) {
    this.logPath = join(dir, 'raft.log');
    this.#identityPath = join(dir, 'sentinel.json');
    this.#identity = readVersioned<Identity>(this.#identityPath, IDENTITY_FORMAT) ?? this.#createIdentity();
    const { id, keySeed, hasLog, isRemoved } = this.#identity;
    if (isRemoved) throw new StartupError(REMOVED);
    if (!/^[0-9a-f]{40}$/.test(id) || !/^[0-9a-f]{64}$/.test(keySeed)) {
      throw new StartupError(`${this.#identityPath} holds no valid identity; restore it from a copy`);
    }
    if (hasLog && !existsSync(this.logPath)) {
      throw new StartupError(
        `${this.logPath} is missing, and this sentinel cannot keep its id without it; put it back`,
      );
    }
  }

  get id(): string {
    return this.#identity.id;
  }

  get keySeed(): Uint8Array {
    return Buffer.from(this.#identity.keySeed, 'hex');
  }

  /** Undefined until the sentinel has founded or joined a quorum. */
  readLog(): StoreContent | undefined {
    return existsSync(this.logPath) ? this.#read() : undefined;
  }

  createLog(header: Omit<StoreHeader, 'owner'>, first: Write): StoreContent {
    createStore(this.logPath, { owner: this.id, ...header }, first);
    return this.#read();
  }

  /** Best effort: without the note, the members tell it again at its next start. */
  noteRemoval(): void {
    try {
      writeVersioned(this.#identityPath, IDENTITY_FORMAT, { ...this.#identity, isRemoved: true });
    } catch {}
  }

  #read(): StoreContent {
    const content = readStore(this.logPath);
    const { owner } = content.header;
    if (owner !== this.id) {
      throw new StartupError(`${this.logPath} belongs to sentinel ${owner}, not to ${this.id}; put back its own log`);
    }
    if (!this.#identity.hasLog) {
      writeVersioned(this.#identityPath, IDENTITY_FORMAT, { ...this.#identity, hasLog: true });
    }
    return content;
  }

  #createIdentity(): Identity {
    if (existsSync(this.logPath)) {
      throw new StartupError(`${this.#identityPath} is missing beside ${this.logPath}; restore it from a copy`);
    }
    const identity = { id: newIdentifier(), keySeed: randomBytes(32).toString('hex') };
    writeVersioned(this.#identityPath, IDENTITY_FORMAT, identity);
    return identity;
  }
}
