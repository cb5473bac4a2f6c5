// Scripts, their libraries and their errors give the same bytes on Picket as on Redis 7.2.
import { beforeAll, expect, test } from 'vitest';
import { Dice } from '../../engine/dice.ts';
import { startNode } from '../../harness/servers.ts';
import { sharedLab } from '../../harness/test-lab.ts';
import { RawConnection } from '../../node/raw-connection.ts';
import { expectAgreement, startPeer } from './comparing.ts';
import { words } from './dialect.ts';

const lab = sharedLab();
const SEED = process.env.SEED ?? '';
let connections: RawConnection[];

beforeAll(async () => {
  const servers = await Promise.all([startNode(lab), startPeer(lab)]);
  connections = await Promise.all(servers.map((server) => RawConnection.open(lab, server)));
});

const lines = (text: string): string[] => text.trim().split('\n');
const evaluating = (script: string, ...args: string[]): string[] => ['EVAL', script, '0', ...args];
const many = <Item>(count: number, draw: () => Item): Item[] => Array.from({ length: count }, draw);

const SCRIPTS = lines(String.raw`
return {1, 'a\0b', 3.9, -3.9, true, false, {}, {{2}}, nil, 5}
return {2^53, -2^53, 2^62, tostring(10/2), tostring(2^53), 1e15 .. '', tostring(1/0), 7 % -3}
return {{ok='a\r\nb\0c'}, {err='E x\ny'}, {double=1.5}, {double=1/0}, {big_number='1\n2'}, {ok=1, 7}, type, cjson.null}
return {{map={a=1}}, {set={a=true}}, {map={[{1}]={2}}}, {verbatim_string={format='md', string='x'}}, {verbatim_string={}}}
redis.setresp(3) return {true, false, redis.call('get', 'none'), 1}
redis.setresp(3) redis.call('zadd', 'z', 1.5, 'm', 'inf', 'n') return {redis.call('zscore', 'z', 'm').double .. '', redis.call('zrange', 'z', 0, -1, 'withscores')}
redis.setresp(3) redis.call('hset', 'h', 'f', 'v') redis.call('sadd', 's', 'm') return {redis.call('hgetall', 'h').map.f, redis.call('smembers', 's')}
redis.call('mset', 'a', 0.1, 'b', 1e21, 'c', 7368331685289985, 'd', -0, 'e', 1/3, 'f', 2^62, 'g', -1/0, 'i', 1e-7) return redis.call('mget', 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'i')
redis.call('set', 'n', '9223372036854775806') return {tostring(redis.call('incr', 'n')), redis.call('decrby', 'm', 5)}
return {redis.call('lpop', 'none', 1), redis.call('blpop', 'none', 0), redis.call('type', 'none'), redis.call('ping')}
return redis.call('incr', 'h')
return redis.pcall('incr', 'h')
return {redis.pcall('incr', 'h'), pcall(redis.call, 'incr', 'h')}
return {xpcall(function() redis.call('incr', 'h') end, function(e) return type(e) end)}
return redis.call('multi')
return redis.call()
return {redis.error_reply('x'), redis.error_reply('-A b'), redis.error_reply('A \r\nb\n'), redis.error_reply(1), redis.status_reply()}
return {redis.sha1hex('\255'), redis.sha1hex(1), redis.sha1hex({}), redis.replicate_commands(), redis.breakpoint(), redis.acl_check_cmd('get', 'a')}
redis.setresp(4)
redis.set_repl(9)
redis.log(9, 'x')
redis.log('x')
error('plain')
error('bare', 0)
error()
error(5)
error(true)
error({err='MINE own'})
local x = nil; return x.y
return #5
return (
return missing
missing = 1
return _G[{}]
string.rep = nil
rawset(_G, 'x', 1)
table.insert(math, 1)
getmetatable('').__index = nil
getmetatable('').__index.rep = nil
return {rawget(_G, 'type') == type, rawget(_G, 'x') == nil, next(bit) ~= nil, _VERSION}
local names = {} for name in pairs(string) do names[#names+1] = name end table.sort(names) return names
return {loadstring('return 1 + 1')(), select(2, loadstring('(', 'name')), select(2, loadstring('return +'))}
local parts = {'return ', 4, '2'} return load(function() return table.remove(parts, 1) end)()
return {load(function() return {} end) == nil, load(error) == nil}
setfenv(1, {})
newproxy()
setmetatable(_G, {})
local function f() return 1 + f() end return f()
local step = coroutine.wrap(function() for i = 1, 3 do coroutine.yield(redis.call('incr', 'steps')) end end) return {step(), step(), cjson.encode({step()})}
return {coroutine.resume(coroutine.create(function() cjson.decode('[') end))}
return {tonumber('ffffffffff', 16), tonumber(' 0x1F ', 16), tonumber('zz', 36), tonumber('777777777777', 8), tostring(tonumber('9', 8)), tonumber('0x1ffffffff'), tonumber('007'), tonumber('-12'), tostring(tonumber(''))}
return tonumber('1', 99)
math.randomseed(42) return {math.random(1000000), math.random(-5, 5), tostring(math.random())}
math.randomseed(-7) return {math.random(1000000), pcall(math.random, 0)}
return string.format('%d %s %5.2f %q %%', 2^40, -5, -1.5, 'a\n')
return string.format('%d', 'x')
return {cjson.encode({}), cjson.encode({1, nil, 3}), cjson.encode({[5.5]=1}), cjson.encode('/\0\127\255"\b'), cjson.encode({a={b=cjson.null}}), cjson.encode(-0.0)}
return cjson.encode({[100]=1})
return cjson.encode({type})
return cjson.encode({[true]=1})
return cjson.encode(1/0)
return cjson.encode()
local t = {} t[1] = t return cjson.encode(t)
return cjson.decode(string.rep('[', 2000))
local j = cjson.new() j.encode_sparse_array(true) j.encode_number_precision(3) j.encode_invalid_numbers('null') return {j.encode({[100]=1234.5}), j.encode(1/0), cjson.encode(1234.5), j.encode_sparse_array()}
local j = cjson.new() j.decode_invalid_numbers(false) return {select(2, pcall(j.decode, '0x1')), select(2, pcall(j.decode, 'nan')), j.decode('-1')}
cjson.encode_max_depth(0)
cjson.encode_keep_buffer('maybe')
return cmsgpack.pack({1, 2, {a=1}}, nil, type, 'x', {[2]=1}, 1.5, 0.1, 1/0, string.rep('x', 300))
return cmsgpack.pack()
return {cmsgpack.unpack_limit('\1\2\3', 2, 0)}
return {cmsgpack.unpack_one('\1\2', 5)}
return {struct.size('!4bi8hd'), struct.unpack('>Bc0s', '\2abc\0')}
return struct.pack('c5', 'ab')
return struct.pack('i')
return struct.pack('y', 1)
return struct.unpack('s', 'abc')
return struct.size('s')
return bit.band()
`);

