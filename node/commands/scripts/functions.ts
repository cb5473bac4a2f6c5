// FCALL and FUNCTION.
import { NO_BYTES, type Slice, type Span, sliceOfText } from '../../../protocol/bytes.ts';
import type { FUNCTION_COMMANDS } from '../../../protocol/commands/families/scripting.ts';
import { matchesGlob } from '../../../protocol/glob.ts';
import { parseInt64 } from '../../../protocol/integer.ts';
import type { Arguments } from '../../../protocol/resp/arguments.ts';
import { type Refusal, refusals } from '../../../protocol/resp/errors.ts';
import type { Reply } from '../../../protocol/resp/reply.ts';
import { MalformedRdb } from '../../rdb/format.ts';
import { openPayload, sealPayload } from '../../rdb/payload.ts';
import { RdbWriter } from '../../rdb/writer.ts';
import { FLAG_NAMES, flagNamed } from '../../scripting/flags.ts';
import type { Library, Policy } from '../../scripting/functions.ts';
import type { NodeCall, NodeHandlers } from '../call.ts';
import { checkKeyCount, type Handler, hasFlushOptions, usingLua } from './calls.ts';

/** RDB's opcodes for a library, and for one from before Redis 7.0 was released. */
const [LIBRARY, EARLY_LIBRARY] = [245, 246];
const POLICIES: Policy[] = ['append', 'replace', 'flush'];

const tooManyArguments = (args: Arguments): Refusal =>
  refusals.because(`unknown subcommand or wrong number of arguments for '${args.text(1)}'. Try FUNCTION HELP.`);

function calling(isReadOnly: boolean): Handler {
  return usingLua((call) => {
    const { args } = call;
    const { scripts } = call.node.frontend;
    const declaration = scripts.functions.find(args.bytes(1));
    if (!declaration) throw refusals.because('Function not found');
    const keyCount = parseInt64(args.bytes(2));
    if (keyCount === undefined) throw refusals.because('Bad number of keys provided');
    scripts.callFunction(call, declaration, checkKeyCount(args, Number(keyCount)), isReadOnly);
  });
}

function describeLibrary(reply: Reply, name: string, { functions, source }: Library, showsCode: boolean): void {
  reply.map(showsCode ? 4 : 3);
  for (const word of ['library_name', name, 'engine', 'LUA', 'functions']) reply.text(word);
  reply.array(functions.size);
  for (const { name, description, flags } of functions.values()) {
    const flagNames = FLAG_NAMES.filter((flag) => flags & flagNamed(flag));
    reply.map(3);
    for (const word of ['name', name, 'description', description, 'flags']) reply.value(word);
    reply.set(flagNames.length);
    for (const flag of flagNames) reply.status(flag);
  }
  if (!showsCode) return;
  reply.text('library_code');
  reply.bulk(source);
}

function list({ args, reply, node }: NodeCall): void {
  let showsCode = false;
  let pattern: Span | undefined;
  for (let at = 2; at < args.count; at++) {
    if (!showsCode && args.is(at, 'withcode')) showsCode = true;
    else if (pattern || !args.is(at, 'libraryname')) throw refusals.because(`Unknown argument ${args.text(at)}`);
    else if (++at < args.count) pattern = sliceOfText(args.text(at).toLowerCase());
    else throw refusals.because('library name argument was not given');
  }
  const shown = [...node.frontend.scripts.functions.libraries].filter(
    ([name]) => !pattern || matchesGlob(pattern, sliceOfText(name.toLowerCase())),
  );
  reply.array(shown.length);
  for (const [name, library] of shown) describeLibrary(reply, name, library, showsCode);
}

function sourcesIn(bytes: Span): Slice[] {
  const payload = openPayload(bytes);
  if (!payload) throw refusals.because('DUMP payload version or checksum are wrong');
  const { reader } = payload;
  const sources: Slice[] = [];
  try {
    while (!reader.isAtEnd) {
      const opcode = reader.byte();
      if (opcode === EARLY_LIBRARY) throw refusals.because('Pre-GA function format not supported');
      if (opcode !== LIBRARY) throw refusals.because('given type is not a function');
      sources.push(reader.string());
    }
  } catch (thrown) {
    throw thrown instanceof MalformedRdb ? refusals.because('Failed loading library payload') : thrown;
  }
  return sources;
}

function stats({ reply, node: { frontend } }: NodeCall): void {
  const { run, functions } = frontend.scripts;
  const { kind, name, elapsedMs } = run.watchdog;
  if (frontend.busy && kind === 'script') throw frontend.busy;
  const libraryCount = functions.libraries.size;
  reply.map(2);
  reply.text('running_script');
  reply.value(run.call ? { name, command: [...run.call.args.texts(0)], duration_ms: Math.round(elapsedMs) } : null);
  reply.text('engines');
  reply.value({ LUA: { libraries_count: libraryCount, functions_count: functions.knownCount } });
}

export const functionHandlers: NodeHandlers<typeof FUNCTION_COMMANDS> = {
  fcall: calling(false),
  fcall_ro: calling(true),
  'function|list': usingLua(list),
  'function|stats': usingLua(stats),

  'function|load': usingLua(({ args, reply, node }) => {
    const last = args.count - 1;
    for (let at = 2; at < last; at++)
      if (!args.is(at, 'replace')) throw refusals.about(args.text(at), (option) => `Unknown option given: ${option}`);
    const { functions } = node.frontend.scripts;
    const policy = last > 2 ? 'replace' : 'append';
    reply.text(functions.add([args.bytes(last)], policy, (name) => `Library '${name}' already exists`)[0]);
  }),

  'function|restore': usingLua(({ args, reply, node }) => {
    if (args.count > 4) throw tooManyArguments(args);
    const policy = args.count === 3 ? 'append' : POLICIES.find((word) => args.is(3, word));
    if (!policy) throw refusals.because('Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.');
    node.frontend.scripts.functions.add(sourcesIn(args.bytes(2)), policy, (name) => `Library ${name} already exists`);
    reply.ok();
  }),

  'function|dump'({ reply, node }) {
    const writer = new RdbWriter();
    for (const source of node.keyspace.libraries.sources.values()) writer.byte(LIBRARY).string(source);
    reply.bulk(sealPayload(writer));
  },

  'function|delete'({ args, reply, node: { keyspace } }) {
    if (!keyspace.libraries.sources.has(args.text(2))) throw refusals.because('Library not found');
    keyspace.libraries.put(args.text(2), NO_BYTES, keyspace.journal);
    reply.ok();
  },

  'function|flush'({ args, reply, node: { keyspace } }) {
    if (args.count > 3) throw tooManyArguments(args);
    if (!hasFlushOptions(args)) throw refusals.because('FUNCTION FLUSH only supports SYNC|ASYNC option');
    keyspace.libraries.removeAll(keyspace.journal);
    reply.ok();
  },

  'function|kill'({ reply, node }) {
    node.frontend.scripts.run.kill('function');
    reply.ok();
  },
};
