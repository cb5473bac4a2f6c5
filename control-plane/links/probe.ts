// Asks a node's own port whether the node is still there, after its link has closed.
import type { Address } from '../../protocol/address.ts';
import type { Introduction } from '../../protocol/link.ts';
import { type Member, sameMember } from '../../protocol/topology.ts';
import { Link } from '../../runtime/link.ts';

/** A dying process closes its sockets one by one, so its port may still take a connection and then reset it. */
const RETRY_DELAYS_MS = [0, 1, 2, 4, 8, 16, 32, 64];

/** Calls `gone` if the port refuses, or another run answers. Anything else, a wrong secret too, proves nothing. */
export function probe(member: Member, address: Address, secret: string | undefined, gone: () => void, tries = 0): void {
  let answered = false;
  const link: Link<Introduction, never> = new Link(address, secret, {
    message(introduction) {
      answered = true;
      link.close('probe answered');
      if (!sameMember(introduction, member)) gone();
    },
    closed({ code }) {
      if (code === 'ECONNREFUSED') gone();
      else if (!answered && code !== 'REFUSED' && tries < RETRY_DELAYS_MS.length) {
        const again = (): void => probe(member, address, secret, gone, tries + 1);
        if (tries === 0) again();
        else setTimeout(again, RETRY_DELAYS_MS[tries]);
      }
    },
  });
}
