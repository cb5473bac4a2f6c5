// The timers, clocks and process that the product's code gets in place of the real ones.
import { type Event, Phase, running } from '../os/scheduler.ts';

/** Unwinds the stack of a process that has exited. */
export const EXITED = new Error('exited');

class Timer {
  event: Event | undefined;

  unref(): this {
    return this;
  }
}

function arm(timer: Timer, run: () => void, delayMs: number): Timer {
  const { thread } = running;
  const { scheduler, machine } = thread.process;
  // Node counts whole milliseconds from the start of the turn, so a timer can be a little early.
  const at = thread.time + (Math.max(1, delayMs) + scheduler.chance.between(-0.4, 0.8)) / machine.rate;
  timer.event = scheduler.at(at, run, thread, Phase.timer);
  return timer;
}

export const setTimeout = (run: () => void, delayMs = 0): Timer => arm(new Timer(), run, delayMs);

export function setInterval(run: () => void, delayMs: number): Timer {
  const timer = new Timer();
  const repeat = (): void => {
    arm(timer, repeat, delayMs);
    run();
  };
  return arm(timer, repeat, delayMs);
}

export function clearTimeout(timer: Timer | undefined): void {
  if (timer?.event) timer.event.run = undefined;
}
export const clearInterval = clearTimeout;

export function setImmediate(run: () => void): void {
  const { thread } = running;
  thread.process.scheduler.at(thread.time + 0.02, run, thread, Phase.immediate);
}

export function queueMicrotask(run: () => void): void {
  running.thread.ticks.push(run);
}

export const performance = {
  now: (): number => running.thread.process.clockAt(running.thread.process.spendTime()),
};

export const wallClock = (): number => Math.floor(running.thread.time + running.thread.process.machine.wallOffsetMs);

export const random = (): number => running.thread.process.scheduler.chance.fraction();

export const process = {
  pid: 1,
  env: {},
  platform: 'linux',
  constrainedMemory: (): number => 0,
  memoryUsage: { rss: (): number => 0 },
  nextTick: queueMicrotask,
  exit(): never {
    running.thread.process.threw(undefined);
    throw EXITED;
  },
};
