// A process's one RESP port, which links from other Picket processes share. The first bytes tell them apart.
import { createServer, type Server, type Socket } from 'node:net';
import { type Address, formatAddress } from '../protocol/address.ts';
import { opensLink } from './link.ts';
import { StartupError } from './startup-error.ts';
import { Wire, type WireListener } from './wire.ts';

export const BACKLOG = 4096;

export interface Acceptor {
  /** Called for every connection, before it has sent anything. */
  client(wire: Wire): WireListener;
  /** Called if a connection turns out to be a link. Its client is closed first. */
  link(wire: Wire): WireListener;
}

export function listenError(address: Address, error: NodeJS.ErrnoException): StartupError {
  const causes: Record<string, string> = {
    EADDRINUSE: 'the port is in use; stop what uses it or choose another port',
    EADDRNOTAVAIL: 'this machine has no such address; check --bind',
    EACCES: 'this user may not use the port',
  };
  return new StartupError(`cannot listen on ${formatAddress(address)}: ${causes[error.code ?? ''] ?? error.message}`);
}

/** Takes a socket, or its descriptor. */
export function accept(socket: Socket | number, acceptor: Acceptor): void {
  const wire = Wire.adopt(socket, {
    received(block, length) {
      const isLink = opensLink(block, length);
      // Replication must not start in the middle of a command. The peer dials again.
      if (isLink && wire.isPolled) {
        wire.destroy();
        return;
      }
      if (isLink) client.closed(undefined);
      wire.listener = isLink ? acceptor.link(wire) : client;
      wire.listener.received(block, length);
    },
    ended: () => wire.finish(),
    drained: () => {},
    closed: (error) => client.closed(error),
  });
  const client: WireListener = acceptor.client(wire);
}

export function listen(address: Address, acceptor: Acceptor, failed: (error: Error) => void): Promise<Server> {
  const server = createServer({ pauseOnConnect: true }, (socket) => accept(socket, acceptor));
  return new Promise((resolve, reject) => {
    server.on('error', (error) => (server.listening ? failed(error) : reject(listenError(address, error))));
    server.listen({ ...address, backlog: BACKLOG }, () => resolve(server));
  });
}

/** The host that others are told to dial. */
export function announcedHost({ bind, announceHost }: { bind: string; announceHost: string | undefined }): string {
  const host = announceHost ?? bind;
  if (/^[0.:]+$/.test(host)) throw new StartupError(`others cannot dial ${host}; give --announce-host`);
  return host;
}
