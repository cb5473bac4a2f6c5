// Declares a group unless it exists, so that a later start does not undo what an admin has changed since.
// Usage: PICKET_TOKEN_FILE=PATH node declare-group.mjs GROUP_URL DECLARATION
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const MOST_ATTEMPTS = 120;
const RETRY_MS = 500;
const REQUEST_TIMEOUT_MS = 10_000;

const [groupUrl, declaration] = process.argv.slice(2);
const authorization = `Bearer ${readFileSync(process.env.PICKET_TOKEN_FILE, 'utf8').trim()}`;

/** An answer that asking again would not change. */
class Refusal extends Error {}

async function request(url, method, body) {
  const headers = { authorization, ...(body && { 'content-type': 'application/json' }) };
  const response = await fetch(url, { method, body, headers, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
  if (response.ok) return response.json();
  const message = `${method} ${url} answered ${response.status}: ${await response.text()}`;
  throw response.status < 500 ? new Refusal(message) : new Error(message);
}

async function declare() {
  const name = groupUrl.split('/').at(-1);
  const { stale, groups } = await request(new URL('../topology', groupUrl), 'GET');
  if (stale) throw new Error('the sentinels have no leader');
  if (groups.some((group) => group.name === name)) return `Group ${name} is declared already`;
  await request(groupUrl, 'PUT', declaration);
  return `Declared group ${name}`;
}

for (let attempt = 1; ; attempt++) {
  try {
    console.log(await declare());
    break;
  } catch (error) {
    if (error instanceof Refusal || attempt === MOST_ATTEMPTS) {
      console.error(`error: ${error.cause?.message ?? error.message}`);
      process.exit(1);
    }
    await sleep(RETRY_MS);
  }
}
