// The pre-shared key that keeps everything without the deployment's secret off the mesh.
import { hkdfSync } from 'node:crypto';
import type { ConnectionProtector } from '@libp2p/interface';
import { preSharedKey } from '@libp2p/pnet';

interface Ciphers {
  readonly inboundXor?: { finalize(): void };
  readonly outboundXor?: { finalize(): void };
}

/** Without a secret the key is one that anybody can derive, which is only good for loopback. */
function keyFile(secret: string | undefined): Uint8Array {
  const material = secret === undefined ? 'no secret' : `secret ${secret}`;
  const key = Buffer.from(hkdfSync('sha256', material, 'picket', 'sentinel mesh pre-shared key', 32));
  return Buffer.from(`/key/swarm/psk/1.0.0/\n/base16/\n${key.toString('hex')}`);
}

/**
 * pnet never frees a connection's two ciphers. They live in one WebAssembly memory, which a few thousand redials
 * fill; it then grows under the live connections' feet until it reaches its limit and they all fail.
 */
export function privateNetwork(secret: string | undefined): ConnectionProtector {
  const protector = preSharedKey({ psk: keyFile(secret) })();
  return {
    async protect(connection, options) {
      const secured = await protector.protect(connection, options);
      const { inboundXor, outboundXor } = secured as Ciphers;
      const free = (): void => {
        inboundXor?.finalize();
        outboundXor?.finalize();
      };
      // Deferred, because the layers above still use the ciphers while they close.
      connection.addEventListener('close', () => setImmediate(free), { once: true });
      return secured;
    },
  };
}
