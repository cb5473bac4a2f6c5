// Scripts and functions on one node: the sandbox, the limits, the busy rules, and what survives a crash.
import { beforeAll, expect, test } from 'vitest';
import { type Lab, until } from '../harness/lab.ts';
import { type Server, startNode } from '../harness/servers.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { bulk, encode, itemsOf, RawConnection } from './raw-connection.ts';
import { startAgain } from './standalone.ts';

const lab = sharedLab();
const PASSWORD = 'test-password';
const NO_MEMORY = '-ERR not enough memory for the script (lua-max-memory)\r\n';
const COUNTER = "#!lua name=counter\nredis.register_function('count', function(k) return redis.call('incr', k[1]) end)";
let node: Server;
let client: RawConnection;

const start = (owner: Lab): Promise<Server> =>
  startNode(owner, { 'lua-max-memory': '16mb', 'busy-reply-threshold': 20 }, { PICKET_PASSWORD: PASSWORD });
const evaluate = (script: string, ...args: string[]): Promise<string> => client.call('EVAL', script, 0, ...args);
const textIn = (reply: string): string => reply.slice(reply.indexOf('\n') + 1, -2);

async function logIn(server = node, owner = lab): Promise<RawConnection> {
  const connection = await RawConnection.open(owner, server);
  expect(await connection.call('AUTH', PASSWORD)).toBe('+OK\r\n');
  return connection;
}

const untilBusy = (connection: RawConnection) =>
  until('the script to be busy', async () => (await connection.call('PING')).startsWith('-BUSY '));

beforeAll(async () => {
  node = await start(lab);
  client = await logIn();
  await client.call('FUNCTION', 'LOAD', COUNTER);
});

test('keys, arguments and replies are binary-safe, and large integers keep every digit', async () => {
  const value = '\0\xff\r\n'.repeat(100_000);
  const script = "redis.call('set', KEYS[1], ARGV[1]) return redis.call('get', KEYS[1])";
  expect(await client.call('EVAL', script, 1, 'k\0', value)).toBe(bulk(value));
  expect(await evaluate("return redis.call('echo', 7368331685289985)")).toBe(bulk('7368331685289985'));
  expect(await evaluate("return ('%d %x'):format(-2^40, 2^40)")).toBe(bulk('-1099511627776 10000000000'));
  expect(await evaluate("return ('%#o %#.15o'):format(2^33, 2^33)")).toBe(bulk('0100000000000 000100000000000'));
});

test("a script's SELECT and RESP version end with it, even if it fails", async () => {
  await client.call('SET', 'here', 1);
  expect(await evaluate("redis.setresp(3) redis.call('select', 1) error('x')")).toMatch(/^-ERR user_script:1: x /);
  expect(await evaluate("return {redis.call('get', 'here'), redis.call('get', 'no') == false}")).toBe(
    `*2\r\n${bulk('1')}:1\r\n`,
  );
});

test('the globals are these and no others', async () => {
  const names = await evaluate('local names = {} for name in pairs(_G) do names[#names + 1] = name end return names');
  expect(itemsOf(names).map(textIn).sort().join(' ')).toBe(
    'ARGV KEYS _G _VERSION assert bit cjson cmsgpack collectgarbage coroutine error gcinfo getmetatable ipairs ' +
      'load loadstring math next os pairs pcall rawequal rawget rawset redis select server setmetatable string ' +
      'struct table tonumber tostring type unpack xpcall',
  );
});

test.each([
  "rawset(redis, 'call', 1)",
  'setmetatable(string, nil)',
  'table.insert(_G, 1)',
  'select(2, pairs(math)).pi = 3',
  "getmetatable('').__index.len = 1",
  'getmetatable(_G).__index = {}',
])('no script changes what the next one sees: %s', async (script) => {
  expect(await evaluate(script)).toMatch(/^-ERR .*modify a readonly table/);
});

const CHURN = "for i = 1, 400 do local garbage = ('x'):rep(1e5) .. i end return 1";

test.each([
  ["collectgarbage('stop')", CHURN],
  ["collectgarbage('setpause', 1e6) collectgarbage()", CHURN],
  ["collectgarbage('setstepmul', 1)", "return collectgarbage('setstepmul', 200) == 200"],
  ["cjson.encode_number_precision(1) error('x')", "return cjson.encode(1234) == '1234'"],
  [
    'math.randomseed(1)',
    'local a, b = math.random(), math.random() math.randomseed(1) return a ~= math.random() or b ~= math.random()',
  ],
])('a setting ends with its script: %s', async (setting, check) => {
  await evaluate(setting);
  expect(await evaluate(check)).toBe(':1\r\n');
});

