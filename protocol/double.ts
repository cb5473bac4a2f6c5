// Doubles as Redis writes and reads them.

export function formatDouble(value: number): string {
  if (Number.isFinite(value)) return `${value}`;
  return Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf';
}
