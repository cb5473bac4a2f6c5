// Network addresses as options and messages spell them.

/** A sentinel listens for other sentinels this far above its RESP port. */
export const MESH_PORT_OFFSET = 10_000;

export interface Address {
  readonly host: string;
  readonly port: number;
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

export function sameAddress(left: Address, right: Address): boolean {
  return left.host === right.host && left.port === right.port;
}

/** Reads `host:port` or `[ipv6]:port`. */
export function parseAddress(text: string): Address | undefined {
  const match = /^(?:\[([0-9a-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(text.trim());
  if (!match) return undefined;
  const port = Number(match[3]);
  return port >= 1 && port <= 65535 ? { host: (match[1] ?? match[2]).toLowerCase(), port } : undefined;
}
