// Random commands, right and wrong, spelled out from the syntax column of the command table.
import type { Dice } from '../../engine/dice.ts';
import { type Dialect, FLOATS, INT64_ENDS, KEYS, LARGE, mostly, NOT_INTEGERS, SMALL, TEXTS, words } from './dialect.ts';

const BIG_VALUE = 'big'.repeat(23_000);
const PATTERNS = ['', ...words('* ** a* *a ? ?? [a-c] [c-a]* [^a]* [a [] [^] [a-] \\[a\\] a\\* *\\ *[\\]] {t}? *b*c')];
const OPTIONS = words('NX XX GT LT GET EX PX KEEPTTL PERSIST DB REPLACE LEN IDX MATCH COUNT SYNC AUTH SETNAME');
/** No small positive number, which as a lifetime would end at different points of the two servers' runs. */
const MISFITS = [...OPTIONS, ...NOT_INTEGERS, ...INT64_ENDS, '0', '-1', 'a\r\nb\r\n', 'x\0y'];

/** Deadlines that are given outright lie before this, in Unix milliseconds, and those from lifetimes after it. */
export const EXACT_DEADLINES_END = 5e12;

export class RandomCommands {
  readonly #dice: Dice;
  readonly #vocabulary: Dialect['vocabulary'];
  #lifetimeCount = 0;

  constructor(dice: Dice, vocabulary?: Dialect['vocabulary']) {
    this.#vocabulary = vocabulary;
    this.#dice = dice;
  }

  next(name: string, syntax: string): string[] {
    const dice = this.#dice;
    const args = this.#expand(name, syntax.match(/[[\]|]|[^\s[\]|]+/g) ?? []);
    const at = dice.below(args.length + 1);
    // A big value must not slip into a key's place, since only Picket limits a key's length.
    const mayShift = !args.includes(BIG_VALUE);
    if (mayShift && dice.oneIn(6)) args.splice(at, dice.below(2), ...(dice.oneIn(3) ? [] : [dice.pick(MISFITS)]));
    else if (dice.oneIn(12)) args.push(dice.pick(OPTIONS), dice.pick(MISFITS));
    return [...(dice.oneIn(2) ? name : name.toUpperCase()).split('|'), ...args];
  }

  /** Consumes tokens up to the bracket that closes the group, and spells one of its alternatives. */
  #expand(command: string, tokens: string[]): string[] {
    const dice = this.#dice;
    const alternatives: string[][] = [[]];
    for (let token = tokens.shift(); token !== undefined && token !== ']'; token = tokens.shift()) {
      const spelled = alternatives[alternatives.length - 1];
      if (token === '|') alternatives.push([]);
      else if (token === '[') spelled.push(...dice.pick([[], this.#expand(command, tokens)]));
      else if (token === '...') spelled.push(...dice.pick([[], spelled]));
      else if (/^[a-z]/.test(token))
        spelled.push(...[this.#vocabulary?.[token]?.(dice, command) ?? this.#argument(command, token)].flat());
      else spelled.push(dice.oneIn(2) ? token : token.toLowerCase());
    }
    return dice.pick(alternatives);
  }

  #argument(command: string, placeholder: string): string {
    const dice = this.#dice;
    const time = (usual: number): string => mostly(dice, [`${usual}`], ['0', '-1', 'soon', ...INT64_ENDS]);
    switch (placeholder) {
      case 'key':
      case 'newkey':
      case 'source':
      case 'destination':
        return dice.pick(KEYS);
      case 'value':
      case 'message':
        return dice.oneIn(150) ? BIG_VALUE : dice.pick(dice.pick([TEXTS, TEXTS, SMALL, LARGE, FLOATS]));
      case 'seconds':
        return time(this.#lifetimeSeconds());
      case 'milliseconds':
        return time(1000 * this.#lifetimeSeconds());
      case 'unix-seconds':
        return time(dice.oneIn(8) ? 1000 : 4e9 + dice.below(4));
      case 'unix-milliseconds':
        return time(dice.oneIn(8) ? 1000 : 4e12 + 250 * dice.below(16));
      case 'offset':
        return mostly(dice, SMALL, [...LARGE, ...NOT_INTEGERS, '65520', '536870912']);
      case 'amount':
        return mostly(dice, command === 'incrbyfloat' ? FLOATS : SMALL, [...LARGE, ...NOT_INTEGERS]);
      case 'start':
      case 'end':
      case 'n':
        return mostly(dice, SMALL, [...LARGE, ...NOT_INTEGERS]);
      case 'index':
        return mostly(dice, words('0 1 15'), ['16', '-1', ...LARGE, ...NOT_INTEGERS]);
      case 'pattern':
        return dice.pick(PATTERNS);
      case 'cursor':
        return mostly(dice, ['0'], [...NOT_INTEGERS, ...words('18446744073709551615 18446744073709551616 - +')]);
      case 'count':
        return mostly(dice, ['1000'], ['0', '-1', ...NOT_INTEGERS]);
      case 'type':
        return dice.pick(words('string STRING hash nothing'));
      case 'user':
      case 'password':
      case 'name':
        return dice.pick(['default', 'other', 'two words', '']);
      default:
        throw new Error(`no arguments are known for "${placeholder}" in ${command}`);
    }
  }

  /** Each is far from every other, so GT and LT never hang on the moment at which a command ran. */
  #lifetimeSeconds(): number {
    return 4e9 + 1000 * ((++this.#lifetimeCount * 7919) % 100_003);
  }
}
