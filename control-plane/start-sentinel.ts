// Checks a sentinel's settings, claims its directory and ports, and starts it.
import { formatAddress } from '../protocol/address.ts';
import type { Settings } from '../protocol/options.ts';
import { type Credentials, requireCredentials } from '../runtime/credentials.ts';
import { claimDataDirectory } from '../runtime/data-directory.ts';
import { announcedHost, listen } from '../runtime/listener.ts';
import type { Logger } from '../runtime/logger.ts';
import { serveDiscovery } from './discovery/discovery.ts';
import { Operator } from './operator.ts';
import { serveHttp } from './rest/server.ts';
import { Sentinel } from './sentinel.ts';
import { until } from './waiting.ts';

/** A handover that takes longer is no better than the election that follows a closed link. */
const HANDOVER_MS = 300;
/** Lets a sentinel answer the call that removed it. */
const FAREWELL_MS = 250;

async function stop(sentinel: Sentinel): Promise<void> {
  const { quorum } = sentinel;
  const isAlone = (): boolean => !quorum.members.some(({ id }) => id !== quorum.id && quorum.isConnected(id));
  if (quorum.leader === quorum.id) {
    quorum.handOver();
    await until(sentinel, () => isAlone() || (quorum.leader ?? quorum.id) !== quorum.id, HANDOVER_MS);
  }
  await quorum.stop();
}

/** Resolves with the way to stop it. */
export async function startSentinel(
  settings: Settings<'sentinel'>,
  credentials: Credentials,
  logger: Logger,
): Promise<() => Promise<void>> {
  const { dir, bind, port, httpPort } = settings;
  requireCredentials(bind, credentials, ['secret', 'password', 'token']);
  const self = { host: announcedHost(settings), port };
  claimDataDirectory(dir);
  const sentinel = new Sentinel({
    dir,
    bind,
    self,
    peers: settings.peers ?? [self],
    secret: credentials.secret,
    logger,
  });
  sentinel.events.once('ended', (reason) => {
    logger.fatal(`stopping, because ${reason}`);
    setTimeout(() => process.exit(1), sentinel.quorum.isRemoved ? FAREWELL_MS : 0);
  });
  const operator = new Operator(sentinel);
  const client = serveDiscovery({ sentinel, operator, port }, credentials, settings.maxclients);
  await listen({ host: bind, port }, { client, link: (wire) => sentinel.nodeLinks.accept(wire) }, (error) =>
    logger.error(`cannot accept a connection: ${error.message}`),
  );
  const http = { host: bind, port: httpPort };
  await serveHttp({ address: http, token: credentials.token, sentinel, operator, logger });
  await sentinel.quorum.start();
  logger.info(
    { id: sentinel.quorum.id },
    `listening on ${formatAddress({ host: bind, port })} and http://${formatAddress(http)}`,
  );
  return () => stop(sentinel);
}
