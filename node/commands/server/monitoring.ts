// MONITOR, SLOWLOG and LATENCY, and INFO's sections about commands.
import { parseInt64 } from '../../../protocol/integer.ts';
import { refusals } from '../../../protocol/resp/errors.ts';
import type { InfoFields } from '../../../runtime/resp/info.ts';
import { diagnosisOf, graphOf } from '../../monitoring/latency-report.ts';
import type { NodeCall, NodeFacts } from '../call.ts';

const USUAL_SLOW_ENTRIES = 10;

function histograms({ args, reply, node }: NodeCall): void {
  const { tallies } = node.frontend.meter;
  const wanted = new Set<string>();
  for (const text of args.texts(2)) {
    const name = text.toLowerCase();
    const command = tallies.find(({ command }) => command.name === name)?.command;
    for (const one of command ? [command, ...command.subcommands] : []) wanted.add(one.name);
  }
  const start = reply.output.end;
  let count = 0;
  for (const { command, histogram } of tallies) {
    if (!histogram || (args.count > 2 && !wanted.has(command.name))) continue;
    const buckets = histogram.cumulative();
    reply.text(command.name);
    reply.map(2);
    for (const item of ['calls', histogram.total, 'histogram_usec']) reply.value(item);
    reply.map(buckets.size);
    for (const number of [...buckets].flat()) reply.integer(number);
    count++;
  }
  reply.prefix(start, 'map', count);
}

export const monitoringHandlers = {
  monitor({ reply, session, node: { frontend }, origin }: NodeCall): void {
    if (origin !== 'client') throw refusals.because("MONITOR isn't allowed for DENY BLOCKING client");
    if (frontend.meter.monitors.has(session)) return;
    frontend.meter.addMonitor(session);
    reply.ok();
  },

  'slowlog|get'({ args, reply, node }: NodeCall): void {
    if (args.count > 3)
      throw refusals.because(
        `unknown subcommand or wrong number of arguments for '${args.text(1)}'. Try SLOWLOG HELP.`,
      );
    const count = args.count > 2 ? Number(parseInt64(args.bytes(2)) ?? -2) : USUAL_SLOW_ENTRIES;
    if (count < -1) throw refusals.because('count should be greater than or equal to -1');
    reply.value(node.frontend.meter.slowLog.latest(count < 0 ? Number.POSITIVE_INFINITY : count));
  },

  'slowlog|len': ({ reply, node }: NodeCall): void => reply.integer(node.frontend.meter.slowLog.length),

  'slowlog|reset'({ reply, node }: NodeCall): void {
    node.frontend.meter.slowLog.clear();
    reply.ok();
  },

  'latency|latest'({ reply, node }: NodeCall): void {
    const { series } = node.frontend.meter.latency;
    reply.value(
      Array.from(series, ([event, { samples, longestMs }]) => [event, ...samples[samples.length - 1], longestMs]),
    );
  },

  'latency|history': ({ args, reply, node }: NodeCall): void =>
    reply.value(node.frontend.meter.latency.series.get(args.text(2))?.samples ?? []),

  'latency|graph'({ args, reply, node }: NodeCall): void {
    const event = args.text(2);
    const series = node.frontend.meter.latency.series.get(event);
    if (!series) throw refusals.about(event, (shown) => `No samples available for event '${shown}'`);
    reply.verbatim(graphOf(event, series));
  },

  'latency|doctor': ({ reply, node }: NodeCall): void =>
    reply.verbatim(diagnosisOf(node.frontend.meter.latency, node.settings.latencyMonitorThreshold)),

  'latency|reset'({ args, reply, node }: NodeCall): void {
    const { series } = node.frontend.meter.latency;
    const before = series.size;
    for (const event of args.count > 2 ? args.texts(2) : series.keys()) series.delete(event);
    reply.integer(before - series.size);
  },

  'latency|histogram': histograms,
};

export function commandFields({ frontend }: NodeFacts): InfoFields {
  const used = frontend.meter.tallies.filter((tally) => tally.callCount + tally.rejectedCount + tally.failedCount > 0);
  return Object.fromEntries(
    used.map(({ command, callCount, microseconds, rejectedCount, failedCount }) => [
      `cmdstat_${command.name}`,
      `calls=${callCount},usec=${Math.round(microseconds)},usec_per_call=${(microseconds / (callCount || 1)).toFixed(2)},` +
        `rejected_calls=${rejectedCount},failed_calls=${failedCount}`,
    ]),
  );
}

export function errorFields({ frontend }: NodeFacts): InfoFields {
  const counts = [...frontend.meter.errors.counts].sort(([one], [other]) => (one < other ? -1 : 1));
  return Object.fromEntries(counts.map(([code, count]) => [`errorstat_${code}`, `count=${count}`]));
}

export function latencyFields({ frontend, settings }: NodeFacts): InfoFields {
  const percents = settings.latencyTracking ? settings.latencyTrackingInfoPercentiles : [];
  const entries = frontend.meter.tallies.flatMap(({ command, histogram }) => {
    if (!histogram || percents.length === 0) return [];
    const shown = percents.map((percent) => `p${percent}=${histogram.percentile(percent).toFixed(3)}`);
    return [[`latency_percentiles_usec_${command.name}`, shown.join()]];
  });
  return Object.fromEntries(entries);
}
