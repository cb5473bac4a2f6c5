// Makes the reference pages from the tables that the code runs on. `npm run docs` writes them; a test checks for drift.
import { writeFileSync } from 'node:fs';
import type { CommandFamily } from '../protocol/commands/signature.ts';
import * as commands from '../protocol/commands/table.ts';
import { optionsOf, type Subcommand } from '../protocol/options.ts';

const NOTICE = '<!-- Made by `npm run docs`. Change the table in protocol/, not this page. -->';

function table(titles: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [titles, titles.map(() => '---'), ...rows].map(line).join('\n');
}

function commandSection(title: string, family: CommandFamily): string {
  const rows = Object.entries(family).map(([name, { syntax, summary }]) => [
    `\`${`${name.replace('|', ' ').toUpperCase()} ${syntax}`.trim()}\``,
    summary,
  ]);
  return `## ${title}\n\n${table(['command', 'what it does'], rows)}`;
}

function optionSection(subcommand: Subcommand): string {
  const rows = optionsOf(subcommand).map(({ name, placeholder, defaults, summary, isLive }) => [
    `\`--${name} ${placeholder}\``,
    defaults[subcommand] ? `\`${defaults[subcommand]}\`` : '',
    summary,
    ...(subcommand === 'node' ? [isLive ? 'yes' : ''] : []),
  ]);
  const titles = ['option', 'default', 'meaning', ...(subcommand === 'node' ? ['`CONFIG SET`'] : [])];
  return `## picket ${subcommand}\n\n${table(titles, rows)}`;
}

const page = (...parts: string[]): string => `${[NOTICE, ...parts].join('\n\n')}\n`;

export const PAGES: Record<string, string> = {
  'docs/commands.md': page(
    '# Commands',
    'Replies and error texts follow Redis 7.2, in RESP2 and RESP3; [compatibility](compatibility.md) lists the differences. A command that is not here answers `ERR unknown command`.',
    commandSection('Strings', commands.STRING_COMMANDS),
    commandSection('Bitmaps', commands.BITMAP_COMMANDS),
    commandSection('Hashes', commands.HASH_COMMANDS),
    commandSection('Lists', commands.LIST_COMMANDS),
    commandSection('Sets', commands.SET_COMMANDS),
    commandSection('Sorted sets', commands.SORTED_SET_COMMANDS),
    commandSection('Places', commands.GEO_COMMANDS),
    commandSection('Streams', commands.STREAM_COMMANDS),
    commandSection('HyperLogLog', commands.HYPERLOGLOG_COMMANDS),
    commandSection('Bloom filters', commands.BLOOM_COMMANDS),
    commandSection('Keys and databases', commands.KEY_COMMANDS),
    commandSection('Expiry', commands.EXPIRY_COMMANDS),
    commandSection('Sorting', commands.SORT_COMMANDS),
    commandSection('Serialized values', commands.PAYLOAD_COMMANDS),
    commandSection('Transactions', commands.TRANSACTION_COMMANDS),
    commandSection('Publish and subscribe', commands.PUBSUB_COMMANDS),
    commandSection('Client-side caching', commands.TRACKING_COMMANDS),
    commandSection('Scripts and functions', commands.SCRIPTING_COMMANDS),
    commandSection('Memory', commands.MEMORY_COMMANDS),
    commandSection('The node', commands.SERVER_COMMANDS),
    commandSection('Waiting for copies', commands.WAIT_COMMANDS),
    commandSection('Sharded groups', commands.CLUSTER_COMMANDS),
    commandSection('Connections, on nodes and sentinels', commands.CONNECTION_COMMANDS),
    commandSection('Sentinels', commands.SENTINEL_COMMANDS),
  ),
  'docs/options.md': page(
    '# Options',
    'Sizes take the units of Redis: `k`, `m` and `g` are powers of 1000, and `kb`, `mb` and `gb` of 1024. Credentials come from the [environment](operating.md#credentials).',
    ...(['up', 'sentinel', 'node'] as const).map(optionSection),
  ),
};

if (process.argv[1] === import.meta.filename)
  for (const [path, text] of Object.entries(PAGES)) writeFileSync(path, text);