test.each([
  ["('abc'):sub(2, 2^40)", bulk('bc')],
  ["('abc'):sub(-2^40, '99999999999')", bulk('abc')],
  ["('abc'):sub(2^40)", bulk('')],
  ["{('abc'):byte(3, 2^53)}", '*1\r\n:99\r\n'],
  ["('abc'):find('b', 2^31)", '$-1\r\n'],
  ["('abc'):match('b', 2^40)", '$-1\r\n'],
])('a position in a string has 64 bits: %s', async (expression, reply) => {
  expect(await evaluate(`return ${expression}`)).toBe(reply);
});

test('one string that is given many times does not get around the limit', async () => {
  const many = "local s, t = ('x'):rep(1e6), {} for i = 1, 7000 do t[i] = s end";
  expect(await evaluate(`${many} redis.call('rpush', 'many', unpack(t))`)).toContain('longer than lua-max-memory');
  expect(await evaluate(`${many} redis.log(redis.LOG_DEBUG, unpack(t)) return redis.call('exists', 'many')`)).toBe(
    ':0\r\n',
  );
});

test('an error that is an empty table is still an error', async () => {
  expect(await evaluate('error({})')).toMatch(/^-ERR unknown error script: /);
});

test('bytecode is loaded in no way', async () => {
  const bytecode = textIn(await evaluate('return string.dump(function() return 1 end)'));
  expect(await evaluate(bytecode)).toMatch(/^-ERR Error compiling script/);
  for (const loading of ['loadstring(ARGV[1])', 'load(function() return table.remove(ARGV) end)'])
    expect(await evaluate(`return select(2, ${loading})`, bytecode)).toContain('unexpected symbol');
});

test.each([
  ['local t = {} while true do t[#t + 1] = ("x"):rep(1e5) .. #t end', NO_MEMORY],
  ['local s = ("x"):rep(1e6) local t = {} for i = 1, 99 do t[i] = s end return cjson.encode(t)', NO_MEMORY],
  ['local t = {("x"):rep(1e5)} for i = 1, 99 do t = {t, t} end return t', 'longer than lua-max-memory'],
  ['local function f() return 1 + f() end return f()', 'stack overflow'],
  ['local function f() return ("x"):gsub(".", f) end return f()', 'C stack overflow'],
  ['local function f() return coroutine.wrap(f)() end return f()', 'C stack overflow'],
  ['return ("a"):rep(3e5):find(("a?"):rep(3e5))', 'stack overflow'],
  ['return assert(loadstring(("("):rep(1e5)))', 'too many syntax levels'],
  ['local j = cjson.new() j.decode_max_depth(1e9) return j.decode(("["):rep(1e6))', 'nested'],
  ['return cmsgpack.unpack(("\\145"):rep(1e6))', 'stack overflow'],
  ['return unpack({}, -2^31, 2^31 - 1)', 'too many results'],
  ['local t = {} t[1] = t return t', '-ERR reached lua stack limit'],
])('a script that runs away gets an error, and scripts and functions go on: %s', async (script, error) => {
  const sha = textIn(await client.call('SCRIPT', 'LOAD', 'return 7'));
  expect(await evaluate(script)).toContain(error);
  expect(await client.call('EVALSHA', sha, 0)).toBe(':7\r\n');
  expect(await client.call('FCALL', 'count', 1, script)).toBe(':1\r\n');
});

test('an argument or a reply that does not fit is refused, and garbage does not add up', async () => {
  expect(await evaluate('return 1', 'x'.repeat(17 << 20))).toBe(NO_MEMORY);
  await client.call('SETRANGE', 'large', 17 << 20, 'x');
  expect(await evaluate("return #redis.call('get', 'large')")).toBe(NO_MEMORY);
  for (let round = 0; round < 10; round++)
    expect(await evaluate(`return #redis.call('getrange', 'large', 1, ${5e6 + round})`)).toBe(`:${5e6 + round}\r\n`);
});

test('the lowest limit holds too', async () => {
  const script = "local t = {} for i = 1, 60 do t[i] = ('x'):rep(1e5) .. i end return #t";
  await client.call('CONFIG', 'SET', 'lua-max-memory', '4mb');
  const underLowest = await evaluate(script);
  await client.call('CONFIG', 'SET', 'lua-max-memory', '16mb');
  expect([underLowest, await evaluate(script)]).toEqual([NO_MEMORY, ':60\r\n']);
});

