// Logs are JSON lines for collectors, and short coloured lines on a terminal.
import { type DestinationStream, type Logger, pino } from 'pino';

export type { Logger };

export interface LogOptions {
  readonly loglevel: 'debug' | 'info' | 'warn' | 'error' | 'silent';
  readonly logFormat: 'auto' | 'json' | 'text';
}

/** Output often goes to the disk that has just filled up. Its lines are then dropped, and the process carries on. */
function openOutput(): (line: string) => void {
  // A stream keeps what it failed to write without bound, so one that fails is replaced.
  const open = (): DestinationStream =>
    pino.destination({ sync: true }).on('error', () => {
      stream = undefined;
    });
  let stream: DestinationStream | undefined;
  return (line) => {
    stream ??= open();
    stream.write(line);
  };
}

export async function createLogger(name: string, { loglevel, logFormat }: LogOptions): Promise<Logger> {
  const options = { level: loglevel, base: { name } };
  const write = openOutput();
  if (logFormat === 'json' || (logFormat === 'auto' && !process.stdout.isTTY)) return pino(options, { write });
  const { prettyFactory } = await import('pino-pretty');
  const format = prettyFactory({ singleLine: true, translateTime: 'SYS:HH:MM:ss.l' });
  return pino(options, { write: (line) => write(format(line)) });
}
