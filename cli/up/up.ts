// `picket up`: a whole supervised cluster on this machine, each part in its own process.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from '../../protocol/options.ts';
import type { GroupView, Problem } from '../../protocol/rest.ts';
import type { Credentials } from '../../runtime/credentials.ts';
import { claimDataDirectory } from '../../runtime/data-directory.ts';
import { listenError } from '../../runtime/listener.ts';
import type { Logger } from '../../runtime/logger.ts';
import { StartupError } from '../../runtime/startup-error.ts';
import { Child } from './child.ts';
import { GROUP, HOST, type Layout, layoutOf, type Role, rememberShape } from './layout.ts';
import { welcomeText } from './welcome.ts';

const POLL_MS = 25;
const EXPLAIN_EVERY_MS = 10_000;

/** Finds a clash before anything starts, so that it is one line and not nine processes' worth. */
async function requireFreePorts(ports: readonly number[]): Promise<void> {
  if (new Set(ports).size < ports.length)
    throw new StartupError(
      '--http-port is given to a node or a sentinel; choose one outside the 100 ports from --port',
    );
  for (const port of ports) {
    const server = createServer().listen(port, HOST);
    await once(server, 'listening').catch((error) => {
      throw listenError({ host: HOST, port }, error);
    });
    await once(server.close(), 'close');
  }
}

async function untilHealthy(
  url: string,
  { shape, isShapeGiven }: Layout,
  token: string | undefined,
  logger: Logger,
): Promise<GroupView> {
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
  const declaration = { headers, method: 'PUT', body: JSON.stringify(shape) };
  // A plain restart must not undo what has been declared over REST since.
  let request: RequestInit = isShapeGiven ? declaration : { headers };
  for (let explainAt = performance.now() + EXPLAIN_EVERY_MS; ; await sleep(POLL_MS)) {
    const answer = await fetch(`${url}/v1/groups/${GROUP}`, request)
      .then((response) => response.json() as Promise<GroupView | Problem>)
      .catch(() => undefined);
    if (answer?.status === 'healthy') return answer;
    if (answer && 'shards' in answer) request = { headers };
    else if (answer?.status === 404) request = declaration;
    if (performance.now() < explainAt) continue;
    explainAt += EXPLAIN_EVERY_MS;
    const reason = answer && ('shards' in answer ? answer.waitingFor.join(' ') : answer.detail);
    logger.warn(`not healthy yet: ${reason ?? `no answer from ${url}`}`);
  }
}

/** Not every line is a log entry: a preloaded module may print, and a killed child may leave half a line. */
function entryOf(line: string, logger: Logger): { level: number; [field: string]: unknown } {
  try {
    const entry = JSON.parse(line);
    if (entry.level in logger.levels.labels) return entry;
  } catch {}
  return { level: logger.levels.values.warn, msg: line };
}

function relay(line: string, logger: Logger, leastLevel: number): void {
  const { level, msg, time: _time, name: _name, ...fields } = entryOf(line, logger);
  if (level >= leastLevel) logger[logger.levels.labels[level] as 'info'](fields, '%s', msg);
}

/** Resolves with the way to stop it, as soon as the processes are started. */
export async function startUp(
  settings: Settings<'up'>,
  { token }: Credentials,
  logger: Logger,
): Promise<() => Promise<void>> {
  const { dir } = settings;
  claimDataDirectory(dir);
  const layout = layoutOf(settings);
  await requireFreePorts([...layout.sentinels, ...layout.nodes].flatMap(({ ports }) => ports));
  rememberShape(dir, layout);

  let isUp = false;
  const { info, warn, debug } = logger.levels.values;
  const start = (role: Role): Child => {
    const childLogger = logger.child({}, { msgPrefix: `${role.name}: ` });
    return new Child(role, {
      // The routine news of nine processes starting would push the welcome off the screen.
      logged: (line) => relay(line, childLogger, settings.loglevel === 'debug' ? debug : isUp ? info : warn),
      complained: (line) => childLogger.error('%s', line),
      exited: (cause) => childLogger.warn(`ended with ${cause}, and will be started again`),
    });
  };
  const sentinels = layout.sentinels.map(start);
  const nodes = layout.nodes.map(start);
  const url = `http://${HOST}:${settings.httpPort}`;
  void untilHealthy(url, layout, token, logger).then((group) => {
    isUp = true;
    console.log(welcomeText({ group, sentinels, nodes, url, dir }));
  });

  return async () => {
    logger.level = 'error';
    // Sentinels go first, or they would fail over each node as it stops.
    for (const children of [sentinels, nodes]) await Promise.all(children.map((child) => child.stop()));
    console.log(`Stopped. The data is in ${dir}.`);
  };
}
