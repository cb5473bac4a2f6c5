// What a node's handlers are given.
import type { Handlers } from '../../protocol/commands/command-set.ts';
import type { CommandFamily } from '../../protocol/commands/signature.ts';
import type { Settings } from '../../protocol/options.ts';
import type { NodeRecord } from '../../protocol/topology.ts';
import type { SessionCall } from '../../runtime/resp/connection-commands.ts';
import type { Database } from '../engine/database.ts';
import type { Keyspace } from '../engine/keyspace.ts';
import type { Log } from '../log/log.ts';
import type { Storage } from '../persistence/storage.ts';
import type { Supervision } from '../replication/supervision.ts';
import type { KeyedArguments } from '../server/batch-plan.ts';
import type { Client } from '../server/client.ts';

export interface NodeFacts {
  readonly settings: Settings<'node'>;
  readonly record: NodeRecord;
  readonly keyspace: Keyspace;
  readonly log: Log;
  readonly storage: Storage;
  /** Absent on a standalone node. */
  readonly supervision: Supervision | undefined;
  readonly isMaster: boolean;
}

export interface NodeCall extends SessionCall {
  readonly args: KeyedArguments;
  /** The client's selected database. */
  readonly db: Database;
  readonly session: Client;
  readonly node: NodeFacts;
}

export type NodeHandlers<Family extends CommandFamily> = Handlers<Family, NodeCall>;
