// The subcommands of CLIENT that describe connections and close them.
import { formatAddress } from '../../protocol/address.ts';
import type { Session } from './session.ts';

export function addressOf({ wire: { socket } }: Session): string {
  return formatAddress({ host: socket.remoteAddress ?? '', port: socket.remotePort ?? 0 });
}
