// The function libraries as compiled code. Their sources are data, which the log may change at any time, so the code is
// brought up to date whenever it is needed.
import { type Slice, textOf } from '../../protocol/bytes.ts';
import { spells } from '../../protocol/resp/arguments.ts';
import { Refusal, refusals } from '../../protocol/resp/errors.ts';
import { hashOf } from '../engine/key.ts';
import type { Keyspace } from '../engine/keyspace.ts';
import { parseLibrary } from './flags.ts';
import type { Interpreter } from './interpreter.ts';
import { type Fields, raiseError } from './libraries/redis.ts';
import { type Declaration, MAX_TEXT_BYTES, Registration } from './libraries/registration.ts';
import type { Lua } from './lua/lua.ts';
import type { Watchdog } from './watchdog.ts';

const LOAD_TIMEOUT_MS = 500;
const SHORTCUT_COUNT = 256;
/** They are saved and logged in one piece. */
const MAX_SOURCE_BYTES = 64 << 20;

export interface Library {
  readonly source: Slice;
  /** By lower-case name. */
  readonly functions: ReadonlyMap<string, Declaration>;
}

/** What becomes of the libraries that are there already. */
export type Policy = 'append' | 'replace' | 'flush';

export class Functions {
  readonly #keyspace: Keyspace;
  readonly #interpreter: Interpreter;
  readonly #watchdog: Watchdog;
  readonly #loadingFields: Fields;
  readonly #libraries = new Map<string, Library>();
  readonly #functions = new Map<string, Declaration>();
  /** By a hash of the name, so that a function in use is found with no string. */
  readonly #shortcuts = new Array<Declaration | undefined>(SHORTCUT_COUNT).fill(undefined);
  #registration: Registration | undefined;
  #realmId = 0;
  #version = -1;

  constructor(keyspace: Keyspace, interpreter: Interpreter, watchdog: Watchdog) {
    this.#keyspace = keyspace;
    this.#interpreter = interpreter;
    this.#watchdog = watchdog;
    this.#loadingFields = { ...interpreter.basicFields, register_function: (lua) => this.#register(lua) };
  }

  /** As last compiled, which takes no Lua to tell. */
  get knownCount(): number {
    return this.#keyspace.libraries.sources.size === 0 ? 0 : this.#functions.size;
  }

  get libraries(): ReadonlyMap<string, Library> {
    this.#catchUp();
    return this.#libraries;
  }

  find(name: Slice): Declaration | undefined {
    this.#catchUp();
    const shortcut = hashOf(name.block, name.start, name.end) & (SHORTCUT_COUNT - 1);
    const known = this.#shortcuts[shortcut];
    if (known?.name.length === name.length && spells(name.block.bytes, name.start, known.key)) return known;
    this.#shortcuts[shortcut] =
      name.length > MAX_TEXT_BYTES ? undefined : this.#functions.get(textOf(name).toLowerCase());
    return this.#shortcuts[shortcut];
  }

  /** Stores all of these libraries, or none. Returns their names. */
  add(sources: readonly Slice[], policy: Policy, nameTaken: (name: string) => string): string[] {
    this.#noteRealm();
    const kept = new Map(policy === 'flush' ? [] : this.libraries);
    const added = new Map<string, Library>();
    try {
      for (const source of sources) {
        const { name } = parseLibrary(source);
        if (added.has(name) || (policy === 'append' && kept.has(name))) throw refusals.because(nameTaken(name));
        kept.delete(name);
        added.set(name, this.#compile(source, LOAD_TIMEOUT_MS));
      }
      this.#checkTogether([...kept.values(), ...added.values()]);
    } catch (thrown) {
      this.#discard([...added.values()], thrown);
    }
    const { libraries, journal } = this.#keyspace;
    if (policy === 'flush') libraries.removeAll(journal);
    for (const [name, { source, functions }] of added) {
      libraries.put(name, source, journal);
      this.#forget(name);
      this.#libraries.set(name, { source: libraries.sources.get(name) as Slice, functions });
    }
    this.#catchUp();
    return [...added.keys()];
  }

  #checkTogether(libraries: readonly Library[]): void {
    const names = new Set<string>();
    for (const [key, { name }] of libraries.flatMap(({ functions }) => [...functions])) {
      if (names.has(key)) throw refusals.because(`Function ${name} already exists`);
      names.add(key);
    }
    if (libraries.reduce((sum, { source }) => sum + source.length, 0) > MAX_SOURCE_BYTES)
      throw refusals.because('the libraries would be larger than 64 MB in all');
  }

  #register(lua: Lua): number {
    if (!this.#registration) raiseError(lua, 'server.register_function can only be called on FUNCTION LOAD command');
    this.#registration.register(lua);
    return 0;
  }

  #compile(source: Slice, timeoutMs: number): Library {
    const realm = this.#interpreter.functions;
    const { name, code } = parseLibrary(source);
    const reference = realm.compile(code, '@user_function', 'Error compiling function');
    const registration = new Registration();
    const library = { source, functions: registration.declared };
    this.#registration = registration;
    this.#watchdog.start('library', name, timeoutMs);
    try {
      realm.runLibrary(reference, this.#loadingFields);
    } catch (thrown) {
      this.#discard([library], thrown);
    } finally {
      this.#watchdog.stop();
      this.#registration = undefined;
    }
    if (library.functions.size === 0) throw refusals.because('No functions registered');
    return library;
  }

  #release({ functions }: Library): void {
    for (const { reference } of functions.values()) this.#interpreter.functions.release(reference);
  }

  /** Anything but a refusal is the end of the machine, which must not be touched again. */
  #discard(libraries: readonly Library[], thrown: unknown): never {
    if (thrown instanceof Refusal) for (const library of libraries) this.#release(library);
    throw thrown;
  }

  #forget(name: string): void {
    const library = this.#libraries.get(name);
    if (library) this.#release(library);
    this.#libraries.delete(name);
  }

  #noteRealm(): void {
    const { id } = this.#interpreter.functions;
    if (id === this.#realmId) return;
    this.#realmId = id;
    this.#version = -1;
    this.#libraries.clear();
  }

  #catchUp(): void {
    const { sources, version } = this.#keyspace.libraries;
    this.#noteRealm();
    if (version === this.#version) return;
    for (const [name, { source }] of this.#libraries) if (source !== sources.get(name)) this.#forget(name);
    // These have loaded in time once, and a slow moment must not make them fail now.
    for (const [name, source] of sources)
      if (!this.#libraries.has(name)) this.#libraries.set(name, this.#compile(source, 0));
    this.#functions.clear();
    this.#shortcuts.fill(undefined);
    for (const { functions } of this.#libraries.values())
      for (const [key, one] of functions) this.#functions.set(key, one);
    this.#version = version;
  }
}
