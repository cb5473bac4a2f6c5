// The delays that LATENCY reports: for each kind of event, the worst of each second in which one passed the threshold.
import type { Settings } from '../../protocol/options.ts';

const KEPT_SAMPLES = 160;

export type LatencyEvent = 'command' | 'fast-command' | 'expire-cycle' | 'event-loop';

export interface Series {
  /** Oldest first. */
  readonly samples: [unixSecond: number, ms: number][];
  longestMs: number;
}

export class LatencyEvents {
  readonly series = new Map<string, Series>();
  readonly #settings: Settings<'node'>;

  constructor(settings: Settings<'node'>) {
    this.#settings = settings;
  }

  note(event: LatencyEvent, elapsedMs: number): void {
    const thresholdMs = this.#settings.latencyMonitorThreshold;
    if (thresholdMs === 0 || elapsedMs < thresholdMs) return;
    const [second, ms] = [Math.floor(Date.now() / 1000), Math.floor(elapsedMs)];
    const series = this.series.get(event) ?? { samples: [], longestMs: 0 };
    this.series.set(event, series);
    series.longestMs = Math.max(series.longestMs, ms);
    const last = series.samples.at(-1);
    if (last?.[0] === second) last[1] = Math.max(last[1], ms);
    else if (series.samples.push([second, ms]) > KEPT_SAMPLES) series.samples.shift();
  }
}
