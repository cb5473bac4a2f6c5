// What a sentinel has heard from each run of a node, found by incarnation, id or address. Pure.
import { formatAddress } from '../../protocol/address.ts';
import type { NodeReport } from '../../protocol/link.ts';
import type { NodeId, NodeRecord } from '../../protocol/topology.ts';
import type { Suspicion } from './evidence.ts';

export class Contact {
  readonly node: NodeRecord;
  /** Set while the topology names this run. */
  watch: { readonly record: NodeRecord; readonly downAfterMs: number; readonly busyAfterMs: number } | undefined;
  linked = false;
  heardAt: number;
  stuckMs = 0;
  /** Its port refused a connection, or another process answers for it. */
  gone = false;
  report: NodeReport | undefined;
  /** As of the last look. */
  suspicion: Suspicion | undefined;

  constructor(node: NodeRecord, heardAt: number) {
    this.node = node;
    this.heardAt = heardAt;
  }

  /** What to make of it, if it is heard in time. */
  busyOrWell(): 'busy' | undefined {
    return this.watch && this.stuckMs >= this.watch.busyAfterMs ? 'busy' : undefined;
  }
}

export class Contacts {
  readonly #byIncarnation = new Map<string, Contact>();
  readonly #byId = new Map<NodeId, readonly Contact[]>();
  readonly #byAddress = new Map<string, readonly Contact[]>();

  all(): Iterable<Contact> {
    return this.#byIncarnation.values();
  }

  get(incarnation: string): Contact | undefined {
    return this.#byIncarnation.get(incarnation);
  }

  runsOf(id: NodeId): readonly Contact[] {
    return this.#byId.get(id) ?? [];
  }

  at(address: string): readonly Contact[] {
    return this.#byAddress.get(address) ?? [];
  }

  /** `heardAt` is for a contact that is new. */
  ensure(node: NodeRecord, heardAt: number): Contact {
    const known = this.get(node.incarnation);
    if (known) return known;
    const contact = new Contact(node, heardAt);
    this.#byIncarnation.set(node.incarnation, contact);
    this.#refile(node, (others) => [...others, contact]);
    return contact;
  }

  delete(contact: Contact): void {
    this.#byIncarnation.delete(contact.node.incarnation);
    this.#refile(contact.node, (all) => all.filter((other) => other !== contact));
  }

  #refile(node: NodeRecord, change: (contacts: readonly Contact[]) => Contact[]): void {
    for (const [index, key] of [[this.#byId, node.id] as const, [this.#byAddress, formatAddress(node)] as const]) {
      const contacts = change(index.get(key) ?? []);
      if (contacts.length > 0) index.set(key, contacts);
      else index.delete(key);
    }
  }
}
