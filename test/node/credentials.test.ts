// The clients' password, the files that it comes from, and the rule that only loopback may go without it.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createClient } from 'redis';
import { beforeAll, describe, expect, test } from 'vitest';
import { readCredentials } from '../../runtime/credentials.ts';
import { type Environment, freePorts, HOST } from '../harness/lab.ts';
import { ask, connect, type Flags, launchNode, type Server, startNode } from '../harness/servers.ts';
import { sharedLab } from '../harness/test-lab.ts';
import { RawConnection } from './raw-connection.ts';
import { refusalOf } from './standalone.ts';

const PASSWORD = 'sésame ouvre-toi';
const NO_AUTH = '-NOAUTH Authentication required.\r\n';
const lab = sharedLab();

function fileOf(content: string | Buffer): string {
  const path = join(lab.folder(), 'credential.txt');
  writeFileSync(path, content);
  return path;
}

/** Starts a node, checks that it wants a password, and returns it with `PASSWORD`. */
async function startGuarded(flags: Flags, environment: Environment): Promise<Server> {
  const node = await launchNode(lab, flags, environment);
  await node.program.says(/listening on/);
  expect(await (await RawConnection.open(lab, node)).call('DBSIZE')).toBe(NO_AUTH);
  return { ...node, password: PASSWORD };
}

describe('a node with PICKET_PASSWORD', () => {
  const passwordBytes = Buffer.from(PASSWORD).toString('latin1');
  let node: Server;

  beforeAll(async () => {
    node = await startNode(lab, {}, { PICKET_PASSWORD: PASSWORD });
  });

  test('runs nothing before AUTH, after a wrong one or after RESET', async () => {
    const connection = await RawConnection.open(lab, node);
    const wrong = expect.stringMatching(/^-WRONGPASS /);
    const steps = [
      [['SET', 'k', 'v'], NO_AUTH],
      [['INFO'], NO_AUTH],
      [['HELLO', 3], expect.stringMatching(/^-NOAUTH /)],
      [['AUTH', ''], wrong],
      [['AUTH', passwordBytes.slice(0, -1)], wrong],
      [['AUTH', 'admin', passwordBytes], wrong],
      [['HELLO', 3, 'AUTH', 'default', 'guess'], wrong],
      [['GET', 'k'], NO_AUTH],
      [['AUTH', passwordBytes], '+OK\r\n'],
      [['GET', 'k'], '$-1\r\n'],
      [['RESET'], '+RESET\r\n'],
      [['GET', 'k'], NO_AUTH],
    ] as const;
    expect(await connection.pipeline(steps.map(([command]) => command))).toEqual(steps.map(([, reply]) => reply));
  });

  test.each([2, 3] as const)('lets in ioredis and node-redis over RESP%i', async (protocol) => {
    await connect(lab, node, { protocol, enableReadyCheck: true }).set('shared', protocol);
    const client = createClient({ url: `redis://${node.host}:${node.port}`, password: PASSWORD, RESP: protocol });
    lab.defer(() => client.destroy());
    await client.connect();
    expect(await client.get('shared')).toBe(`${protocol}`);
  });

  test.each([
    ['arguments', '*11\r\n', 'multibulk'],
    ['bytes', '*2\r\n$4\r\nAUTH\r\n$16385\r\n', 'bulk'],
  ])('refuses a stranger who announces too many %s', async (_, request, kind) => {
    const connection = await RawConnection.open(lab, node);
    expect(await connection.send(request).untilClosed()).toBe(
      `-ERR Protocol error: unauthenticated ${kind} length\r\n`,
    );
  });

  test('takes a large request that comes in the same write as AUTH', async () => {
    const connection = await RawConnection.open(lab, node);
    const replies = await connection.pipeline([
      ['AUTH', passwordBytes],
      ['APPEND', 'large', 'v'.repeat(2 << 20)],
    ]);
    expect(replies).toEqual(['+OK\r\n', `:${2 << 20}\r\n`]);
  });
});

