#!/usr/bin/env node
// The `picket` executable. Each subcommand loads only its own code.
import { Command, InvalidArgumentError, Option } from 'commander';
import { BadValue, type NamedOption, optionsOf, type Settings, type Subcommand } from '../protocol/options.ts';
import { type Credentials, readCredentials } from '../runtime/credentials.ts';
import { createLogger, type Logger } from '../runtime/logger.ts';
import { StartupError } from '../runtime/startup-error.ts';
import { PICKET_VERSION } from '../runtime/version.ts';

/** Resolves, once running, with the way to stop. */
type Start<Name extends Subcommand> = (
  settings: Settings<Name>,
  credentials: Credentials,
  logger: Logger,
) => Promise<() => Promise<void>>;

const oneLine = (text: string): string => text.trim().replace(/\s*[\r\n]\s*/g, ' ');

/** An unset shell variable leaves an option without its value, and the next option would be taken for it. */
function refuseStrayValue(text: string, subcommand: Subcommand): void {
  const isOption = optionsOf(subcommand).some(({ name }) => text.split('=')[0] === `--${name}`);
  if (isOption) throw new BadValue('expected a value before the next option');
  if (text.includes('\ufffd')) throw new BadValue('expected UTF-8 text');
}

function toFlag({ name, placeholder, summary, defaults, parse }: NamedOption, subcommand: Subcommand): Option {
  const flag = new Option(`--${name} <${placeholder}>`, summary).argParser((text) => {
    try {
      refuseStrayValue(text, subcommand);
      return parse(text);
    } catch (error) {
      throw error instanceof BadValue ? new InvalidArgumentError(error.message) : error;
    }
  });
  const text = defaults[subcommand];
  return typeof text === 'string' ? flag.default(parse(text), text) : flag;
}

function exitWith(error: unknown): never {
  // A system call that fails while starting or stopping names its cause, and its stack would not help.
  const isOperational = error instanceof StartupError || (error instanceof Error && 'syscall' in error);
  console.error(isOperational ? `error: ${oneLine(error.message)}` : error);
  process.exit(1);
}

/** Stops on a signal, or when the `picket up` that started this process is gone. */
function stopOnRequest(started: Promise<() => Promise<void>>): void {
  let stopping = false;
  const stop = (): void => {
    if (stopping) return;
    stopping = true;
    started.then((stopNow) => stopNow()).then(() => process.exit(0), exitWith);
  };
  for (const event of ['SIGINT', 'SIGTERM', 'SIGHUP', 'disconnect']) process.on(event, stop);
  // The parent may have gone while this process was still loading, and that event is not repeated.
  if (process.connected === false) stop();
}

const program = new Command('picket')
  .description('A Redis-compatible store that fails over in milliseconds and loses no write.')
  .version(PICKET_VERSION)
  .configureOutput({ outputError: (text, write) => write(`${oneLine(text)}\n`) });

function define<Name extends Subcommand>(name: Name, summary: string, load: () => Promise<Start<Name>>): void {
  const command = program.command(name).description(summary).allowExcessArguments();
  for (const option of optionsOf(name)) command.addOption(toFlag(option, name));
  command.action(async (settings: Settings<Name> & Settings<'up'>) => {
    // Commander's own refusal counts the extra words and does not show them.
    if (command.args.length > 0)
      command.error(`error: unexpected argument '${command.args[0]}'; options are --name VALUE`);
    const started = Promise.all([load(), createLogger(name, settings)]).then(([start, logger]) =>
      start(settings, readCredentials(process.env), logger),
    );
    stopOnRequest(started);
    await started;
  });
}

define('up', 'Run a whole supervised cluster on this machine.', async () => (await import('./up/up.ts')).startUp);
define('sentinel', 'Run one sentinel.', async () => (await import('../control-plane/start-sentinel.ts')).startSentinel);
define('node', 'Run one storage node.', async () => (await import('../node/start-node.ts')).startNode);

await program.parseAsync().catch(exitWith);
