// The source code of the function libraries, which is data: it is logged, saved and replicated with the keys.
import { NO_BYTES, Slice, type Span, sliceOfText } from '../../protocol/bytes.ts';
import type { Journal } from './journal.ts';

export class Libraries {
  readonly #sources = new Map<string, Slice>();
  /** Moves with each change, so that compiled code can tell that it is stale. */
  version = 0;

  get sources(): ReadonlyMap<string, Slice> {
    return this.#sources;
  }

  /** Empty source removes the library. Replay gives no journal. */
  put(name: string, source: Span, journal?: Journal): void {
    if (source.start === source.end) this.#sources.delete(name);
    else this.#sources.set(name, Slice.copyOf(source));
    this.version++;
    if (!journal) return;
    journal.changeCount++;
    if (!journal.enabled) return;
    journal.effects.putLibrary(sliceOfText(name), source);
    journal.stampAll();
  }

  removeAll(journal: Journal): void {
    for (const name of this.#sources.keys()) this.put(name, NO_BYTES, journal);
  }

  /** Logs nothing. */
  clear(): void {
    this.#sources.clear();
    this.version++;
  }
}
