// COMMAND and its subcommands: the command table, in the form that clients route by.
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import type { Reply, ReplyValue } from '../../protocol/resp/reply.ts';
import type { SessionCall } from './connection-commands.ts';

const MAX_NAMES = 1024;

function all({ session }: SessionCall): CommandFacts[] {
  return [...session.service.options.commands.values()];
}

function find({ session }: SessionCall, fullName: string): CommandFacts | undefined {
  const wanted = fullName.toLowerCase();
  const command = session.service.options.commands.get(wanted.split('|')[0]);
  return wanted.includes('|') ? command?.subcommands.find(({ name }) => name === wanted) : command;
}

function named(call: SessionCall): (CommandFacts | undefined)[] {
  if (call.args.count - 2 > MAX_NAMES) throw refusals.because(`at most ${MAX_NAMES} commands can be named at once`);
  return call.args.count > 2 ? Array.from(call.args.texts(2), (name) => find(call, name)) : all(call);
}

function writeStatuses(reply: Reply, words: readonly string[]): void {
  reply.set(words.length);
  for (const word of words) reply.status(word);
}

function categories({ group, writes, touchesData, signature }: CommandFacts): string[] {
  const kinds: Record<string, string[]> = { generic: ['@keyspace'], string: ['@string'], connection: ['@connection'] };
  return [
    ...(touchesData ? [writes ? '@write' : '@read'] : []),
    ...(kinds[group] ?? []),
    ...(signature.flags.includes('admin') ? ['@admin', '@dangerous'] : []),
    signature.flags.includes('fast') ? '@fast' : '@slow',
  ];
}

function keySpecifications({ firstKey, lastKey, keyStep, writes }: CommandFacts): ReplyValue[] {
  if (firstKey === 0) return [];
  const range = { lastkey: lastKey < 0 ? lastKey : lastKey - firstKey, keystep: keyStep, limit: 0 };
  return [
    {
      flags: [writes ? 'RW' : 'RO'],
      begin_search: { type: 'index', spec: { index: firstKey } },
      find_keys: { type: 'range', spec: range },
    },
  ];
}

function writeInfos(reply: Reply, commands: readonly (CommandFacts | undefined)[]): void {
  reply.array(commands.length);
  for (const command of commands) {
    if (!command) {
      reply.null();
      continue;
    }
    reply.array(10);
    reply.text(command.name);
    reply.integer(command.arity);
    writeStatuses(reply, command.signature.flags);
    reply.integer(command.firstKey);
    reply.integer(command.lastKey);
    reply.integer(command.keyStep);
    writeStatuses(reply, categories(command));
    writeStatuses(reply, []);
    reply.value(keySpecifications(command));
    writeInfos(reply, command.subcommands);
  }
}

function docsOf(commands: readonly CommandFacts[]): ReplyValue {
  return Object.fromEntries(
    commands.map(({ name, group, signature, subcommands }) => [
      name,
      { summary: signature.summary, group, ...(subcommands.length > 0 && { subcommands: docsOf(subcommands) }) },
    ]),
  );
}

function getKeys(call: SessionCall): void {
  const { args, reply } = call;
  const command = find(call, args.text(2));
  const count = args.count - 2;
  if (!command) throw refusals.because('Invalid command specified');
  if (command.firstKey === 0) throw refusals.because('The command has no key arguments');
  if (!command.accepts(count)) throw refusals.because('Invalid number of arguments specified for command');
  const last = command.lastKeyAmong(count);
  reply.array(Math.floor((last - command.firstKey) / command.keyStep) + 1);
  for (let index = command.firstKey; index <= last; index += command.keyStep) reply.bulk(args.bytes(index + 2));
}

export const introspectionHandlers = {
  command: (call: SessionCall): void => writeInfos(call.reply, all(call)),
  'command|count': (call: SessionCall): void => call.reply.integer(all(call).length),
  'command|info': (call: SessionCall): void => writeInfos(call.reply, named(call)),
  'command|docs': (call: SessionCall): void => call.reply.value(docsOf(named(call).filter((found) => !!found))),
  'command|list': (call: SessionCall): void =>
    call.reply.value(all(call).flatMap((command) => [command, ...command.subcommands].map(({ name }) => name))),
  'command|getkeys': getKeys,
};
