// INFO's totals, which CONFIG RESETSTAT starts again, and its rates, which need a regular look at them.

import { serviceTotals } from '../../runtime/resp/info.ts';
import type { Frontend } from '../server/frontend.ts';
import { closeIdleClients } from '../server/idle-clients.ts';

const SAMPLE_MS = 100;
/** Rates are over this many intervals. */
const KEPT_SAMPLES = 16;
const SAMPLES_PER_IDLE_CHECK = 10;

interface Sample {
  readonly at: number;
  readonly commandCount: number;
  readonly receivedBytes: number;
  readonly sentBytes: number;
}

export class Statistics {
  readonly #frontend: Frontend;
  readonly #samples: Sample[];
  /** The counts themselves only ever grow, since some have other uses. */
  #baseline: Record<string, number> = {};
  #tickCount = 0;

  constructor(frontend: Frontend) {
    this.#frontend = frontend;
    this.#samples = [this.#sample()];
    setInterval(() => this.#tick(), SAMPLE_MS).unref();
  }

  get totals(): Record<string, number> {
    const entries = Object.entries(this.#counts()).map(([name, count]) => [name, count - (this.#baseline[name] ?? 0)]);
    return Object.fromEntries(entries);
  }

  get rates(): Record<string, string> {
    const [first, last] = [this.#samples[0], this.#samples[this.#samples.length - 1]];
    const perSecond = (field: keyof Sample): number =>
      (1000 * (last[field] - first[field])) / (last.at - first.at || 1);
    return {
      instantaneous_ops_per_sec: perSecond('commandCount').toFixed(0),
      instantaneous_input_kbps: (perSecond('receivedBytes') / 1024).toFixed(2),
      instantaneous_output_kbps: (perSecond('sentBytes') / 1024).toFixed(2),
    };
  }

  reset(): void {
    this.#baseline = this.#counts();
    this.#samples.splice(0, Number.POSITIVE_INFINITY, this.#sample());
  }

  #counts(): Record<string, number> {
    const { service, scripts, node } = this.#frontend;
    const links = node.supervision?.replicaLinks;
    return {
      ...serviceTotals(service),
      sync_full: links?.fullSyncCount ?? 0,
      sync_partial_ok: links?.partialSyncCount ?? 0,
      evicted_scripts: scripts.cache.evictedCount,
    };
  }

  #sample(): Sample {
    const { commandCount, receivedBytes, sentBytes } = this.#frontend.service;
    return { at: performance.now(), commandCount, receivedBytes, sentBytes };
  }

  #tick(): void {
    const samples = this.#samples;
    const sample = this.#sample();
    // The first interval includes the loading of the data.
    if (this.#tickCount++ > 0)
      this.#frontend.meter.latency.note('event-loop', sample.at - samples[samples.length - 1].at - SAMPLE_MS);
    if (samples.push(sample) > KEPT_SAMPLES) samples.shift();
    this.#frontend.meter.followSlots();
    // Timers run before sockets are read, and after a stall those may hold what looked like silence.
    if (this.#tickCount % SAMPLES_PER_IDLE_CHECK === 0) setImmediate(() => closeIdleClients(this.#frontend));
  }
}
