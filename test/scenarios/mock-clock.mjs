// A preload that shifts its process's wall clock by the milliseconds in the file named by MOCK_CLOCK.
import { readFileSync } from 'node:fs';

const trueNow = Date.now;
const now = () => trueNow() + Number(readFileSync(process.env.MOCK_CLOCK, 'utf8'));

Date.now = now;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, subclass) => Reflect.construct(target, args.length > 0 ? args : [now()], subclass),
});
