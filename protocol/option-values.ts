// The kinds of value that options have: how each is read from text, and written back.
import { type Address, formatAddress, parseAddress } from './address.ts';
import { GROUP_NAME_PATTERN } from './topology.ts';

/** Parsers throw this, with what a good value looks like. */
export class BadValue extends Error {
  /** The same in Redis's words, for CONFIG SET. */
  readonly reason: string;

  constructor(message: string, reason = message) {
    super(message);
    this.reason = reason;
  }
}

export interface SaveRule {
  readonly seconds: number;
  readonly changes: number;
}

/** Zero turns a limit off. The soft one must be passed for `softSeconds` without a break. */
export interface OutputLimit {
  readonly hardBytes: number;
  readonly softBytes: number;
  readonly softSeconds: number;
}

export type OutputLimits = Readonly<Record<'normal' | 'replica' | 'pubsub', OutputLimit>>;

export interface ValueKind<Value> {
  readonly placeholder: string;
  parse(text: string): Value;
  format(value: Value): string;
}

function expected(what: string, reason?: string): never {
  throw new BadValue(`expected ${what}`, reason);
}

const between = (least: number, most: number): string =>
  `argument must be between ${least} and ${most === Number.MAX_SAFE_INTEGER ? 2n ** 63n - 1n : most} inclusive`;

export const matching = (placeholder: string, pattern: RegExp, what: string): ValueKind<string> => ({
  placeholder,
  parse: (text) => (pattern.test(text) ? text : expected(what)),
  format: String,
});

export const integer = (placeholder: string, least: number, most: number): ValueKind<number> => ({
  placeholder,
  parse(text) {
    const what = `a whole number from ${least} to ${most}`;
    if (!/^-?\d+$/.test(text)) expected(what, "argument couldn't be parsed into an integer");
    // Redis's counts go up to 2^63, and all that large mean the same.
    const value = +text <= 2 ** 63 ? Math.min(+text, Number.MAX_SAFE_INTEGER) : +text;
    return value >= least && value <= most ? value : expected(what, between(least, most));
  },
  format: String,
});

export const oneOf = <const Word extends string>(...words: Word[]): ValueKind<Word> => ({
  placeholder: words.join('|'),
  parse: (text) =>
    words.find((word) => word === text.toLowerCase()) ??
    expected(`one of ${words.join(', ')}`, `argument(s) must be one of the following: ${words.join(', ')}`),
  format: String,
});

const UNITS: Record<string, number> = { '': 1, b: 1, k: 1e3, kb: 2 ** 10, m: 1e6, mb: 2 ** 20, g: 1e9, gb: 2 ** 30 };

export const size = (least: string, most: string): ValueKind<number> => {
  const bytesIn = (text: string): number => {
    const [, digits, unit] = /^(\d+)([kmg]?b?)$/.exec(text.toLowerCase()) ?? [];
    return Number(digits) * UNITS[unit];
  };
  return {
    placeholder: 'SIZE',
    parse(text) {
      const [bytes, leastBytes, mostBytes] = [text, least, most].map(bytesIn);
      if (bytes >= leastBytes && bytes <= mostBytes) return bytes;
      const reason = Number.isNaN(bytes) ? 'argument must be a memory value' : between(leastBytes, mostBytes);
      return expected(`a size from ${least} to ${most}`, reason);
    },
    format: String,
  };
};

export const yesOrNo: ValueKind<boolean> = {
  placeholder: 'yes|no',
  parse: (text) =>
    /^(yes|no)$/i.test(text)
      ? text.toLowerCase() === 'yes'
      : expected('one of yes, no', "argument must be 'yes' or 'no'"),
  format: (value) => (value ? 'yes' : 'no'),
};

export const addresses: ValueKind<readonly Address[]> = {
  placeholder: 'HOST:PORT,...',
  parse(text) {
    const list = text.split(',').map((item) => parseAddress(item) ?? expected('host:port pairs separated by commas'));
    return new Set(list.map(formatAddress)).size === list.length ? list : expected('each address only once');
  },
  format: (list) => list.map(formatAddress).join(),
};

