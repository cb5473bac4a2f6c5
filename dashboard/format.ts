// Numbers, sizes and times as the page writes them.
import { countSlots } from '../protocol/slot-ranges.ts';

const MOST_LISTED_RANGES = 4;
const COUNT = new Intl.NumberFormat('en');
const TIME = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });
const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export const UNKNOWN = '–';

export function formatCount(count: number | null): string {
  return count === null ? UNKNOWN : COUNT.format(count);
}

export function countOf(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), SIZE_UNITS.length - 1);
  return `${(bytes / 1024 ** power).toFixed(1)} ${SIZE_UNITS[power]}`;
}

export function formatTime(atMs: number): string {
  return TIME.format(atMs);
}

function formatRange([first, last]: readonly number[]): string {
  return first === last ? `${first}` : `${first}–${last}`;
}

function countSlotsIn(ranges: readonly (readonly number[])[]): number {
  return countSlots(ranges.map(([first, last]) => [first, last]));
}

export function formatSlots(ranges: readonly (readonly number[])[]): string {
  if (ranges.length === 0) return 'no slots';
  if (ranges.length <= MOST_LISTED_RANGES) return `slots ${ranges.map(formatRange).join(', ')}`;
  return `${countOf(countSlotsIn(ranges), 'slot')} in ${countOf(ranges.length, 'range')}`;
}