test.each([2, 3])('chosen scripts, in RESP%i', async (protocol) => {
  for (const connection of connections) await connection.pipeline([['HELLO', protocol], ['FLUSHALL']]);
  await expectAgreement(
    connections,
    SCRIPTS.map((script) => evaluating(script)),
  );
});

test('shebangs, key counts and libraries', async () => {
  const library = (name: string, body: string): string => `#!lua name=${name}\n${body}`;
  const registering = (name: string): string => `redis.register_function('${name}', function(k, a) return {k, a} end)`;
  const named = `redis.register_function{function_name='Ro', description='d', flags={'NO-WRITES', 'allow-stale'}, callback=function() redis.call('set', 'a', 1) end}`;
  const shebangs = [
    '#!lua',
    '#!lua\n',
    '#!x\n',
    '#!lua "\n',
    '#!lua flags=,\n',
    '#!lua flags=no-cluster\n',
    '#!lua a\n',
  ];
  const counts = words('1 2 3 -1 x 01');
  const replies = await expectAgreement(connections, [
    ...shebangs.flatMap((line) => ['EVAL', 'EVAL_RO'].map((name) => [name, `${line}error('x')`, '0'])),
    ...counts.map((count) => ['EVAL', 'return {KEYS, ARGV}', count, 'a', '\0\xff']),
    ...[
      ...words('x #!lua #!lua\n #!js\tname=a\n'),
      library('a-b', ''),
      library('a NAME=b', ''),
      library('a', ''),
      library('a', '('),
      library('a', 'error("x")'),
      library('a', 'local x = string.rep'),
      library('a', registering('f') + registering('f')),
      library('a', registering('f')),
      library('a', registering('g')),
      library('b', registering('F')),
      library('b', named),
    ].map((source) => ['FUNCTION', 'LOAD', source]),
    ...counts.map((count) => ['FCALL', 'F', count, 'a', 'b']),
    ...lines(`
FCALL_RO f 0
FCALL_RO ro 0
FCALL none x
FUNCTION LIST LIBRARYNAME B* WITHCODE
FUNCTION STATS
FUNCTION DELETE A
FUNCTION DELETE a
FUNCTION RESTORE x
FUNCTION RESTORE x y
FUNCTION FLUSH x
FUNCTION KILL
SCRIPT FLUSH x
EVALSHA x x
FUNCTION DUMP`).map(words),
  ]);
  const payload = (replies.at(-1) as string).replace(/^.*\r\n/, '').slice(0, -2);
  const restores = ['APPEND', 'REPLACE', 'FLUSH'].map((policy) => ['FUNCTION', 'RESTORE', payload, policy]);
  expect(await expectAgreement(connections, [...restores, ['FUNCTION', 'LIST']])).toContain('+OK\r\n');
});

