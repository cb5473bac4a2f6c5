// A node's heartbeat thread, which runs on while its main thread is stuck.
import { EventEmitter } from 'node:events';
import { sendHeartbeats } from '../../../node/replication/heartbeats.ts';
import { running, Thread } from '../os/scheduler.ts';

// Only a busy script uses these, and the simulator runs none.
export { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';

class Port extends EventEmitter {
  other!: Port;
  readonly thread: Thread;
  /** Events can overtake each other on a thread that is held up, and messages cannot. */
  readonly #sent: unknown[] = [];
  #lastAt = 0;

  constructor(thread: Thread) {
    super();
    this.thread = thread;
  }

  postMessage(message: unknown): void {
    const { scheduler } = this.thread.process;
    this.#lastAt = Math.max(this.#lastAt, this.thread.time + scheduler.chance.between(0.03, 0.3));
    this.#sent.push(message);
    scheduler.at(this.#lastAt, () => this.other.emit('message', this.#sent.shift()), this.other.thread);
  }
}

export class Worker extends Port {
  constructor(_: URL, { workerData }) {
    super(running.thread);
    const { process } = this.thread;
    const thread = new Thread(process);
    process.threads.push(thread);
    this.other = new Port(thread);
    this.other.other = this;
    thread.time = this.thread.time + process.scheduler.chance.between(5, 40);
    process.scheduler.at(process.scheduler.now, () => sendHeartbeats(workerData, this.other), thread);
  }
}
