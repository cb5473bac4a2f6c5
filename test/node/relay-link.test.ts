// A relay link whose other end falls silent, as in a partition.
import type { AddressInfo } from 'node:net';
import { createServer } from 'node:net';
import { expect, test, vi } from 'vitest';
import { ECHO_FRAME, EchoWatch } from '../../node/messaging/echo-watch.ts';
import { RelayPeer } from '../../node/messaging/relay-peer.ts';
import { sliceOfText } from '../../protocol/bytes.ts';
import type { NodeRecord } from '../../protocol/topology.ts';
import { Link } from '../../runtime/link.ts';
import { accept } from '../../runtime/listener.ts';
import { until } from '../harness/lab.ts';
import { testLab } from '../harness/test-lab.ts';

const ignore = (): void => {};

test('a silent link is replaced, and later messages take the new one', async () => {
  const member = { id: 'peer', incarnation: 'first' };
  const usedLinks = new Set<unknown>();
  const server = createServer({ pauseOnConnect: true }, (socket) =>
    accept(socket, {
      client: () => ({ received: ignore, ended: ignore, drained: ignore, closed: ignore }),
      link(wire) {
        const link = new Link(wire, undefined, {
          opened: (): void => link.send({ type: 'introduction', ...member }),
          message: ignore,
          binary: (kind): unknown => kind === ECHO_FRAME || usedLinks.add(link),
          closed: ignore,
        });
        return link;
      },
    }),
  );
  await new Promise<void>((listening) => server.listen(0, '127.0.0.1', listening));
  const node = { ...member, host: '127.0.0.1', port: (server.address() as AddressInfo).port } as NodeRecord;
  const greeting = () => ({ type: 'relay', from: 'a test', deployment: null }) as const;
  const peer = new RelayPeer(node, { secret: undefined, greeting, warn: ignore }, 20);
  testLab().defer(() => {
    peer.stop();
    server.close();
  });
  await until('a message on a second link', () => {
    peer.add(sliceOfText('parcel'));
    peer.flush();
    return usedLinks.size > 1;
  });
});

test('a link is kept while it answers or moves, and is asked again about what it was sent since', () => {
  vi.useFakeTimers();
  testLab().defer(() => void vi.useRealTimers());
  const link = { close: vi.fn(), sendBinary: vi.fn(), wire: { drainedBytes: 0 } };
  const watch = new EchoWatch(link as never, 1000);
  watch.sent();
  watch.sent();
  watch.answered();
  vi.advanceTimersByTime(1100);
  expect(link.sendBinary).toHaveBeenCalledTimes(2);
  link.wire.drainedBytes++;
  vi.advanceTimersByTime(1000);
  expect(link.close).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1000);
  expect(link.close).toHaveBeenCalledOnce();
});
