// `npm run bench`: Picket beside its fastest peer, in one run.
import { cpus } from 'node:os';
import { Argument, Command, Option } from 'commander';
import { installTools } from '../test/harness/tools.ts';
import { benchCapacity } from './capacity.ts';
import { benchEviction } from './eviction.ts';
import { benchFailover, FAULTS } from './failover.ts';
import { movePrivate } from './machines.ts';
import { benchMassFailover } from './mass-failover.ts';
import { benchPersistence } from './persistence.ts';
import { benchReplication } from './replication.ts';
import { benchReshard } from './reshard.ts';
import { benchScale } from './scale.ts';
import { SYSTEMS } from './systems.ts';
import { benchThroughput } from './throughput.ts';
import { benchTypes, TYPES } from './types.ts';
import { benchSoak, benchStartup } from './up.ts';

const USUAL_PARTS = [
  'failover',
  'mass-failover',
  'reshard',
  'scale',
  'throughput',
  'types',
  'eviction',
  'capacity',
  'replication',
  'persistence',
  'startup',
];
const among = (flags: string, names: string[]): Option => new Option(flags).choices(names).default(names);

const program = new Command('npm run bench --')
  .addArgument(new Argument('[parts...]').choices([...USUAL_PARTS, 'soak']).default(USUAL_PARTS))
  .addOption(among('--systems <names...>', Object.keys(SYSTEMS)))
  .addOption(among('--faults <names...>', Object.keys(FAULTS)))
  .addOption(among('--types <names...>', Object.keys(TYPES)))
  .option('--runs <count>', 'runs behind each median', Number, 5)
  .option('--keys <count>', 'the keys that are saved, loaded and copied', Number, 5_000_000)
  .option('--reshard-keys <count>', 'the keys of the group that gets a fourth shard', Number, 3_000_000)
  .option('--shards <count>', 'the shards of the mass failover', Number, 15)
  .option('--nodes <count>', 'the stand-in nodes that a quorum carries', Number, 2000)
  .option('--minutes <count>', 'the length of the soak', Number, 10)
  .parse();
const parts: string[] = program.processedArgs[0];
const { systems, faults, types, runs, keys, reshardKeys, shards, nodes, minutes } = program.opts<{
  systems: string[];
  faults: string[];
  types: string[];
  runs: number;
  keys: number;
  reshardKeys: number;
  shards: number;
  nodes: number;
  minutes: number;
}>();

const cuts = parts.includes('failover') && faults.includes('partition');
if (cuts && process.getuid?.() !== 0) program.error('error: the partition fault needs root; leave it out of --faults');
installTools(['valkey-server', 'taskset', ...(cuts ? ['ip', 'nft', 'unshare'] : [])]);
if (cuts) movePrivate();

console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}`);
if (parts.includes('failover')) await benchFailover(systems, faults, runs);
if (parts.includes('mass-failover')) await benchMassFailover(shards, runs);
if (parts.includes('reshard')) await benchReshard(reshardKeys, runs);
if (parts.includes('scale')) await benchScale(nodes, runs);
if (parts.includes('throughput')) await benchThroughput(runs);
if (parts.includes('types')) await benchTypes(types, runs);
if (parts.includes('eviction')) await benchEviction();
if (parts.includes('capacity')) await benchCapacity();
if (parts.includes('replication')) await benchReplication(runs);
if (parts.includes('persistence')) await benchPersistence(keys, runs);
if (parts.includes('startup')) await benchStartup(runs);
if (parts.includes('soak')) await benchSoak(minutes);
