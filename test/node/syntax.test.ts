// The arguments in COMMAND DOCS say what the syntax column says.
import { expect, test } from 'vitest';
import { parseSyntax, type SyntaxArgument } from '../../protocol/commands/syntax.ts';

function outline({ name, type, token, flags, parts }: SyntaxArgument): string {
  const body = parts.length > 0 ? `(${parts.map(outline).join(type === 'oneof' ? '|' : ' ')})` : name;
  const marks = { optional: '?', multiple: '+', multiple_token: '+' };
  return (
    (type === 'pure-token' ? token : token ? `${token}=${body}` : body) + flags.map((flag) => marks[flag]).join('')
  );
}

test.each([
  ['key value [key value ...]', '(key value)+'],
  ['key [element ...] [COUNT count]', 'key element?+ COUNT=count?'],
  ['[NX|XX|IFEQ value] [EX seconds|PX ms|KEEPTTL]', '(NX|XX|IFEQ=value)? (EX=seconds|PX=ms|KEEPTTL)?'],
  ['key BEFORE|AFTER pivot LEFT|RIGHT LEFT|RIGHT', 'key (BEFORE|AFTER) pivot (LEFT|RIGHT) (LEFT|RIGHT)'],
  ['[WEIGHTS weight [weight ...]] [BY SUM|BY MIN|BY MAX]', 'WEIGHTS=weight?+ BY=(SUM|MIN|MAX)?'],
  ['[GET pattern [GET pattern ...]]', 'GET=pattern?++'],
  ['[MAXLEN|MINID [=|~] threshold] *|id', '((MAXLEN|MINID) (=|~)? threshold)? (*|id)'],
])('%s', (syntax, expected) => {
  expect(parseSyntax(syntax).map(outline).join(' ')).toBe(expected);
});