test('--requirepass sets the password too, which is never shown', async () => {
  const node = await startGuarded({ requirepass: PASSWORD }, {});
  const shown = [await ask(lab, node, 'CONFIG', 'GET', '*'), await ask(lab, node, 'INFO', 'all'), node.program.output];
  expect(shown.join()).toContain('appendonly');
  expect(shown.join()).not.toContain('ouvre-toi');
});

describe('a credential file', () => {
  test('from Notepad opens a node', async () => {
    const node = await startGuarded({}, { PICKET_PASSWORD_FILE: fileOf(`\ufeff${PASSWORD}\r\n\r\n`) });
    expect(await ask(lab, node, 'DBSIZE')).toBe(0);
  });

  test.each([
    ['no line end', PASSWORD],
    ['LF', `${PASSWORD}\n`],
    ['CRLF', `${PASSWORD}\r\n`],
    ['a byte-order mark', `\ufeff${PASSWORD}`],
    ['blank lines and blanks around it', `\n ${PASSWORD} \t\r\n\r\n\n`],
  ])('may have %s', (_, content) => {
    const path = fileOf(content);
    const environment = { PICKET_SECRET_FILE: path, PICKET_PASSWORD_FILE: path, PICKET_TOKEN_FILE: path };
    expect(readCredentials(environment)).toEqual({ secret: PASSWORD, password: PASSWORD, token: PASSWORD });
  });

  test.each([
    ['blank', '\ufeff\r\n', 'is empty'],
    ['two lines', 'one\ntwo\n', 'is not one line of UTF-8 text'],
    ['UTF-16', Buffer.from('\ufeffsecret\r\n', 'utf16le'), 'is not one line of UTF-8 text'],
    ['Latin-1', Buffer.from(PASSWORD, 'latin1'), 'is not one line of UTF-8 text'],
  ])('is refused if it is %s', (_, content, fault) => {
    const path = fileOf(content);
    expect(() => readCredentials({ PICKET_TOKEN_FILE: path })).toThrow(
      `PICKET_TOKEN_FILE names ${path}, which ${fault}`,
    );
  });

  test('that is missing stops the node, and does not leave it open', async () => {
    const { program } = await launchNode(lab, {}, { PICKET_PASSWORD_FILE: join(lab.folder(), 'absent') });
    expect(await refusalOf(program)).toMatch(/^PICKET_PASSWORD_FILE cannot be read: ENOENT.*absent/);
  });

  test('is refused beside the variable itself', () => {
    const environment = { PICKET_PASSWORD: 'one', PICKET_PASSWORD_FILE: fileOf('two') };
    expect(() => readCredentials(environment)).toThrow('both PICKET_PASSWORD and PICKET_PASSWORD_FILE are set');
  });
});

test('a variable whose bytes are not UTF-8 is refused', () => {
  // Node has already replaced such bytes by the time that a program sees its environment.
  expect(() => readCredentials({ PICKET_PASSWORD: 's\ufffdsame' })).toThrow('PICKET_PASSWORD is not UTF-8 text');
});

test.each([
  ['no password', false, {}, 'PICKET_PASSWORD'],
  ['an empty one', false, { PICKET_PASSWORD: '' }, 'PICKET_PASSWORD'],
  ['sentinels and no secret', true, { PICKET_PASSWORD: 'p' }, 'PICKET_SECRET'],
])(
  '--bind beyond loopback is refused with %s, before anything is made',
  async (_, supervised, environment, missing) => {
    // An address kept for documentation, which could not be bound even if the rule were broken.
    const bind = '192.0.2.1';
    const flags: Flags = supervised ? { group: 'main', sentinels: `${HOST}:${await freePorts()}` } : {};
    const { program, dir } = await launchNode(lab, { ...flags, bind, dir: join(lab.folder(), 'data') }, environment);
    expect(await refusalOf(program)).toBe(`--bind ${bind} is open to other machines, so ${missing} must be set`);
    expect(existsSync(dir)).toBe(false);
  },
);
