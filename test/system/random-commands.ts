// Random commands, right and wrong, spelled out from the syntax column of the command table.
import type { Signature } from '../../protocol/commands/signature.ts';
import type { Dice } from '../engine/dice.ts';

const words = (text: string): string[] => text.split(' ');

const INT64_ENDS = words('9223372036854775807 -9223372036854775808');
const NOT_INTEGERS = ['', ' 1', '1 ', ...words('+1 01 -0 1.5 abc 9223372036854775808 -9223372036854775809')];
const LARGE = [...INT64_ENDS, ...words('9007199254740993 -9223372036854775807 2147483648 -2147483649 4294967296')];
const SMALL = words('0 1 2 3 5 10 100 -1 -2 -3 -10 -100');
const FLOATS = words('0.1 0.2 -0.3 1e3 1E-5 .5 5. 3.0e30 1e-30 0x1p4 0x.8 inf -inf nan 1e5000 1e-5000 1e . -0.0 1,5');
const TEXTS = ['', 'a\r\nb', '\0\xff\x80', 'x\0y', ...words('ohmytext mynewtext abcabcabc cabbage hello')];
const BIG_VALUE = 'big'.repeat(23_000);
const KEYS = ['', 'k\0\xff', 'two words', ...words('a b c d ab ba abc {t}1 [a] a*')];
const PATTERNS = ['', ...words('* ** a* *a ? ?? [a-c] [c-a]* [^a]* [a [] [^] [a-] \\[a\\] a\\* *\\ *[\\]] {t}? *b*c')];
const OPTIONS = words('NX XX GT LT GET EX PX KEEPTTL PERSIST DB REPLACE LEN IDX MATCH COUNT SYNC AUTH SETNAME');
/** No small positive number, which as a lifetime would end at different points of the two servers' runs. */
const MISFITS = [...OPTIONS, ...NOT_INTEGERS, ...INT64_ENDS, '0', '-1', 'a\r\nb\r\n', 'x\0y'];

/** Deadlines that are given outright lie before this, in Unix milliseconds, and those from lifetimes after it. */
export const EXACT_DEADLINES_END = 5e12;

export class RandomCommands {
  readonly #dice: Dice;
  #lifetimeCount = 0;

  constructor(dice: Dice) {
    this.#dice = dice;
  }

  next(name: string, { syntax }: Signature): string[] {
    const dice = this.#dice;
    const args = this.#expand(name, syntax.match(/[[\]|]|[^\s[\]|]+/g) ?? []);
    const at = dice.below(args.length + 1);
    // A big value must not slip into a key's place, since only Picket limits a key's length.
    const mayShift = !args.includes(BIG_VALUE);
    if (mayShift && dice.oneIn(6)) args.splice(at, dice.below(2), ...(dice.oneIn(3) ? [] : [dice.pick(MISFITS)]));
    else if (dice.oneIn(12)) args.push(dice.pick(OPTIONS), dice.pick(MISFITS));
    return [dice.oneIn(2) ? name : name.toUpperCase(), ...args];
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
      else if (/^[a-z]/.test(token)) spelled.push(this.#argument(command, token));
      else spelled.push(dice.oneIn(2) ? token : token.toLowerCase());
    }
    return dice.pick(alternatives);
  }

  #argument(command: string, placeholder: string): string {
    const dice = this.#dice;
    const mostly = (usual: string[], unusual: string[]): string => dice.pick(dice.oneIn(5) ? unusual : usual);
    const time = (usual: number): string => mostly([`${usual}`], ['0', '-1', 'soon', ...INT64_ENDS]);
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
        return mostly(SMALL, [...LARGE, ...NOT_INTEGERS, '65520', '536870912']);
      case 'amount':
        return mostly(command === 'incrbyfloat' ? FLOATS : SMALL, [...LARGE, ...NOT_INTEGERS]);
      case 'start':
      case 'end':
      case 'n':
        return mostly(SMALL, [...LARGE, ...NOT_INTEGERS]);
      case 'index':
        return mostly(words('0 1 15'), ['16', '-1', ...LARGE, ...NOT_INTEGERS]);
      case 'pattern':
        return dice.pick(PATTERNS);
      case 'cursor':
        return mostly(['0'], [...NOT_INTEGERS, ...words('18446744073709551615 18446744073709551616 - +')]);
      case 'count':
        return mostly(['1000'], ['0', '-1', ...NOT_INTEGERS]);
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
