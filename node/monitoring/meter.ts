// Counts and times every command, for INFO, SLOWLOG, LATENCY, MONITOR and the slots' statistics.
//
// Reading the clock costs a tenth of a GET. So the cheap commands that follow each other in a client's batch are timed
// as one run, and share its time equally. Any other command is timed by itself, from the reading before it.
import type { CommandFacts } from '../../protocol/commands/command-set.ts';
import type { Settings } from '../../protocol/options.ts';
import { Arguments } from '../../protocol/resp/arguments.ts';
import type { Refusal } from '../../protocol/resp/errors.ts';
import type { Slots } from '../../protocol/slot-ranges.ts';
import type { NodeCall } from '../commands/call.ts';
import { NODE_COMMANDS } from '../commands/node-commands.ts';
import type { Client } from '../server/client.ts';
import type { Frontend } from '../server/frontend.ts';
import { LatencyEvents } from './latency-events.ts';
import { feedMonitors } from './monitors.ts';
import { SlotTraffic } from './slot-traffic.ts';
import { SlowLog } from './slow-log.ts';
import { Statistics } from './statistics.ts';
import { CommandTally, ErrorTally } from './tallies.ts';

/** A longer request is not cheap, whatever its command. */
const CHEAP_BYTES = 4096;
/** With the slow log's threshold under this, an ordinary run could pass it, so there are no runs. */
const PRECISE_MICROSECONDS = 1000;
const NO_SLOTS: Slots = [];

