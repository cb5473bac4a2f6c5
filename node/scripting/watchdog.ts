// Keeps an eye on running Lua code: serves the other clients once a script is busy, and stops it when it is killed.
import { Refusal } from '../../protocol/resp/errors.ts';
import type { SideDoor } from '../../runtime/side-door.ts';
import type { Frontend } from '../server/frontend.ts';
import type { Lua } from './lua/lua.ts';
import { Abort } from './lua/machine.ts';
import { placeSuffix } from './realm.ts';

const busyUntil = (command: string): Refusal =>
  new Refusal(`BUSY Redis is busy running a script. You can only call ${command} KILL or SHUTDOWN NOSAVE.`);
const BUSY = { script: busyUntil('SCRIPT'), function: busyUntil('FUNCTION') };

/** A few instructions can run a slow command, so commands count too. */
const CHECK_COMMANDS = 8;
const SERVE_INTERVAL_MS = 2;
/** The script gets at least this many times as long as serving the others takes. */
const SCRIPT_SHARE = 4;

export type Kind = keyof typeof BUSY;

export class Watchdog {
  /** Lets new connections in while a script is busy. */
  door: SideDoor | undefined;
  /** Undefined between runs. */
  kind: Kind | 'library' | undefined;
  name = '';
  isKilled = false;
  readonly #frontend: Frontend;
  /** The clock is first read at the first check, which most scripts never reach. */
  #startedAt = -1;
  #patienceMs = 0;
  #serveAt = -1;
  #commandCount = 0;

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
  }

  get elapsedMs(): number {
    return performance.now() - this.#startedAt;
  }

  /** After `patienceMs`, unless that is zero, a script is busy and a library has failed. */
  start(kind: Kind | 'library', name: string, patienceMs: number): void {
    this.kind = kind;
    this.name = name;
    this.isKilled = false;
    this.#startedAt = this.#serveAt = -1;
    this.#patienceMs = patienceMs;
    this.#commandCount = 0;
  }

  stop(): void {
    this.kind = undefined;
    if (this.#serveAt >= 0) this.door?.close();
  }

  noteCommand(lua: Lua): void {
    if (++this.#commandCount % CHECK_COMMANDS === 0) this.check(lua);
  }

  check(lua: Lua): void {
    const { kind } = this;
    if (kind === undefined || this.#patienceMs === 0) return;
    const now = performance.now();
    if (this.#startedAt < 0) this.#startedAt = now;
    if (now - this.#startedAt < this.#patienceMs || now < this.#serveAt) return;
    if (kind === 'library') throw new Abort('Error registering functions: ERR FUNCTION LOAD timeout');
    if (this.#serveAt < 0) {
      const advice = `${kind.toUpperCase()} KILL stops it unless it has written`;
      this.#frontend.node.logger.warn({ script: this.name }, `a script is past busy-reply-threshold; ${advice}`);
      this.door?.open();
    }
    this.#frontend.whileBusy(BUSY[kind], () => this.#serveOthers());
    const servedAt = performance.now();
    this.#serveAt = servedAt + Math.max(SERVE_INTERVAL_MS, SCRIPT_SHARE * (servedAt - now));
    if (this.isKilled)
      throw new Abort(`Script killed by user with SCRIPT KILL...${placeSuffix(this.name, lua.place(0))}`);
  }

  #serveOthers(): void {
    const { service, running } = this.#frontend;
    this.door?.admit();
    for (const client of service.clients) {
      if (client === running || this.isKilled || client.wire.poll()) continue;
      if (client.inputBytes + client.heldBytes + client.wire.backlogBytes > 0) continue;
      // Left to the event loop, those who have gone would fill `maxclients`, and keep out whoever could stop the script.
      client.wire.destroy();
      service.clients.delete(client);
    }
  }
}
