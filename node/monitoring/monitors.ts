// The clients that have sent MONITOR, and the line that each gets for a command.
import { addressOf } from '../../runtime/resp/client-list.ts';
import { unixMicroseconds } from '../../runtime/wall-clock.ts';
import type { NodeCall } from '../commands/call.ts';
import type { Client } from '../server/client.ts';
import { type Extent, shownArguments } from './shown-arguments.ts';

const EXTENT: Extent = { argumentCount: 100_000, argumentBytes: 1 << 20, totalBytes: 4 << 20 };
/** Nothing makes the other clients wait for a monitor, so one that falls this far behind is closed. */
const MAX_UNSENT_BYTES = 64 << 20;
const ESCAPES: Record<string, string> = {
  '\\': '\\\\',
  '"': '\\"',
  '\n': '\\n',
  '\r': '\\r',
  '\t': '\\t',
  '\x07': '\\a',
  '\b': '\\b',
};

const escaped = (byte: string): string => ESCAPES[byte] ?? `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`;
const quoted = (text: string): string => `"${text.replace(/[^ -~]|["\\]/g, escaped)}"`;

export function feedMonitors(monitors: ReadonlySet<Client>, command: string, call: NodeCall): void {
  const { args, session, origin, node } = call;
  const time = `${unixMicroseconds()}`.replace(/\d{6}$/, '.$&');
  const source = origin === 'script' ? 'lua' : addressOf(session);
  const line = node.frontend.spareReply(2);
  line.status(`${time} [${session.db.index} ${source}] ${shownArguments(command, args, EXTENT).map(quoted).join(' ')}`);
  for (const monitor of monitors) {
    if (!monitor.wire.isOpen) continue;
    if (monitor.wire.backlogBytes + monitor.heldBytes < MAX_UNSENT_BYTES) {
      monitor.push(line.output, 'log');
    } else {
      node.logger.warn({ client: addressOf(monitor) }, `closed a monitor with over ${MAX_UNSENT_BYTES} bytes unsent`);
      monitor.service.outputOverflowCount++;
      monitor.wire.destroy();
    }
  }
}
