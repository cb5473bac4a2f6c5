// Redis's commands that Picket leaves out. A row's summary is also the error that the command answers with.
import { row, type Signature } from '../signature.ts';

const leftOut = (arity: number, instead: string): Signature =>
  row(arity, ['admin', 'noscript'], '', `Left out: ${instead}.`);

const ONE_USER = 'there is only the default user, whose password is PICKET_PASSWORD';
const NO_MODULES = 'modules cannot be loaded, and the Bloom filter commands are built in';
const OWN_REPLICATION = 'only Picket nodes replicate from a node; copy data out with SCAN and DUMP';
const SWITCHOVER = 'ask the sentinels for a switchover, through their REST API or SENTINEL FAILOVER';
const SLOTS = 'sentinels assign the slots; declare the group through their REST API';
const MEMBERS = 'sentinels keep the membership; start nodes with --group and --sentinels, and use their REST API';
const HEALTH = 'sentinels watch the nodes; ask their REST API';

export const LEFT_OUT_COMMANDS = {
  'config|rewrite': leftOut(2, 'there is no config file, so put lasting options on the command line'),
  debug: leftOut(-2, 'look inside with INFO, OBJECT, MEMORY, SLOWLOG and LATENCY'),
  'bf.debug': leftOut(2, 'BF.INFO describes a filter'),
  lolwut: leftOut(-1, 'INFO server gives the version'),
  failover: leftOut(-1, SWITCHOVER),
  migrate: leftOut(-6, 'copy a key to another server with DUMP and RESTORE'),
  'restore-asking': leftOut(-4, 'Picket never answers ASK, so use RESTORE'),
  sync: leftOut(1, OWN_REPLICATION),
  psync: leftOut(-3, OWN_REPLICATION),
  replconf: leftOut(-1, OWN_REPLICATION),
  'module|load': leftOut(-3, NO_MODULES),
  'module|loadex': leftOut(-3, NO_MODULES),
  'module|unload': leftOut(3, NO_MODULES),
  'acl|cat': leftOut(-2, 'COMMAND INFO gives the categories of each command'),
  'acl|deluser': leftOut(-3, ONE_USER),
  'acl|dryrun': leftOut(-4, ONE_USER),
  'acl|genpass': leftOut(-2, 'make a password with `openssl rand -hex 32`'),
  'acl|getuser': leftOut(3, ONE_USER),
  'acl|list': leftOut(2, ONE_USER),
  'acl|load': leftOut(2, ONE_USER),
  'acl|log': leftOut(-2, 'INFO errorstats counts refused passwords'),
  'acl|save': leftOut(2, ONE_USER),
  'acl|setuser': leftOut(-3, ONE_USER),
  'acl|users': leftOut(2, ONE_USER),
};

export const LEFT_OUT_CLUSTER_COMMANDS = {
  'cluster|addslots': leftOut(-3, SLOTS),
  'cluster|addslotsrange': leftOut(-4, SLOTS),
  'cluster|delslots': leftOut(-3, SLOTS),
  'cluster|delslotsrange': leftOut(-4, SLOTS),
  'cluster|flushslots': leftOut(2, SLOTS),
  'cluster|setslot': leftOut(-4, SLOTS),
  'cluster|meet': leftOut(-4, MEMBERS),
  'cluster|forget': leftOut(3, MEMBERS),
  'cluster|replicate': leftOut(3, MEMBERS),
  'cluster|reset': leftOut(-2, MEMBERS),
  'cluster|saveconfig': leftOut(2, MEMBERS),
  'cluster|bumpepoch': leftOut(2, SWITCHOVER),
  'cluster|set-config-epoch': leftOut(3, SWITCHOVER),
  'cluster|failover': leftOut(-2, SWITCHOVER),
  'cluster|count-failure-reports': leftOut(3, HEALTH),
  'cluster|links': leftOut(2, HEALTH),
};
