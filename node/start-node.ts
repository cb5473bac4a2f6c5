// Checks a node's settings, claims its directory and port, and starts it.
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { formatAddress } from '../protocol/address.ts';
import type { Settings } from '../protocol/options.ts';
import { type Credentials, requireCredentials } from '../runtime/credentials.ts';
import { claimDataDirectory } from '../runtime/data-directory.ts';
import { DamageError } from '../runtime/durable-file.ts';
import { type Acceptor, announcedHost, listen } from '../runtime/listener.ts';
import type { Logger } from '../runtime/logger.ts';
import { SideDoor } from '../runtime/side-door.ts';
import { StartupError } from '../runtime/startup-error.ts';
import { Node } from './node.ts';
import { IDENTITY_FILE, Identity } from './persistence/identity.ts';
import { finishQuarantine, quarantine } from './persistence/quarantine.ts';

/** A command's path is many small functions, and V8's usual budget stops inlining them halfway. */
const INLINING = '--max-inlined-bytecode-size=1000 --max-inlined-bytecode-size-cumulative=4000';
/** Or a branch that only a function's first calls take is new to its compiled code later, which is then thrown away. */
const EARLY_FEEDBACK = '--no-lazy-feedback-allocation';

function readIdentity(settings: Settings<'node'>, logger: Logger): Identity {
  const read = (): Identity => new Identity(settings.dir, settings.appendonly ? settings.appendfsync : 'off');
  try {
    return read();
  } catch (error) {
    if (!(error instanceof DamageError) || !settings.sentinels) throw error;
    quarantine(settings.dir, error, logger);
    return read();
  }
}

/** Damaged data that no shard has a copy of is left for its owner to mend, and the node does not start. */
function loadNode(settings: Settings<'node'>, credentials: Credentials, identity: Identity, logger: Logger): Node {
  try {
    return new Node(settings, credentials, identity, logger);
  } catch (error) {
    if (!(error instanceof DamageError) || identity.deployment === null) throw error;
    quarantine(settings.dir, error, logger);
    return new Node(settings, credentials, readIdentity(settings, logger), logger);
  }
}

/** Resolves with the way to stop it. */
export async function startNode(
  settings: Settings<'node'>,
  given: Credentials,
  logger: Logger,
): Promise<() => Promise<void>> {
  const { dir, bind, port, group, sentinels } = settings;
  setFlagsFromString(INLINING);
  setFlagsFromString(EARLY_FEEDBACK);
  const credentials = { ...given, password: settings.requirepass || given.password };
  if ((group === undefined) !== (sentinels === undefined))
    throw new StartupError('--group and --sentinels go together');
  requireCredentials(bind, credentials, sentinels ? ['secret', 'password'] : ['password']);
  const announceHost = sentinels && announcedHost(settings);
  claimDataDirectory(dir);
  finishQuarantine(dir, logger);
  const identity = readIdentity(settings, logger);
  if (identity.deployment !== null && !sentinels) {
    throw new StartupError(
      `${dir} belongs to a supervised group; give --group and --sentinels, or delete ${join(dir, IDENTITY_FILE)} to use its data alone`,
    );
  }

  // The port comes first, so that a clash shows before a long load. Connections queue until the load is over.
  const acceptor: Acceptor = { client: (wire) => node.frontend.accept(wire), link: (wire) => node.acceptLink(wire) };
  const server = await listen({ host: bind, port }, acceptor, (error) =>
    logger.error(`cannot accept a connection: ${error.message}`),
  );
  const node: Node = loadNode({ ...settings, announceHost }, credentials, identity, logger);
  node.frontend.scripts.run.watchdog.door = new SideDoor(server, acceptor, logger);
  logger.info(
    { id: node.record.id, keys: node.keyspace.keyCount },
    `listening on ${formatAddress({ host: bind, port })}`,
  );
  return () => node.stop(server);
}
