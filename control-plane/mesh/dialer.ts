// Keeps dialling one address for as long as no link leads there.
import type { Connection } from '@libp2p/interface';
import { type Address, formatAddress } from '../../protocol/address.ts';
import type { Warnings } from '../../runtime/warnings.ts';
import { HANDSHAKE_TIMEOUT_MS, type Host, meshAddress, resolveAddress } from './host.ts';

const FIRST_DELAY_MS = 20;
/** Not shorter, because a peer that starts dials at once from its side. */
const MAX_DELAY_MS = 500;
/** Sentinels never start at the same instant, so the first few seconds of failures are not news. */
const QUIET_ATTEMPTS = 10;

export interface DialListener {
  isLinked(): boolean;
  /** Resolves when the connection has closed. */
  dialled(connection: Connection): Promise<void>;
}

export class Dialer {
  readonly address: Address;
  readonly #host: Host;
  readonly #warnings: Warnings;
  readonly #listener: DialListener;
  #timer: NodeJS.Timeout | undefined;
  #attempts = 0;
  #isBusy = false;
  #isStopped = false;

  constructor(host: Host, address: Address, warnings: Warnings, listener: DialListener) {
    this.address = address;
    this.#host = host;
    this.#warnings = warnings;
    this.#listener = listener;
  }

  /** Dials unless there is a link, or an attempt is under way or planned. */
  wake(): void {
    if (this.#isStopped || this.#isBusy || this.#listener.isLinked()) return;
    this.#isBusy = true;
    const delayMs = this.#attempts === 0 ? 0 : Math.min(FIRST_DELAY_MS * 2 ** (this.#attempts - 1), MAX_DELAY_MS);
    this.#timer = setTimeout(async () => {
      if (!this.#listener.isLinked()) await this.#attempt();
      this.#isBusy = false;
      this.wake();
    }, delayMs);
  }

  succeeded(): void {
    this.#attempts = 0;
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  async #attempt(): Promise<void> {
    const attempt = this.#attempts++;
    let hasAnswered = false;
    try {
      // Resolved anew each time: a name may appear late, move, or list an address that nobody listens on.
      const targets = await resolveAddress(meshAddress(this.address));
      if (this.#isStopped) return;
      const connection = await this.#host.dial(targets[attempt % targets.length], {
        force: true,
        signal: AbortSignal.timeout(HANDSHAKE_TIMEOUT_MS),
        onProgress: ({ type }) => {
          hasAnswered ||= String(type) === 'upgrader:encrypt-outbound-connection';
        },
      });
      await this.#listener.dialled(connection);
    } catch (error) {
      if (!this.#isStopped && !this.#listener.isLinked()) this.#report(error as NodeJS.ErrnoException, hasAnswered);
    }
  }

  /** When a peer dies during the handshake, libp2p may reject with an event, which has no message. */
  #report(error: Partial<NodeJS.ErrnoException>, hasAnswered: boolean): void {
    const peer = `the sentinel at ${formatAddress(this.address)}`;
    if (error.name === 'InvalidPeerIdError' || error.message?.includes('dial self')) {
      this.#warnings.warn(`${peer} has this sentinel's identity; list each sentinel once, each with its own --dir`);
    } else if (hasAnswered) {
      // Under different keys each side reads noise, so there is no better evidence than this.
      this.#warnings.warn(`${peer} answers, but the handshake fails; check that both have the same PICKET_SECRET`);
    } else if (this.#attempts > QUIET_ATTEMPTS) {
      const target = formatAddress(meshAddress(this.address));
      this.#warnings.warn(
        `${peer} cannot be reached on ${target} (${error.code ?? error.name ?? 'closed'}); still trying`,
      );
    }
  }
}
