// The catalogue of error replies. Texts that Redis also has are Redis's, since clients match on them.

/** Thrown by a handler to answer with an error. It is no `Error`, because a stack trace would cost more than the command. */
export class Refusal {
  readonly message: string;

  constructor(message: string) {
    this.message = message;
  }
}

const QUOTED_CHARACTERS = 128;
/** Redis quotes a client's argument as a C string, which ends at a zero byte. */
const quoted = (text: string): string => text.split('\0', 1)[0];
const clipped = (text: string): string => quoted(text).slice(0, QUOTED_CHARACTERS);

export const refusals = {
  syntax: new Refusal('ERR syntax error'),
  notInteger: new Refusal('ERR value is not an integer or out of range'),
  notFloat: new Refusal('ERR value is not a valid float'),
  overflow: new Refusal('ERR increment or decrement would overflow'),
  wrongType: new Refusal('WRONGTYPE Operation against a key holding the wrong kind of value'),
  noSuchKey: new Refusal('ERR no such key'),
  noSuchDatabase: new Refusal('ERR DB index is out of range'),
  sameObject: new Refusal('ERR source and destination objects are the same'),
  stringTooLong: new Refusal('ERR string exceeds maximum allowed size (proto-max-bulk-len)'),
  keyTooLong: new Refusal('ERR key is longer than 65535 bytes'),
  replyTooLong: new Refusal('ERR reply is longer than 1 GB; ask for less at a time'),
  changeTooBig: new Refusal('ERR one command, transaction or script may change at most 1 GB; do less at a time'),
  arenaFull: new Refusal('OOM this database holds its limit of 32 GB of keys and small values; add shards'),
  noAuth: new Refusal('NOAUTH Authentication required.'),
  wrongPassword: new Refusal('WRONGPASS invalid username-password pair or user is disabled.'),
  crossSlot: new Refusal("CROSSSLOT Keys in request don't hash to the same slot"),
  slotsMoving: new Refusal('TRYAGAIN Slots are being handed over'),
  slotNotServed: new Refusal('CLUSTERDOWN Hash slot not served'),
  clusterDown: new Refusal('CLUSTERDOWN The cluster is down'),
  notClustered: new Refusal('ERR This instance has cluster support disabled'),
  noMaster: new Refusal('MASTERDOWN This node has no role yet, or its shard has no master; ask a sentinel why'),
  loading: new Refusal('LOADING Redis is loading the dataset in memory'),
  readOnly: new Refusal("READONLY You can't write against a read only replica."),
  tooFewReplicas: new Refusal('NOREPLICAS Not enough good replicas to write.'),
  waitOnReplica: new Refusal(
    'ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a replica is configured to be writable (which is not the default) writes to replicas are just local and are not propagated.',
  ),
  waitAofOnReplica: new Refusal(
    'ERR WAITAOF cannot be used with replica instances. Please also note that writes to replicas are just local and are not propagated.',
  ),
  unblocked: new Refusal(
    'UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)',
  ),
  outOfMemory: new Refusal("OOM command not allowed when used memory > 'maxmemory'."),
  tooManyClients: new Refusal('ERR max number of clients reached'),

  /** For a message that only one command gives. */
  because: (reason: string): Refusal => new Refusal(`ERR ${reason}`),
  /** For a message that repeats one of the client's arguments. */
  about: (argument: string, reason: (shown: string) => string): Refusal =>
    new Refusal(`ERR ${reason(quoted(argument))}`.replace(/(?<![\r\n])[\r\n]+$/, '')),
  protocol: (reason: string): Refusal => new Refusal(`ERR Protocol error: ${reason}`),
  arity: (command: string): Refusal => new Refusal(`ERR wrong number of arguments for '${command}' command`),
  invalidExpiry: (command: string): Refusal => new Refusal(`ERR invalid expire time in '${command}' command`),
  moved: (slot: number, host: string, port: number): Refusal => new Refusal(`MOVED ${slot} ${host}:${port}`),
  whileSubscribed: (command: string): Refusal =>
    new Refusal(
      `ERR Can't execute '${command}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context`,
    ),
  logFailing: (reason: string): Refusal => new Refusal(`MISCONF ${reason}`),
  unknownSubcommand: (container: string, name: string): Refusal =>
    new Refusal(`ERR unknown subcommand '${clipped(name)}'. Try ${container.toUpperCase()} HELP.`),
  unknownCommand(name: string, rest: Iterable<string>): Refusal {
    let shown = '';
    for (const argument of rest) {
      if (shown.length >= QUOTED_CHARACTERS) break;
      shown += `'${quoted(argument).slice(0, QUOTED_CHARACTERS - shown.length)}' `;
    }
    return new Refusal(`ERR unknown command '${clipped(name)}', with args beginning with: ${shown}`);
  },
} as const;