export const saveRules: ValueKind<readonly SaveRule[]> = {
  placeholder: '"SECONDS CHANGES ..."',
  parse(text) {
    if (!/^\s*(\d+\s+\d+(\s+|$))*$/.test(text))
      expected('pairs of seconds and changes in quotes, as in "60 1000", or ""', 'Invalid save parameters');
    return Array.from(text.matchAll(/(\d+)\s+(\d+)/g), (pair) => ({ seconds: +pair[1], changes: +pair[2] }));
  },
  format: (rules) => rules.map(({ seconds, changes }) => `${seconds} ${changes}`).join(' '),
};

export const USUAL_OUTPUT_LIMITS = 'normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60';

export const outputLimits: ValueKind<OutputLimits> = {
  placeholder: '"CLASS HARD SOFT SECONDS ..."',
  parse(text) {
    if (!/^\s*((normal|replica|slave|pubsub)(\s+\S+){3}(\s+|$))+$/i.test(text))
      expected('normal, replica or pubsub, two sizes and seconds, in quotes, as in "replica 256mb 64mb 60"');
    const [bytes, seconds] = [size('0', '1024gb'), integer('', 0, 1_000_000)];
    const classes = `${USUAL_OUTPUT_LIMITS} ${text.toLowerCase()}`.matchAll(/(\S+)\s+(\S+)\s+(\S+)\s+(\S+)/g);
    const entries = Array.from(classes, ([, name, hard, soft, time]) => [
      name === 'slave' ? 'replica' : name,
      { hardBytes: bytes.parse(hard), softBytes: bytes.parse(soft), softSeconds: seconds.parse(time) },
    ]);
    return Object.fromEntries(entries);
  },
  // Redis's CONFIG GET still calls the replicas' class by its old name.
  format: ({ normal, replica, pubsub }) =>
    Object.entries({ normal, slave: replica, pubsub })
      .map(([name, { hardBytes, softBytes, softSeconds }]) => `${name} ${hardBytes} ${softBytes} ${softSeconds}`)
      .join(' '),
};

export const host: ValueKind<string> = {
  ...matching('HOST', /./, ''),
  parse: (text) => (/^[\w.:-]{1,253}$/.test(text) ? text.toLowerCase() : expected('one IP address or host name')),
};
export const count = integer('COUNT', 0, Number.MAX_SAFE_INTEGER);
export const port = integer('PORT', 1, 65535);
export const name = matching(
  'NAME',
  new RegExp(GROUP_NAME_PATTERN),
  'up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit',
);

/** What `A` stands for, in the order in which Redis spells them back. */
const EVENT_CLASSES = 'g$lshzxetd';

export const eventClasses: ValueKind<string> = {
  placeholder: 'CLASSES',
  parse(text) {
    if (!/^[AKEg$lshzxetmdn]*$/.test(text))
      expected('letters among AKEg$lshzxetmdn', "Invalid event class character. Use 'Ag$lshzxeKEtmdn'.");
    const among = (letters: string): string => [...letters].filter((letter) => text.includes(letter)).join('');
    const hasAll = text.includes('A') || among(EVENT_CLASSES) === EVENT_CLASSES;
    return `${hasAll ? 'A' : among(EVENT_CLASSES)}${among('nKEm')}`;
  },
  format: String,
};

export const percentiles: ValueKind<readonly number[]> = {
  placeholder: '"PERCENT ..."',
  parse(text) {
    const list = text.split(' ').filter(Boolean).map(Number);
    const what = 'up to 100 numbers from 0 to 100, in quotes';
    if (list.length > 100 || list.some(Number.isNaN))
      expected(what, 'Invalid latency-tracking-info-percentiles parameters');
    if (list.some((percent) => percent < 0 || percent > 100))
      expected(what, 'latency-tracking-info-percentiles parameters should sit between [0.0,100.0]');
    return list;
  },
  format: (list) => list.join(' '),
};

const levels = oneOf('debug', 'info', 'warn', 'error', 'silent');
const REDIS_LEVELS = new Map(Object.entries({ verbose: 'debug', notice: 'info', warning: 'warn', nothing: 'silent' }));

export const logLevel: typeof levels = {
  ...levels,
  parse: (text) => levels.parse(REDIS_LEVELS.get(text.toLowerCase()) ?? text),
};