test('random JSON, MessagePack, formats and bit operations', async () => {
  const dice = new Dice(`libraries${SEED}`);
  const text = (pieces: string[], most: number): string => many(dice.below(most), () => dice.pick(pieces)).join('');
  const number = (): string =>
    `${dice.pick([1, -1]) * (2 ** dice.below(62) + dice.pick([0, 0, -1, 1, 0.5, 0.1, dice.below(1000)]))}`;
  const jsonPieces = [
    ...words(`[ [ ] ] { } , , : " "a" "k": 1 0 - . e + x 12345678901234567 true null nul inf NaN`),
    ...words(String.raw`\ \n \u00e9 \ud83d \ude00 \u12 "\u0000\/" {"a":[1,2.5]}`),
    ...[' ', '\0', '\xff'],
  ];
  const tags = [
    ...'\0\x01\x02\x7f\x81\x91\x92\xa1\xc1\xc3\xc4\xca\xcb\xcc\xcd\xce\xcf\xd0\xd1\xd2\xd3\xd9\xda\xdc\xde\xff',
  ];
  const packOptions = words('b B h H l L T i I i3 I7 i8 f d x < > ! !2');
  const draws = [
    () => evaluating('return cjson.encode(cjson.decode(ARGV[1]))', text(jsonPieces, 6)),
    () => evaluating('return cjson.encode(cjson.decode(ARGV[1]))', `["${text(jsonPieces, 4)}"]`),
    () => evaluating('return cjson.encode(ARGV[1] + 0)', number()),
    () => evaluating('return cmsgpack.pack(cmsgpack.unpack(ARGV[1]))', text(tags, 12)),
    () => evaluating('local p = cmsgpack.pack(ARGV[1] + 0) return {p, cmsgpack.unpack(p)}', number()),
    () =>
      evaluating(
        'local p = struct.pack(unpack(ARGV)) return {p, struct.size(ARGV[1]), cmsgpack.pack(struct.unpack(ARGV[1], p))}',
        text(packOptions, 5),
        ...many(4, number),
      ),
    () =>
      evaluating(
        'return string.format(ARGV[1], ARGV[2], ARGV[3] + 0)',
        many(
          2,
          () => `%${text([...'-+ #0'], 3)}${dice.pick(['', '5', '24', '.20', '22.3'])}${dice.pick([...'diuxXo'])}`,
        ).join('%%'),
        ...many(2, number),
      ),
    () =>
      evaluating(
        'return bit[ARGV[1]](unpack(ARGV, 2))',
        dice.pick(words('tobit bnot bswap band bor bxor lshift rshift arshift rol ror tohex')),
        ...many(1 + dice.below(3), () => dice.pick([number(), `${dice.below(80) - 40}`])),
      ),
  ];
  const replies = await expectAgreement(
    connections,
    many(8000, () => dice.pick(draws)()),
  );
  expect(new Set(replies).size).toBeGreaterThan(2000);
});
