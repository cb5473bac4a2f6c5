// The SENTINEL protocol on a sentinel's RESP port: accepts its clients, and publishes events to them.
import { blankGroup, findGroup } from '../../protocol/topology.ts';
import type { Credentials } from '../../runtime/credentials.ts';
import { Service } from '../../runtime/resp/service.ts';
import type { Wire, WireListener } from '../../runtime/wire.ts';
import { Announcer } from './announcer.ts';
import { DiscoveryClient, type DiscoveryContext } from './discovery-client.ts';
import { DISCOVERY_COMMANDS } from './sentinel-commands.ts';

const LIMITS = { maxArguments: 1024, maxBulkBytes: 64 * 1024, maxInputBytes: 1 << 20 };

/** Returns the way to take on a connection. */
export function serveDiscovery(
  context: DiscoveryContext,
  { password, token }: Credentials,
  maxClients: number,
): (wire: Wire) => WireListener {
  const service = new Service<DiscoveryClient>({
    ...LIMITS,
    password,
    token,
    maxClients,
    commands: DISCOVERY_COMMANDS.commands,
    describe: () => ({ mode: 'sentinel', role: 'sentinel' }),
  });
  const { supervisor, quorum, events } = context.sentinel;
  const announcer = new Announcer();
  events.on('stirred', (names) => {
    const groups = names.map((name) => findGroup(supervisor.topology, name) ?? blankGroup(name));
    const announcements = announcer.look({ groups }, supervisor, quorum.members.length);
    if (announcements.length > 0) for (const client of service.clients) client.announce(announcements);
  });
  return (wire) => service.admit(wire, () => new DiscoveryClient(service, wire, DISCOVERY_COMMANDS, context));
}
