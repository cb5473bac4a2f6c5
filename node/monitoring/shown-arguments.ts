// A command's arguments as others may see them: without passwords, and cut to a size.
import { textOf } from '../../protocol/bytes.ts';
import type { Arguments } from '../../protocol/resp/arguments.ts';

export interface Extent {
  readonly argumentCount: number;
  readonly argumentBytes: number;
  /** No further argument is shown after this many bytes. */
  readonly totalBytes: number;
}

/** Refused commands and options count too, since their passwords are good elsewhere. */
function isSecret(command: string, args: Arguments, at: number): boolean {
  const follows = (word: string, distance: number): boolean => at > distance && args.is(at - distance, word);
  switch (command) {
    case 'auth':
      return at > 0;
    case 'hello':
      return follows('auth', 1) || follows('auth', 2);
    case 'migrate':
      return follows('auth', 1) || follows('auth2', 1) || follows('auth2', 2);
    case 'config|set':
      return at > 2 && at % 2 === 1 && /pass|auth|(master|primary)user/i.test(args.text(at - 1));
    default:
      return at > 1 && command.startsWith('acl|');
  }
}

export function shownArguments(command: string, args: Arguments, extent: Extent): string[] {
  const count = args.count > extent.argumentCount ? extent.argumentCount - 1 : args.count;
  const shown: string[] = [];
  for (let at = 0, totalBytes = 0; at < count && totalBytes < extent.totalBytes; at++) {
    const bytes = args.bytes(at);
    const kept = textOf(bytes.part(0, Math.min(bytes.length, extent.argumentBytes)));
    const rest = kept.length < bytes.length ? `... (${bytes.length - kept.length} more bytes)` : '';
    shown.push(isSecret(command, args, at) ? '(redacted)' : kept + rest);
    totalBytes += kept.length;
  }
  if (shown.length < args.count) shown.push(`... (${args.count - shown.length} more arguments)`);
  return shown;
}