test('of the scripts that EVAL brought, the 500 used last are kept; loaded ones are kept up to the limit', async () => {
  const shaOf = async (script: string) => textIn(await evaluate('return redis.sha1hex(ARGV[1])', script));
  const shas = [await shaOf('return 0'), await shaOf('return 1'), await shaOf('return 2')];
  await client.pipeline([
    ['SCRIPT', 'FLUSH'],
    ['SCRIPT', 'LOAD', 'return 0'],
    ...Array.from({ length: 500 }, (_, index) => ['EVAL', `return ${index + 1}`, 0]),
    ['EVALSHA', shas[1], 0],
    ['EVAL', 'return 501', 0],
  ]);
  expect(await client.call('SCRIPT', 'EXISTS', ...shas)).toBe('*3\r\n:1\r\n:1\r\n:0\r\n');
  const loads = await client.pipeline([1, 2, 3, 4, 5, 6].map((n) => ['SCRIPT', 'LOAD', `--${`${n}`.repeat(3e6)}`]));
  expect(loads.map((reply) => reply[0]).join('')).toBe('$$$$$-');
  expect(await client.call('SCRIPT', 'FLUSH')).toBe('+OK\r\n');
});

test.each([
  'while true do pcall(function() while true do end end) end',
  'while true do xpcall(error, function() while true do end end) end',
  'coroutine.wrap(function() while true do redis.pcall("ping") end end)()',
])('a busy script is killed from a new connection, which needs the password and then lives on: %s', async (script) => {
  const other = await logIn();
  client.send(encode(['ECHO', 'before']) + encode(['EVAL', script, 0]) + encode(['ECHO', 'after']));
  await untilBusy(other);
  const operator = await RawConnection.open(lab, node);
  expect(await operator.call('SCRIPT', 'KILL')).toMatch(/^-NOAUTH /);
  expect(await operator.call('AUTH', PASSWORD)).toBe('+OK\r\n');
  expect(await operator.call('FUNCTION', 'KILL')).toMatch(/^-BUSY .* SCRIPT KILL/);
  expect(await operator.call('SCRIPT', 'KILL')).toBe('+OK\r\n');
  expect(await client.reply()).toBe(bulk('before'));
  expect(await client.reply()).toMatch(
    /^-ERR Script killed by user with SCRIPT KILL\.\.\. script: \w{40}, on @user_script:1/,
  );
  expect(await client.reply()).toBe(bulk('after'));
  expect(await operator.call('SCRIPT', 'KILL')).toMatch(/^-NOTBUSY /);
  await operator.call('QUIT');
  expect(await operator.untilClosed()).toBe('');
  expect(await (await logIn()).call('PING')).toBe('+PONG\r\n');
});

test('those who come and go while a script is busy leave room for the one who kills it', async () => {
  const other = await logIn();
  await other.call('CONFIG', 'SET', 'maxclients', 30);
  client.send(encode(['EVAL', 'while true do end', 0]));
  await untilBusy(other);
  for (let round = 0; round < 40; round++) {
    const visitor = await logIn();
    visitor.socket.end();
    await visitor.untilClosed();
  }
  expect(await (await logIn()).call('SCRIPT', 'KILL')).toBe('+OK\r\n');
  expect(await client.reply()).toMatch(/^-ERR Script killed/);
});

test('a node that has been busy still stops cleanly', async () => {
  expect(await node.program.end('SIGTERM')).toBe(0);
});

test('what a script wrote before it ran out of memory stays, and survives a crash', async () => {
  const own = testLab();
  const server = await start(own);
  const script = "redis.call('incr', 'n') local s = 'x' while true do s = s .. s end";
  expect(await (await logIn(server, own)).call('EVAL', script, 0)).toBe(NO_MEMORY);
  await server.program.end();
  await startAgain(own, server);
  expect(await (await logIn(server, own)).call('GET', 'n')).toBe(bulk('1'));
});

test('a script that has written cannot be killed, and a stop keeps none of it but all libraries', async () => {
  const own = testLab();
  const server = await start(own);
  const [writer, other] = [await logIn(server, own), await logIn(server, own)];
  await writer.pipeline([
    ['FUNCTION', 'LOAD', COUNTER],
    ['FCALL', 'count', 1, 'n'],
  ]);
  writer.send(encode(['EVAL', "redis.call('incr', 'n') while true do end", 0]));
  await untilBusy(other);
  const operator = await logIn(server, own);
  expect(await operator.call('SCRIPT', 'KILL')).toMatch(/^-UNKILLABLE /);
  operator.send(encode(['SHUTDOWN', 'NOSAVE']));
  expect(await server.program.exited).toBe(0);
  await startAgain(own, server);
  expect(await (await logIn(server, own)).call('FCALL', 'count', 1, 'n')).toBe(':2\r\n');
});
