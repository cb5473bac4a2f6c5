// The bundle's entry: runs every `step`th seed of a range, and prints each outcome as a line of JSON.
import { simulate } from './simulate.ts';

const [first, last, step] = process.argv.slice(2, 5).map(Number);
const print = process.argv[5] === 'trace' ? (line: string) => console.error(line) : undefined;

for (let seed = first; seed <= last; seed += step)
  console.log(JSON.stringify({ seed, ...(await simulate(seed, print)) }));
