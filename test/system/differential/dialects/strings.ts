// Strings, keys, deadlines and the handshake.
import * as table from '../../../../protocol/commands/table.ts';
import { itemsOf } from '../../../node/raw-connection.ts';
import { type Dialect, sorted } from '../dialect.ts';
import { EXACT_DEADLINES_END } from '../random-commands.ts';

const { echo, ping } = table.CONNECTION_COMMANDS;
const { select } = table.SERVER_COMMANDS;
// Redis 7.2 has no comparisons.
const { delifeq: _, ...strings } = table.STRING_COMMANDS;
const JITTER_MS = 60_000;
const TIME_UNITS_MS: Record<string, number> = { ttl: 1000, pttl: 1, expiretime: 1000, pexpiretime: 1 };

function sameTime(name: string, ours: number, theirs: number): boolean {
  const unitMs = TIME_UNITS_MS[name];
  const isExact = theirs < 0 || (name.endsWith('time') && theirs * unitMs < EXACT_DEADLINES_END);
  return isExact ? ours === theirs : ours >= 0 && Math.abs(ours - theirs) * unitMs <= JITTER_MS;
}

export const stringsAndKeys: Dialect = {
  commands: { ...strings, ...table.KEY_COMMANDS, ...table.EXPIRY_COMMANDS, select, echo, ping },
  syntax: { set: strings.set.syntax.replace('|IFEQ expected', '') },
  fillers: ['set'],
  rounds: 600,

  adjust(command, dice) {
    const name = command[0].toLowerCase();
    if (name.startsWith('flush') && !dice.oneIn(10)) return [];
    // A key that is born expired counts in DBSIZE until something finds it, which each server does in its own time.
    return name === 'set' && command.length > 3 ? [command, ['EXISTS', command[1]]] : [command];
  },

  agree([name, ...args], ours, theirs) {
    if (name in TIME_UNITS_MS) return sameTime(name, Number(ours.slice(1)), Number(theirs.slice(1)));
    if (name === 'keys') return sorted(ours) === sorted(theirs);
    if (name === 'randomkey') return ours !== '$-1\r\n' && theirs !== '$-1\r\n';
    if (name !== 'scan') return false;
    const [one, other] = [itemsOf(ours), itemsOf(theirs)];
    const isWholeWalk = args[0] === '0' && [one, other].every(([cursor]) => cursor === '$1\r\n0\r\n');
    return !isWholeWalk || sorted(one[1]) === sorted(other[1]);
  },
};
