import { EventEmitter } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { reachQuorum } from '../../control-plane/waiting.ts';
import { newAddresses, Sentinel } from './sentinels.ts';

test('a request that comes before the founding is answered once the quorum exists', async () => {
  const [self] = newAddresses(1);
  const sentinel = new Sentinel(self, [self]);
  const events = new EventEmitter();
  const reached = reachQuorum({ quorum: sentinel.quorum, events });
  await sentinel.start();
  const stepping = setInterval(() => events.emit('stepped'), 5);
  onTestFinished(() => clearInterval(stepping));
  expect(await reached).toBe(true);
});
