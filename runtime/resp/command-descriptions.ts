// Writes what COMMAND INFO and COMMAND DOCS say of a command.
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import type { KeySearch } from '../../protocol/commands/signature.ts';
import { parseSyntax, type SyntaxArgument } from '../../protocol/commands/syntax.ts';
import { categoriesOf, flagsOf, keyUsesOf, tipsOf } from '../../protocol/commands/traits.ts';
import type { Reply, ReplyValue } from '../../protocol/resp/reply.ts';

type KeySpecification = readonly [beginSearch: ReplyValue, findKeys: ReplyValue];

const atIndex = (index: number): ReplyValue => ({ type: 'index', spec: { index } });
const range = (lastkey: number, keystep = 1, limit = 0): ReplyValue => ({
  type: 'range',
  spec: { lastkey, keystep, limit },
});

export function writeStatuses(reply: Reply, words: readonly string[]): void {
  reply.set(words.length);
  for (const word of words) reply.status(word);
}

function searchedKeys(search: KeySearch): KeySpecification[] {
  if ('countAt' in search)
    return [[atIndex(search.countAt), { type: 'keynum', spec: { keynumidx: 0, firstkey: 1, keystep: 1 } }]];
  return search.after.map((word) => [
    { type: 'keyword', spec: { keyword: word.toUpperCase(), startfrom: search.from } },
    search.take === 'half' ? range(-1, 1, 2) : range(0),
  ]);
}

function writeKeySpecifications(reply: Reply, command: CommandFacts): void {
  const { firstKey, lastKey, keyStep, moreKeys } = command;
  const uses = keyUsesOf(command);
  const from = (first: number, last: number): KeySpecification => [
    atIndex(first),
    range(last < 0 ? last : last - first, keyStep),
  ];
  const isSplit = uses.length > 1 && lastKey !== firstKey;
  const fixed = isSplit ? [from(firstKey, firstKey), from(firstKey + 1, lastKey)] : [from(firstKey, lastKey)];
  const all = [...(firstKey > 0 ? fixed : []), ...(moreKeys ? searchedKeys(moreKeys) : [])];
  reply.set(all.length);
  for (const [index, [beginSearch, findKeys]] of all.entries()) {
    reply.map(3);
    reply.text('flags');
    writeStatuses(reply, uses[Math.min(index, uses.length - 1)]);
    for (const item of ['begin_search', beginSearch, 'find_keys', findKeys]) reply.value(item);
  }
}

export function writeInfos(reply: Reply, commands: readonly (CommandFacts | undefined)[]): void {
  reply.array(commands.length);
  for (const command of commands) {
    if (!command) {
      reply.null();
      continue;
    }
    const tips = tipsOf(command);
    reply.array(10);
    reply.text(command.name);
    reply.integer(command.arity);
    writeStatuses(reply, flagsOf(command));
    for (const position of [command.firstKey, command.lastKey, command.keyStep]) reply.integer(position);
    writeStatuses(reply, categoriesOf(command));
    reply.set(tips.length);
    for (const tip of tips) reply.text(tip);
    writeKeySpecifications(reply, command);
    if (command.subcommands.length > 0) writeInfos(reply, command.subcommands);
    else reply.set(0);
  }
}

/** Leaves out the fields that have nothing. A function writes a value that is more than text. */
function writeFields(reply: Reply, fields: Record<string, string | (() => void) | false | undefined>): void {
  const entries = Object.entries(fields).filter(([, value]) => value);
  reply.map(entries.length);
  for (const [name, value] of entries) {
    reply.text(name);
    if (typeof value === 'function') value();
    else reply.text(value as string);
  }
}

function writeArguments(reply: Reply, list: readonly SyntaxArgument[]): void {
  reply.array(list.length);
  for (const { name, type, token, flags, parts } of list) {
    writeFields(reply, {
      name,
      type,
      display_text: parts.length === 0 && name,
      token,
      flags: flags.length > 0 && (() => writeStatuses(reply, flags)),
      arguments: parts.length > 0 && (() => writeArguments(reply, parts)),
    });
  }
}

export function writeDocs(reply: Reply, commands: readonly CommandFacts[]): void {
  reply.map(commands.length);
  for (const { name, group, signature, subcommands } of commands) {
    const list = subcommands.length > 0 ? [] : parseSyntax(signature.syntax);
    reply.text(name);
    writeFields(reply, {
      summary: signature.summary,
      group,
      arguments: list.length > 0 && (() => writeArguments(reply, list)),
      subcommands: subcommands.length > 0 && (() => writeDocs(reply, subcommands)),
    });
  }
}
