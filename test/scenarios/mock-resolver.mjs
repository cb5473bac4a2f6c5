// A preload that answers every name lookup of its process from the JSON file named by MOCK_HOSTS, and asks nobody else.
import dns from 'node:dns';
import { appendFileSync, readFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const path = process.env.MOCK_HOSTS;

async function lookup(hostname, options) {
  let address = hostname;
  if (!isIP(hostname)) {
    const { addresses, delayMs } = JSON.parse(readFileSync(path, 'utf8'));
    appendFileSync(`${path}.asked`, `${hostname}\n`);
    await sleep(delayMs);
    address = addresses[hostname];
  }
  if (!address) {
    const facts = { code: 'ENOTFOUND', syscall: 'getaddrinfo', hostname };
    throw Object.assign(new Error(`getaddrinfo ENOTFOUND ${hostname}`), facts);
  }
  const answer = { address, family: isIP(address) };
  return options?.all ? [answer] : answer;
}

dns.promises.lookup = lookup;
dns.lookup = (hostname, options, callback = options) => {
  const reply = (answer) => (options?.all ? callback(null, answer) : callback(null, answer.address, answer.family));
  lookup(hostname, options).then(
    (answer) => process.nextTick(reply, answer),
    (error) => process.nextTick(callback, error),
  );
};
syncBuiltinESMExports();