export class Meter {
  /** By the index of the command. */
  readonly tallies = NODE_COMMANDS.all.map((command) => new CommandTally(command));
  readonly errors = new ErrorTally();
  readonly slotTraffic = new SlotTraffic();
  readonly slowLog: SlowLog;
  readonly latency: LatencyEvents;
  readonly statistics: Statistics;
  readonly monitors = new Set<Client>();
  readonly #frontend: Frontend;
  readonly #settings: Settings<'node'>;
  /** Zero while every command must be seen by itself. */
  #cheapBytes = 0;
  /** Anything quicker interests neither the slow log nor LATENCY. */
  #notableMs = 0;
  /** The last reading of the clock. */
  #markMs = 0;
  /** When each command that is being timed began, outermost first. */
  readonly #startsMs: number[] = [];
  /** The indexes of the different commands in the run. */
  readonly #run = new Int32Array(this.tallies.length);
  #runKindCount = 0;
  #runLength = 0;
  /** The run's last command, and where its arguments are in the batch. */
  #lastIndex = 0;
  #lastFirst = 0;
  #lastCount = 0;
  #passedOn: Refusal | undefined;

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
    this.#settings = frontend.node.settings;
    this.slowLog = new SlowLog(this.#settings);
    this.latency = new LatencyEvents(this.#settings);
    this.statistics = new Statistics(frontend);
    this.settingsChanged();
  }

  batchStarting(): void {
    this.#markMs = performance.now();
  }

  batchFinished(): void {
    if (this.#runLength > 0) this.#endRun();
  }

  starting({ index }: CommandFacts, call: NodeCall): void {
    const tally = this.tallies[index];
    const { first, count, requestBytes } = call.args;
    if (!tally.isCheap || requestBytes >= this.#cheapBytes || call.origin !== 'client') {
      this.#startAlone(tally, call);
      return;
    }
    if (tally.pendingCount++ === 0) this.#run[this.#runKindCount++] = index;
    this.#runLength++;
    this.#lastIndex = index;
    this.#lastFirst = first;
    this.#lastCount = count;
  }

  finished(
    command: CommandFacts,
    call: NodeCall,
    refusal: Refusal | undefined,
    bytesIn: number,
    bytesOut: number,
  ): void {
    const { isSlotted, slot } = call.args;
    const hasSlot = isSlotted && slot >= 0;
    if (refusal !== undefined) this.failed(command, refusal);
    if (this.#runLength > 0) {
      if (hasSlot) this.slotTraffic.addUntimed(slot, bytesIn, bytesOut);
      return;
    }
    const microseconds = 1000 * this.#finishAlone(this.tallies[command.index], call);
    if (!hasSlot) return;
    // A script's time includes that of its commands, and a blocked command was counted when it came.
    if (call.origin === 'script') this.slotTraffic.add(slot, 1, 0, 0, 0);
    else if (call.origin === 'retry') this.slotTraffic.add(slot, 0, microseconds, 0, bytesOut);
    else this.slotTraffic.add(slot, 1, microseconds, bytesIn, bytesOut);
  }

  /** Brings the slots' statistics up to date with the topology, and gives the shard's slots. */
  followSlots(): Slots {
    const { supervision, isMaster, keyspace } = this.#frontend.node;
    const slots = (keyspace.slotted && supervision?.member.shard?.slots) || NO_SLOTS;
    this.slotTraffic.advance(slots, isMaster, performance.now());
    return slots;
  }

  /** For a request that did not run. */
  rejected(command: CommandFacts | undefined, refusal: Refusal): void {
    if (command !== undefined && command.index >= 0) this.tallies[command.index].rejectedCount++;
    this.countError(refusal);
  }

  failed(command: CommandFacts, refusal: Refusal): void {
    this.tallies[command.index].failedCount++;
    if (refusal !== this.#passedOn) this.countError(refusal);
    this.#passedOn = undefined;
  }

  countError(refusal: Refusal): void {
    this.errors.add(refusal);
  }

  /** The running command is about to fail with an error of a command inside it, which has been counted. */
  passOn(refusal: Refusal): void {
    this.#passedOn = refusal;
  }

  addMonitor(client: Client): void {
    this.monitors.add(client);
    this.settingsChanged();
  }

  forget(client: Client): void {
    if (this.monitors.delete(client)) this.settingsChanged();
  }

  reset(): void {
    for (const tally of this.tallies) tally.reset();
    this.errors.reset();
    this.statistics.reset();
    this.followSlots();
    this.slotTraffic.resetTotals(performance.now());
  }

  settingsChanged(): void {
    const { slowlogLogSlowerThan, latencyMonitorThreshold } = this.#settings;
    const slowMicroseconds = slowlogLogSlowerThan < 0 ? Number.POSITIVE_INFINITY : slowlogLogSlowerThan;
    this.#cheapBytes = this.monitors.size > 0 || slowMicroseconds < PRECISE_MICROSECONDS ? 0 : CHEAP_BYTES;
    this.#notableMs = Math.min(slowMicroseconds / 1000, latencyMonitorThreshold || Number.POSITIVE_INFINITY);
  }

  #startAlone(tally: CommandTally, call: NodeCall): void {
    if (this.#runLength > 0) this.#endRun();
    else if (call.origin === 'script' || call.origin === 'retry') this.#markMs = performance.now();
    this.#startsMs.push(this.#markMs);
    // A script is shown before the commands that it runs.
    if (tally.runsScript && this.monitors.size > 0) feedMonitors(this.monitors, tally.command.name, call);
  }

  /** Returns the milliseconds that it took. */
  #finishAlone(tally: CommandTally, call: NodeCall): number {
    const { command } = tally;
    const { origin, session } = call;
    this.#markMs = performance.now();
    const elapsedMs = this.#markMs - (this.#startsMs.pop() as number);
    if (origin === 'retry') {
      // It was counted when it blocked.
      session.service.commandCount--;
      tally.microseconds += 1000 * elapsedMs;
    } else {
      tally.addCalls(1, 1000 * elapsedMs, this.#settings.latencyTracking);
    }
    if (elapsedMs >= this.#notableMs) {
      const isAnswered = origin === 'retry' ? call.reply.output.end > 0 : !session.isBlocked;
      if (isAnswered) this.#noteDelay(command, call.args, session, elapsedMs);
    }
    if (this.monitors.size === 0 || origin === 'retry' || tally.runsScript) return elapsedMs;
    if (!command.signature.flags.includes('admin')) feedMonitors(this.monitors, command.name, call);
    return elapsedMs;
  }

  #endRun(): void {
    const nowMs = performance.now();
    const elapsedMs = nowMs - this.#markMs;
    const microsecondsEach = (1000 * elapsedMs) / this.#runLength;
    for (let kind = 0; kind < this.#runKindCount; kind++) {
      const tally = this.tallies[this.#run[kind]];
      tally.addCalls(tally.pendingCount, microsecondsEach, this.#settings.latencyTracking);
      tally.pendingCount = 0;
    }
    this.slotTraffic.timeRun(microsecondsEach);
    this.#markMs = nowMs;
    this.#runLength = this.#runKindCount = 0;
    if (elapsedMs >= this.#notableMs) this.#noteSlowRun(elapsedMs);
  }

  /** It is put down to its last command, since one that makes a long reply ends its batch. */
  #noteSlowRun(elapsedMs: number): void {
    const { batch, call } = this.#frontend.dispatcher;
    const args = new Arguments(batch);
    args.first = this.#lastFirst;
    args.count = this.#lastCount;
    this.#noteDelay(this.tallies[this.#lastIndex].command, args, call.session, elapsedMs);
  }

  #noteDelay({ name, signature }: CommandFacts, args: Arguments, client: Client, elapsedMs: number): void {
    const threshold = this.#settings.slowlogLogSlowerThan;
    this.latency.note(signature.flags.includes('fast') ? 'fast-command' : 'command', elapsedMs);
    // The commands of a transaction are logged in its place.
    if (threshold >= 0 && 1000 * elapsedMs >= threshold && name !== 'exec')
      this.slowLog.add(name, args, client, 1000 * elapsedMs);
  }
}
