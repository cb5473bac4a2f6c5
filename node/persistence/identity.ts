// Who this node is, which deployment it belongs to, and whether its log can have lost anything.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Member } from '../../protocol/topology.ts';
import { DamageError, readVersioned, writeVersioned } from '../../runtime/durable-file.ts';
import { newIdentifier } from '../../runtime/identifier.ts';
import { isOriginal, makeWitness, removeWitnesses, type Witness } from './witness.ts';

export const IDENTITY_FILE = 'node.json';
const FORMAT = 1;
const KEPT_INCARNATIONS = 100;
const BOOT_ID_PATH = '/proc/sys/kernel/random/boot_id';

export interface Run {
  /** Null where the system does not name its boots. */
  readonly bootId: string | null;
  readonly logging: 'off' | 'always' | 'everysec' | 'no';
  readonly stoppedCleanly: boolean;
}

interface Stored {
  readonly id: string;
  readonly deployment: string | null;
  readonly slotted: boolean;
  /** Stays raised until the node is in sync again, since a later clean stop does not bring lost writes back. */
  readonly doubt: boolean;
  readonly run: Run;
  /** Of the latest runs. A directory that was rolled back lacks those that came after. */
  readonly incarnations: readonly string[];
  /** Null until a run has been recorded. */
  readonly witness: Witness | null;
}

function readStored(path: string): Stored | undefined {
  const stored = readVersioned<Stored>(path, FORMAT);
  if (stored === undefined) return undefined;
  const { id, deployment, slotted, doubt, run, incarnations } = stored;
  const hasNames =
    typeof id === 'string' && Array.isArray(incarnations) && (deployment === null || typeof deployment === 'string');
  if (hasNames && [slotted, doubt, run?.stoppedCleanly].every((flag) => typeof flag === 'boolean')) return stored;
  throw new DamageError(`${path} is damaged: a field is missing or wrong`);
}

/** What a process wrote outlives the process, in the kernel's cache, unless the machine went down too. */
export function mayHaveLostPower(last: Run, bootId: string | null): boolean {
  return !last.stoppedCleanly && (bootId === null || last.bootId !== bootId);
}

export function keptEveryWrite(last: Run, bootId: string | null): boolean {
  return last.logging === 'always' || (last.logging !== 'off' && !mayHaveLostPower(last, bootId));
}

export class Identity {
  readonly member: Member;
  /** The directory is not the one that the last run left, so later runs may have acknowledged more than it holds. */
  readonly isCopy: boolean;
  /** Why the file is behind. Until `retry` succeeds it tells of an earlier run, so nothing may be added to the data. */
  error: string | undefined;
  readonly #dir: string;
  readonly #path: string;
  #run: Run;
  #stored: Stored;
  #needsWitness = false;

  /** Only reads; `begin` records this run. */
  constructor(dir: string, logging: Run['logging']) {
    const bootId = existsSync(BOOT_ID_PATH) ? readFileSync(BOOT_ID_PATH, 'utf8').trim() : null;
    this.#dir = dir;
    this.#path = join(dir, IDENTITY_FILE);
    this.#run = { bootId, logging, stoppedCleanly: false };
    this.#stored = readStored(this.#path) ?? {
      id: newIdentifier(),
      deployment: null,
      slotted: false,
      doubt: false,
      run: this.#run,
      incarnations: [],
      witness: null,
    };
    this.isCopy = this.#stored.run !== this.#run && !isOriginal(dir, this.#stored.witness);
    this.member = { id: this.#stored.id, incarnation: newIdentifier() };
  }

  get deployment(): string | null {
    return this.#stored.deployment;
  }

  get slotted(): boolean {
    return this.#stored.slotted;
  }

  get isInDoubt(): boolean {
    return this.#stored.doubt;
  }

  hasRunAs({ incarnation }: Member): boolean {
    return this.#stored.incarnations.includes(incarnation);
  }

  /** How the last run ended, which decides whether a bad end of the log is expected or is damage. */
  get lastStop(): 'clean' | 'crash' | 'power' {
    if (this.#stored.run === this.#run) return 'crash';
    if (this.#stored.run.stoppedCleanly) return 'clean';
    return mayHaveLostPower(this.#stored.run, this.#run.bootId) ? 'power' : 'crash';
  }

  /** Call once the log is recovered, and before anything is added to it. */
  begin(): void {
    const doubt = this.isInDoubt || this.isCopy || !keptEveryWrite(this.#stored.run, this.#run.bootId);
    const incarnations = [...this.#stored.incarnations.slice(1 - KEPT_INCARNATIONS), this.member.incarnation];
    this.#store({ run: this.#run, doubt, incarnations });
  }

  join(deployment: string, slotted: boolean): void {
    if (deployment !== this.deployment || slotted !== this.slotted) this.#store({ deployment, slotted });
  }

  setDoubt(doubt: boolean): void {
    if (doubt === this.isInDoubt) return;
    this.#store({ doubt });
    // Needs no room, and raises the same doubt at the next start.
    if (doubt && this.error !== undefined) {
      removeWitnesses(this.#dir);
      this.#needsWitness = true;
    }
  }

  /** The record keeps the weakest policy of the run, since a stricter one does nothing for earlier writes. */
  stopSyncingAlways(logging: 'everysec' | 'no'): void {
    if (this.#run.logging !== 'always') return;
    this.#run = { ...this.#run, logging };
    this.#store({ run: this.#run });
  }

  noteCleanStop(): void {
    this.#store({ run: { ...this.#run, stoppedCleanly: true } });
  }

  retry(): void {
    this.#store({});
  }

  #store(change: Partial<Stored>): void {
    this.#stored = { ...this.#stored, ...change };
    this.#needsWitness ||= change.run !== undefined;
    try {
      if (this.#needsWitness) this.#stored = { ...this.#stored, witness: makeWitness(this.#dir) };
      this.#needsWitness = false;
      writeVersioned(this.#path, FORMAT, this.#stored);
      removeWitnesses(this.#dir, this.#stored.witness?.name);
      this.error = undefined;
    } catch (error) {
      this.error = (error as Error).message;
    }
  }
}
