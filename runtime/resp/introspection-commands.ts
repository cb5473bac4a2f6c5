// COMMAND and its subcommands: the command table, in the form that clients route by.

import { sliceOfText } from '../../protocol/bytes.ts';
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import { categoriesOf, keyUsesIn } from '../../protocol/commands/traits.ts';
import { matchesGlob } from '../../protocol/glob.ts';
import { Arguments } from '../../protocol/resp/arguments.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { writeDocs, writeInfos, writeStatuses } from './command-descriptions.ts';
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

function list(call: SessionCall): void {
  const { args, reply } = call;
  const commands = all(call).flatMap((command) => [command, ...command.subcommands]);
  reply.value((args.count > 2 ? commands.filter(filterOf(call)) : commands).map(({ name }) => name));
}

function filterOf({ args }: SessionCall): (command: CommandFacts) => boolean {
  if (args.count !== 5 || !args.is(2, 'filterby')) throw refusals.syntax;
  const wanted = args.text(4).toLowerCase();
  if (args.is(3, 'module')) return () => false;
  if (args.is(3, 'aclcat')) return (command) => categoriesOf(command).includes(`@${wanted}`);
  if (args.is(3, 'pattern')) return ({ name }) => matchesGlob(sliceOfText(wanted), sliceOfText(name));
  throw refusals.syntax;
}

/** The command that follows the subcommand's name, its arguments, and which of them are keys. */
function keysAsked(call: SessionCall): { command: CommandFacts; args: Arguments; indexes: number[] } {
  const args = new Arguments(call.args.batch);
  args.first = call.args.first + 2;
  args.count = call.args.count - 2;
  const name = args.text(0);
  const outer = name.includes('|') ? undefined : find(call, name);
  const command = outer?.subcommands.length && args.count > 1 ? find(call, `${name}|${args.text(1)}`) : outer;
  if (!command) throw refusals.because('Invalid command specified');
  if (!command.hasKeys || command.group === 'pubsub') throw refusals.because('The command has no key arguments');
  if (!command.accepts(args.count)) throw refusals.because('Invalid number of arguments specified for command');
  const indexes = command.keysAmong(args);
  if (indexes.length === 0 && command.group !== 'scripting')
    throw refusals.because('Invalid arguments specified for command');
  return { command, args, indexes };
}

export const introspectionHandlers = {
  command: (call: SessionCall): void => writeInfos(call.reply, all(call)),
  'command|count': (call: SessionCall): void => call.reply.integer(all(call).length),
  'command|info': (call: SessionCall): void => writeInfos(call.reply, named(call)),
  'command|docs': (call: SessionCall): void =>
    writeDocs(
      call.reply,
      [...new Set(named(call))].filter((found) => !!found),
    ),
  'command|list': list,

  'command|getkeys'(call: SessionCall): void {
    const { args, indexes } = keysAsked(call);
    call.reply.array(indexes.length);
    for (const index of indexes) call.reply.bulk(args.bytes(index));
  },

  'command|getkeysandflags'(call: SessionCall): void {
    const { reply } = call;
    const { command, args, indexes } = keysAsked(call);
    const [first, others = first] = keyUsesIn(command, args);
    reply.array(indexes.length);
    for (const index of indexes) {
      reply.array(2);
      reply.bulk(args.bytes(index));
      writeStatuses(reply, index === indexes[0] ? first : others);
    }
  },
};
