// Logs are JSON lines for collectors, and short coloured lines on a terminal.
import { type Logger, pino } from 'pino';

export type { Logger };

export interface LogOptions {
  readonly loglevel: 'debug' | 'info' | 'warn' | 'error' | 'silent';
  readonly logFormat: 'auto' | 'json' | 'text';
}

export async function createLogger(name: string, { loglevel, logFormat }: LogOptions): Promise<Logger> {
  const options = { level: loglevel, base: { name } };
  if (logFormat === 'json' || (logFormat === 'auto' && !process.stdout.isTTY)) {
    return pino(options, pino.destination({ sync: true }));
  }
  const { default: pretty } = await import('pino-pretty');
  return pino(options, pretty({ sync: true, singleLine: true, translateTime: 'SYS:HH:MM:ss.l' }));
}
