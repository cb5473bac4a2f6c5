// A program that times writes to a cluster, redirections included, and does nothing else that could make it pause.
// Its argument is a node's port. At each SIGUSR2 it prints the longest delay since the last one.
import { HOST, Lab, sleep } from '../test/harness/lab.ts';
import { spreadSlots, tagOf } from '../test/harness/slots.ts';
import { RawConnection } from '../test/node/raw-connection.ts';

/** Whichever quarter of each of three shards moves, one of these slots is in it. */
const SLOTS = spreadSlots(12);
const PAUSE_MS = 2;

const lab = new Lab();
const seedPort = Number(process.argv[2]);
let longestMs = 0;

/** Of the nodes that it has been sent to, for when one of them dies. */
const knownPorts = new Set([seedPort]);

async function keepWriting(key: string): Promise<never> {
  let port = seedPort;
  let connection: RawConnection | undefined;
  const write = async (): Promise<string> => {
    connection ??= await RawConnection.open(lab, { host: HOST, port });
    return connection.call('SET', key, 1);
  };
  for (; ; await sleep(PAUSE_MS)) {
    const sentAt = performance.now();
    for (let tries = 0; ; tries++) {
      const reply = await write().catch(String);
      if (reply === '+OK\r\n') break;
      const [, movedTo] = /^-MOVED .*:(\d+)/.exec(reply) ?? [];
      port = movedTo ? Number(movedTo) : [...knownPorts][tries % knownPorts.size];
      knownPorts.add(port);
      connection?.socket.destroy();
      connection = undefined;
      if (tries > 0) await sleep(PAUSE_MS);
    }
    longestMs = Math.max(longestMs, performance.now() - sentAt);
  }
}

process.on('SIGUSR2', () => {
  console.log(`longest ${longestMs}`);
  longestMs = 0;
});
// It is ended by SIGKILL, and has no use for the lab's folder.
await lab.close();
for (const key of SLOTS.map((slot) => `${tagOf(slot)}probe`)) void keepWriting(key);
console.log('probing');
