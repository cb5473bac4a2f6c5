// A container's health check: succeeds if the process on a local port answers. The engine sets the time limit.
// Usage: node probe.mjs sentinel HTTP_PORT, or node probe.mjs node PORT
import { once } from 'node:events';
import { connect } from 'node:net';

const PROBES = {
  async sentinel(port) {
    return (await fetch(`http://127.0.0.1:${port}/healthz`)).ok;
  },
  // NOAUTH shows a running main loop as well as PONG does, so the probe needs no password.
  async node(port) {
    const socket = connect(port, '127.0.0.1').setEncoding('utf8');
    socket.write('PING\r\n');
    const [reply] = await once(socket, 'data');
    return /^(\+PONG|-NOAUTH)/.test(reply);
  },
};

const [kind, port] = process.argv.slice(2);
const isHealthy = await PROBES[kind](Number(port)).catch((error) => console.error((error.cause ?? error).message));
process.exit(isHealthy ? 0 : 1);
