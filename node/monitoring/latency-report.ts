// LATENCY's two texts for people.
import type { LatencyEvent, LatencyEvents, Series } from './latency-events.ts';

const GRAPH_ROWS = 4;
const GRAPH_COLUMNS = 80;

const ADVICE: Record<LatencyEvent, string> = {
  command: 'SLOWLOG GET names the commands. Prefer SCAN and its kin to reading everything at once.',
  'fast-command': 'These do little work, so look for very big values, or a machine that is short of CPU or memory.',
  'expire-cycle': 'Many keys, or very big ones, expired at once. Spread their deadlines.',
  'event-loop': 'The node was held up, by any of the other events, a slow disk, garbage collection or the machine.',
};

function ageOf(unixSecond: number): string {
  const seconds = Math.max(0, Math.floor(Date.now() / 1000) - unixSecond);
  const units = Object.entries({ d: 86_400, h: 3600, m: 60 });
  const [unit, length] = units.find(([, length]) => seconds >= length) ?? ['s', 1];
  return `${Math.floor(seconds / length)}${unit}`;
}

/** One column for each delay, with its age written downwards beneath it. */
export function graphOf(event: string, { samples, longestMs }: Series): string {
  const shown = samples.slice(-GRAPH_COLUMNS);
  const delays = shown.map(([, ms]) => ms);
  const [highMs, lowMs] = [Math.max(...delays), Math.min(...delays)];
  const columns = shown.map(([second, ms]) => {
    const bar = '#'.repeat(Math.ceil((GRAPH_ROWS * ms) / highMs));
    return `${bar.padStart(GRAPH_ROWS)} ${ageOf(second)}`;
  });
  const height = Math.max(...columns.map(({ length }) => length));
  const rows = Array.from({ length: height }, (_, row) => columns.map((column) => column[row] ?? ' ').join(''));
  const title = `${event} - high ${highMs} ms, low ${lowMs} ms (all time high ${longestMs} ms)`;
  return `${[title, '-'.repeat(GRAPH_COLUMNS), ...rows].join('\n')}\n`;
}

export function diagnosisOf({ series }: LatencyEvents, thresholdMs: number): string {
  if (series.size === 0) {
    return thresholdMs === 0
      ? 'Delays are not being recorded. Start with CONFIG SET latency-monitor-threshold <milliseconds>.\n'
      : `No delay of ${thresholdMs} ms or more has been recorded.\n`;
  }
  const findings = Array.from(series, ([event, { samples, longestMs }]) => {
    const meanMs = Math.round(samples.reduce((sum, [, ms]) => sum + ms, 0) / samples.length);
    const summary = `${samples.length} in the last ${ageOf(samples[0][0])}, mean ${meanMs} ms, longest ever ${longestMs} ms`;
    return `${event}: ${summary}.\n  ${ADVICE[event as LatencyEvent]}\n`;
  });
  return findings.join('\n');
}
