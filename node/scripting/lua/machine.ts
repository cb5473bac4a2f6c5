// Lua 5.1 as a WebAssembly instance. It is given no system call, so it can reach nothing but its own memory.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Block } from '../../../protocol/bytes.ts';

type Native = (...values: number[]) => number;

/** Pointers, indexes and Lua's numbers are all numbers here. */
type Exports = Readonly<Record<`lua${string}`, Native>> &
  Readonly<Record<'malloc' | 'free' | 'setThrew' | 'stackSave' | 'stackRestore', Native>> &
  Readonly<Record<'emscripten_stack_init' | 'emscripten_stack_get_base' | '__wasm_call_ctors', Native>> & {
    readonly memory: { readonly buffer: ArrayBuffer; grow(pages: number): void };
    readonly __indirect_function_table: { get(pointer: number): Native; grow(count: 1, value: unknown): number };
  };

declare const WebAssembly: {
  Module: { new (bytes: Uint8Array): object; imports(module: object): { module: string; name: string }[] };
  Instance: new (module: object, imports: object) => { exports: Record<string, unknown> };
  RuntimeError: ErrorConstructor;
};

const PAGE_BYTES = 64 * 1024;
const LONG_JUMP = Symbol('longjmp');

/** Thrown straight through Lua, so that no `pcall` can catch it. The machine is of no use afterwards. */
export class Abort {
  readonly reason: string;

  constructor(reason: string) {
    this.reason = reason;
  }
}

export const OUT_OF_MEMORY = new Abort('not enough memory for the script (lua-max-memory)');

/** Why the machine stopped; undefined if what was thrown is not its doing. */
export function reasonFor(thrown: unknown): string | undefined {
  if (thrown instanceof Abort) return thrown.reason;
  if (thrown instanceof WebAssembly.RuntimeError) return `the Lua interpreter failed: ${thrown.message}`;
  const isOverflow = thrown instanceof RangeError && thrown.message.includes('call stack');
  return isOverflow ? 'stack overflow: a pattern or a value in the script is nested too deeply' : undefined;
}

/** A module that exports its one import, which is how a JavaScript function gets a C function's type. */
function adapterFor(type: readonly number[]): object {
  const section = (id: number, body: readonly number[]): number[] => [id, body.length + 1, 1, ...body];
  const name = [1, 'f'.charCodeAt(0)];
  const sections = [section(1, [0x60, ...type]), section(2, [...name, ...name, 0, 0]), section(7, [...name, 0, 0])];
  return new WebAssembly.Module(Uint8Array.from([...Buffer.from('\0asm\x01\0\0\0'), ...sections.flat()]));
}

type Modules = Record<'lua' | 'function' | 'hook', object>;

function compile(): Modules {
  const path = createRequire(import.meta.url).resolve('wasmoon-lua5.1/dist/liblua5.1.wasm');
  const int32 = 0x7f;
  return {
    lua: new WebAssembly.Module(readFileSync(path)),
    function: adapterFor([1, int32, 1, int32]),
    hook: adapterFor([2, int32, int32, 0]),
  };
}

let modules: Modules | undefined;

export class Machine {
  readonly api: Exports;
  readonly limitBytes: number;
  /** All its memory. Whatever allocates may replace this, while addresses stay valid. */
  block: Block;
  /** The Lua thread whose stack is being worked on. */
  thread = 0;
  /** Its memory never shrinks again. */
  hasGrown = false;
  readonly #modules: Modules;
  readonly #natives: Native[] = [];

  constructor(limitBytes: number) {
    modules ??= compile();
    this.#modules = modules;
    this.limitBytes = limitBytes;
    this.api = this.#instantiate();
    this.block = new Block(Buffer.from(this.api.memory.buffer));
    this.api.emscripten_stack_init();
    this.api.__wasm_call_ctors();
    // It starts with more memory than the lowest limits allow. The excess is never touched.
    const excessBytes = this.block.bytes.length - this.#endOfHeap;
    if (excessBytes > 0) this.api.malloc(excessBytes);
  }

  /** The C function at this pointer. */
  native(pointer: number): Native {
    this.#natives[pointer] ??= this.api.__indirect_function_table.get(pointer);
    return this.#natives[pointer];
  }

  /** Makes a C function pointer, which lasts as long as the machine. */
  expose(kind: 'function' | 'hook', body: (thread: number) => unknown): number {
    const { exports } = new WebAssembly.Instance(this.#modules[kind], { f: { f: body } });
    return this.api.__indirect_function_table.grow(1, exports.f);
  }

  get #endOfHeap(): number {
    return this.api.emscripten_stack_get_base() + this.limitBytes;
  }

  #instantiate(): Exports {
    try {
      return new WebAssembly.Instance(this.#modules.lua, this.#imports()).exports as Exports;
    } catch (error) {
      // V8 reserves gigabytes of address space for it, which `ulimit -v` can forbid.
      throw new Abort(`Lua cannot start: ${(error as Error).message}`);
    }
  }

  #imports(): object {
    const provided: Record<string, (...values: number[]) => unknown> = {
      invoke_vii: (pointer, first, second) => this.#callProtected(pointer, first, second),
      _emscripten_throw_longjmp: () => {
        throw LONG_JUMP;
      },
      emscripten_memcpy_js: (to, from, count) => void this.block.bytes.copyWithin(to, from, from + count),
      emscripten_resize_heap: (bytes) => this.#grow(bytes >>> 0),
      environ_sizes_get: (countAt, sizeAt) => {
        for (const at of [countAt, sizeAt]) this.block.view.setInt32(at, 0);
        return 0;
      },
      environ_get: () => 0,
    };
    const imports: Record<string, Record<string, unknown>> = {};
    for (const { module, name } of WebAssembly.Module.imports(this.#modules.lua)) {
      const refuse = (): never => {
        throw new Abort(`scripts cannot use ${name}`);
      };
      imports[module] = { ...imports[module], [name]: provided[name] ?? refuse };
    }
    return imports;
  }

  /** Emscripten's half of `setjmp`, by which Lua catches its errors. */
  #callProtected(pointer: number, first: number, second: number): void {
    const { api, thread } = this;
    const stack = api.stackSave();
    try {
      this.native(pointer)(first, second);
    } catch (thrown) {
      if (thrown !== LONG_JUMP) throw thrown;
      api.stackRestore(stack);
      api.setThrew(1, 0);
    }
    this.thread = thread;
  }

  #grow(neededBytes: number): boolean {
    if (neededBytes > this.#endOfHeap) return false;
    const { memory } = this.api;
    const wantedBytes = Math.min(neededBytes * 1.25, this.#endOfHeap);
    try {
      memory.grow(Math.ceil((wantedBytes - this.block.bytes.length) / PAGE_BYTES));
    } catch {
      // The system has no more to give, which Lua reports as it does the limit.
      return false;
    }
    this.block = new Block(Buffer.from(memory.buffer));
    this.hasGrown = true;
    return true;
  }
}
