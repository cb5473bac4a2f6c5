// The time of day in microseconds, which Date does not give.

/** What to add to the monotonic clock. It is corrected whenever the two clocks part by more than Date's precision. */
let originMs = performance.timeOrigin;

export function unixMicroseconds(): number {
  const [wallMs, monotonicMs] = [Date.now(), performance.now()];
  const nowMs = Math.min(Math.max(originMs + monotonicMs, wallMs), wallMs + 0.999);
  originMs = nowMs - monotonicMs;
  return Math.floor(1000 * nowMs);
}
