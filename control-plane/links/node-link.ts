// One node's link, as a sentinel reads it: checks each message, and puts the node's report together from its heartbeats.
import { Compile } from 'typebox/compile';
import type { Slice } from '../../protocol/bytes.ts';
import { type FromSentinel, type Held, type Hello, NodeReport, ToSentinel } from '../../protocol/link.ts';
import { LinkFrame, NO_PAYLOAD } from '../../protocol/link-frames.ts';
import type { SurveyAnswer } from '../../protocol/slot-loads.ts';
import { Alarm } from '../../runtime/alarm.ts';
import { Link, type LinkEnd } from '../../runtime/link.ts';
import type { Wire } from '../../runtime/wire.ts';

/** Nodes are heard every 100 ms. A link that is quiet for this long leads to a host that vanished. */
const ABANDON_MS = 60_000;

const messages = Compile(ToSentinel);
const reports = Compile(NodeReport);

export interface NodeLinkListener {
  greeted(hello: Hello): void;
  /** The report is the same object for as long as nothing in it changes. */
  heard(report: NodeReport, stuckMs: number): void;
  /** Returns whether the answer could be read. */
  answered(answer: SurveyAnswer): boolean;
  /** The node could not use an update. */
  unfit(): void;
  closed(end: LinkEnd): void;
}

export class NodeLink {
  readonly link: Link<unknown, FromSentinel>;
  /** What the node last said that it holds. */
  held: Held | null = null;
  readonly #listener: NodeLinkListener;
  readonly #alarm = new Alarm(() => this.#abandonIfQuiet());
  #hasGreeted = false;
  #hasSpoken = true;
  #report: NodeReport | undefined;
  #stuckMs = 0;

  constructor(wire: Wire, secret: string | undefined, listener: NodeLinkListener) {
    this.#listener = listener;
    this.link = new Link(wire, secret, {
      message: (message) => this.#require(messages.Check(message) && this.#read(message)),
      binary: (kind, { length }) => this.#require(length === 0 && this.#readFrame(kind)),
      closed: (end) => {
        this.#alarm.cancel();
        listener.closed(end);
      },
    });
    this.#abandonIfQuiet();
  }

  sendUpdate(frame: Slice): void {
    this.link.sendBinary(LinkFrame.update, frame);
  }

  #require(madeSense: boolean): void {
    this.#hasSpoken = true;
    if (!madeSense) this.link.refuse('the sentinel cannot read a message');
  }

  #read(message: ToSentinel): boolean {
    if ((message.type === 'hello') === this.#hasGreeted) return false;
    this.#hasGreeted = true;
    if (message.type === 'loads') return this.#listener.answered(message);
    if (message.held !== undefined) this.held = message.held;
    if (message.type === 'hello') this.#listener.greeted(message);
    else if (message.type === 'unfit') this.#listener.unfit();
    else {
      const { report: changes, stuckMs = 0 } = message;
      if (this.#report) this.#report = changes ? { ...this.#report, ...changes } : this.#report;
      else if (reports.Check(changes)) this.#report = changes;
      this.#stuckMs = stuckMs;
      return this.#readFrame(LinkFrame.beat);
    }
    return true;
  }

  #readFrame(kind: number): boolean {
    if (!this.#report || (kind !== LinkFrame.beat && kind !== LinkFrame.question)) return false;
    this.#listener.heard(this.#report, this.#stuckMs);
    if (kind === LinkFrame.question) this.link.sendBinary(LinkFrame.heard, NO_PAYLOAD);
    return true;
  }

  /** A socket's own timeout would move a timer at every read. */
  #abandonIfQuiet(): void {
    if (this.#hasSpoken) this.#alarm.ringBy(performance.now() + ABANDON_MS);
    else this.link.close('it is silent');
    this.#hasSpoken = false;
  }
}
