// What a node's handlers are given.
import type { Handlers } from '../../protocol/commands/command-set.ts';
import type { CommandFamily } from '../../protocol/commands/signature.ts';
import type { Settings } from '../../protocol/options.ts';
import type { NodeRecord } from '../../protocol/topology.ts';
import type { Logger } from '../../runtime/logger.ts';
import type { SessionCall } from '../../runtime/resp/connection-commands.ts';
import type { Database } from '../engine/database.ts';
import type { Keyspace } from '../engine/keyspace.ts';
import type { Log } from '../log/log.ts';
import type { Storage } from '../persistence/storage.ts';
import type { Supervision } from '../replication/supervision.ts';
import type { KeyedArguments } from '../server/batch-plan.ts';
import type { Client } from '../server/client.ts';
import type { Frontend } from '../server/frontend.ts';

export interface NodeFacts {
  readonly settings: Settings<'node'>;
  readonly record: NodeRecord;
  readonly keyspace: Keyspace;
  readonly log: Log;
  readonly storage: Storage;
  readonly frontend: Frontend;
  readonly logger: Logger;
  /** Absent on a standalone node. */
  readonly supervision: Supervision | undefined;
  readonly isMaster: boolean;
  /** Whether a master passes its role on before it stops. */
  handsOver: boolean;
  /** Call after changing `settings`, or anything else that decides whether keys may expire. */
  settingsChanged(): void;
}

/** Who runs a command: a client, its transaction, its script, or the change that a blocked client was waiting for. */
export type Origin = 'client' | 'transaction' | 'script' | 'retry';

export interface NodeCall extends SessionCall {
  readonly args: KeyedArguments;
  /** The client's selected database. */
  readonly db: Database;
  readonly session: Client;
  readonly node: NodeFacts;
  readonly origin: Origin;
}

export type NodeHandlers<Family extends CommandFamily> = Handlers<Family, NodeCall>;
