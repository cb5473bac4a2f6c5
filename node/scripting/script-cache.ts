// The scripts that clients have sent, by their SHA-1. Those that only EVAL brought make way for newer ones.
import { bufferOf, Slice, type Span, sameBytes, sliceOfText, textOf } from '../../protocol/bytes.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { hashOf } from '../engine/key.ts';
import { parseScript } from './flags.ts';
import type { Interpreter } from './interpreter.ts';
import { sha1Of } from './libraries/redis.ts';

const MAX_EVICTABLE = 500;
export const SHA_BYTES = 40;
/** What a script costs beside its text. */
const ENTRY_BYTES = 1024;
const SHORTCUT_COUNT = 2048;

export interface Script {
  readonly name: string;
  readonly sha: Slice;
  readonly source: Slice;
  readonly code: Slice;
  readonly flags: number;
  /** The realm that it was last compiled in, and its reference there. */
  realmId: number;
  reference: number;
  usedAt: number;
}

const shortcutOf = ({ block, start, end }: Span): number => hashOf(block, start, end) & (SHORTCUT_COUNT - 1);

export class ScriptCache {
  usedBytes = 0;
  evictedCount = 0;
  readonly #interpreter: Interpreter;
  readonly #scripts = new Map<string, Script>();
  readonly #evictable = new Set<Script>();
  /** By a hash of the SHA or of the source, so that a script in use is found with no string and no SHA-1. */
  readonly #shortcuts = new Array<Script | undefined>(SHORTCUT_COUNT).fill(undefined);
  #useCount = 0;

  constructor(interpreter: Interpreter) {
    this.#interpreter = interpreter;
  }

  get size(): number {
    return this.#scripts.size;
  }

  find(sha: Slice): Script | undefined {
    if (sha.length !== SHA_BYTES) return undefined;
    const known = this.#shortcuts[shortcutOf(sha)];
    if (known !== undefined && sameBytes(known.sha, sha)) return known;
    const script = this.#scripts.get(textOf(sha).toLowerCase());
    if (script) this.#shortcuts[shortcutOf(script.sha)] = script;
    return script;
  }

  /** Throws if it does not compile. */
  admit(source: Slice, isKept: boolean): Script {
    const shortcut = shortcutOf(source);
    let script = this.#shortcuts[shortcut];
    if (script === undefined || !sameBytes(script.source, source)) {
      const name = sha1Of(source);
      script = this.#scripts.get(name) ?? this.#add(name, source);
      this.#shortcuts[shortcut] = script;
    }
    if (isKept) this.#evictable.delete(script);
    else if (this.#evictable.size > MAX_EVICTABLE) this.#evict();
    return script;
  }

  /** Its reference in the present realm. */
  use(script: Script): number {
    const realm = this.#interpreter.scripts;
    if (script.realmId !== realm.id) {
      script.reference = realm.compile(script.code, '@user_script', 'Error compiling script (new function)');
      script.realmId = realm.id;
    }
    script.usedAt = ++this.#useCount;
    return script.reference;
  }

  flush(): void {
    this.#scripts.clear();
    this.#evictable.clear();
    this.#shortcuts.fill(undefined);
    this.usedBytes = 0;
    this.#interpreter.closeScripts();
  }

  #add(name: string, given: Slice): Script {
    const { limitBytes } = this.#interpreter;
    const addedBytes = given.length + ENTRY_BYTES;
    const full = refusals.because('the scripts would be larger than lua-max-memory; SCRIPT FLUSH drops them');
    if (addedBytes > limitBytes) throw full;
    const source = Slice.of(Buffer.allocUnsafeSlow(given.length));
    source.block.bytes.set(bufferOf(given));
    const script = {
      name,
      sha: sliceOfText(name),
      source,
      ...parseScript(source),
      realmId: 0,
      reference: 0,
      usedAt: 0,
    };
    this.use(script);
    while (this.#evictable.size > 0 && this.usedBytes + addedBytes > limitBytes) this.#evict();
    if (this.usedBytes + addedBytes > limitBytes) {
      this.#interpreter.scripts.release(script.reference);
      throw full;
    }
    this.#scripts.set(name, script);
    this.#evictable.add(script);
    this.usedBytes += addedBytes;
    return script;
  }

  #evict(): void {
    const [first] = this.#evictable;
    let oldest = first;
    for (const script of this.#evictable) if (script.usedAt < oldest.usedAt) oldest = script;
    this.#evictable.delete(oldest);
    this.#scripts.delete(oldest.name);
    for (const bytes of [oldest.sha, oldest.source]) this.#shortcuts[shortcutOf(bytes)] = undefined;
    const realm = this.#interpreter.scripts;
    if (oldest.realmId === realm.id) realm.release(oldest.reference);
    this.usedBytes -= oldest.source.length + ENTRY_BYTES;
    this.evictedCount++;
  }
}
