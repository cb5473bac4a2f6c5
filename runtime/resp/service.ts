// What all the RESP connections of one process share: the parser's and writer's buffers, limits, and the client list.
import { bufferOf, type Span } from '../../protocol/bytes.ts';
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { Reply } from '../../protocol/resp/reply.ts';
import { MAX_BATCH_COMMANDS, RequestBatch, type RequestLimits } from '../../protocol/resp/request-batch.ts';
import { sameSecret } from '../credentials.ts';
import type { Wire, WireListener } from '../wire.ts';
import type { Session } from './session.ts';

export type Access = 'none' | 'client' | 'admin';

/** One command at a time, since the next one's limits depend on whether this one authenticates. */
const STRANGER_LIMITS: RequestLimits = { commands: 1, arguments: 10, bulkBytes: 16384, verdict: 'unauthenticated' };
/** Room for the largest request within those limits, and far too little to exhaust memory without a password. */
const STRANGER_INPUT_BYTES = 1 << 20;

const FIRST_BYTES_MS = 200;

export interface ServiceOptions {
  readonly password: string | undefined;
  /** Where set, only this grants admin access. */
  readonly token: string | undefined;
  readonly maxClients: number;
  readonly maxArguments: number;
  readonly maxBulkBytes: number;
  readonly maxInputBytes: number;
  readonly commands: ReadonlyMap<string, CommandFacts>;
  /** For HELLO. */
  describe(): { readonly mode: string; readonly role: string };
}

function limitsOf({ maxArguments, maxBulkBytes }: ServiceOptions): RequestLimits {
  return { commands: MAX_BATCH_COMMANDS, arguments: maxArguments, bulkBytes: maxBulkBytes, verdict: 'invalid' };
}

export class Service<Client extends Session = Session> {
  readonly options: ServiceOptions;
  /** These two are set aside while others are served in the middle of a command. */
  batch = new RequestBatch();
  reply = new Reply();
  readonly clients = new Set<Client>();
  readonly startedAt = performance.now();
  connectionCount = 0;
  rejectedCount = 0;
  commandCount = 0;
  receivedBytes = 0;
  sentBytes = 0;
  inputOverflowCount = 0;
  outputOverflowCount = 0;
  #limits: RequestLimits;

  constructor(options: ServiceOptions) {
    this.options = options;
    this.#limits = limitsOf(options);
  }

  reconfigure(changes: Partial<ServiceOptions>): void {
    this.#limits = limitsOf(Object.assign(this.options, changes));
  }

  get initialAccess(): Access {
    return this.options.password === undefined ? this.#clientAccess : 'none';
  }

  get #clientAccess(): Access {
    return this.options.token === undefined ? 'admin' : 'client';
  }

  limitsFor(access: Access): RequestLimits {
    return access === 'none' ? STRANGER_LIMITS : this.#limits;
  }

  maxInputBytesFor(access: Access): number {
    return access === 'none' ? STRANGER_INPUT_BYTES : this.options.maxInputBytes;
  }

  /** What a password grants. Without a client password any will do, as for Redis's default user. */
  accessWith(given: Span): Access {
    const { password, token } = this.options;
    if (token !== undefined && sameSecret(bufferOf(given), token)) return 'admin';
    return password === undefined || sameSecret(bufferOf(given), password) ? this.#clientAccess : 'none';
  }

  /** Makes a client for a new connection, or turns it away if there are too many. */
  admit(wire: Wire, create: () => Client): WireListener {
    if (this.clients.size >= this.options.maxClients) return this.#turnAway(wire);
    const client = create();
    this.clients.add(client);
    return client;
  }

  /** The refusal waits for the first bytes, since they may open a link, and a full node must still replicate. */
  #turnAway(wire: Wire): WireListener {
    const refuse = (): void => {
      this.rejectedCount++;
      clearTimeout(timer);
      const line = Buffer.from(`-${refusals.tooManyClients.message}\r\n`);
      wire.write(line, 0, line.length);
      wire.finish();
    };
    const timer = setTimeout(refuse, FIRST_BYTES_MS);
    return { received: refuse, ended: refuse, drained: () => {}, closed: () => clearTimeout(timer) };
  }
}
