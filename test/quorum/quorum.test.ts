// The quorum over real sockets and files: founding, committing, gossip, restarts, and who is turned away.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { StartupError } from '../../runtime/startup-error.ts';
import { commit, found, newAddresses, newDirectory, Sentinel, settled, until } from './sentinels.ts';

const hasIpv6 = Object.values(networkInterfaces()).some((list) => list?.some(({ address }) => address === '::1'));

describe('founding', () => {
  test.each([1, 3, 5])('%i found one deployment and commit', async (size) => {
    const peers = newAddresses(size);
    const sentinels = await found(peers);
    const [{ quorum }] = sentinels;
    expect(quorum.lineage).toMatch(/^[0-9a-f]{40}$/);
    for (const { id, options, quorum: each } of sentinels) {
      expect([each.lineage, each.members]).toEqual([quorum.lineage, quorum.members]);
      expect(quorum.members).toContainEqual({ id, ...options.self });
    }
    await commit(sentinels, 'first');
  });

  test('waits for every listed sentinel', async () => {
    const peers = newAddresses(3);
    const early = await Promise.all(peers.slice(0, 2).map((self) => new Sentinel(self, peers).start()));
    await until(() => early.every((each) => each.linesWith('connected to').length > 0));
    for (const { quorum } of early) {
      expect([quorum.lineage, quorum.members, quorum.propose('early')]).toEqual([undefined, [], false]);
    }
    await settled([...early, await new Sentinel(peers[2], peers).start()]);
  });

  test('is finished by a sentinel that crashed before storing it, even with another one down', async () => {
    const peers = newAddresses(3);
    const sentinels = peers.map((self) => new Sentinel(self, peers));
    const blanks = sentinels.map(({ options }) => {
      const copy = newDirectory();
      cpSync(options.dir, copy, { recursive: true });
      return copy;
    });
    await Promise.all(sentinels.map((each) => each.start()));
    // One that hears of the founding before it has seen everyone joins instead, and stores no founders.
    const findFounder = () => sentinels.find((each) => each.linesWith('founded deployment').length > 0);
    await until(findFounder);
    const survivor = findFounder();
    const [absent, crashed] = sentinels.filter((each) => each !== survivor);
    const beforeFounding = blanks[sentinels.indexOf(crashed)];
    await Promise.all(sentinels.map(({ quorum }) => quorum.stop()));
    // Turn the clock back to the instant at which only the survivor had stored the founders, and nobody had voted.
    const log = join(survivor.options.dir, 'raft.log');
    const bytes = readFileSync(log);
    const headerBytes = 12 + bytes.readUInt32LE(0);
    writeFileSync(log, bytes.subarray(0, headerBytes + 12 + bytes.readUInt32LE(headerBytes)));

    const pair = await settled([await survivor.restart(), await crashed.restart({ dir: beforeFounding })]);
    expect(pair.map(({ quorum }) => quorum.lineage)).toEqual(Array(2).fill(survivor.quorum.lineage));
    await until(() => pair[0].quorum.members.length > 0);
    expect(pair[0].quorum.members.map(({ id }) => id)).toContain(absent.id);
  });

  test('does not happen while the peer lists conflict', async () => {
    const [a, b, c, stray] = newAddresses(4);
    const sentinels = [new Sentinel(a, [a, b, c]), new Sentinel(b, [c, b, a]), new Sentinel(c, [a, c, stray])];
    await Promise.all(sentinels.map((each) => each.start()));
    await until(() => sentinels.every((each) => each.linesWith('until they agree').length > 0));
    expect(sentinels.map(({ quorum }) => quorum.lineage)).toEqual([undefined, undefined, undefined]);
  });

  test('does not happen with an even number of peers', async () => {
    const peers = newAddresses(2);
    const pair = await Promise.all(peers.map((self) => new Sentinel(self, peers).start()));
    await until(() => pair.every(({ quorum }) => quorum.applicants.length === 1));
    for (const each of pair) expect([each.quorum.lineage, each.linesWith('1, 3 or 5').length]).toEqual([undefined, 1]);
  });

  test('works by host name and without a secret', async () => {
    const sentinels = await found(newAddresses(3, 'localhost'), { bind: '127.0.0.1', secret: undefined });
    expect(sentinels[0].quorum.members.map(({ host }) => host)).toEqual(Array(3).fill('localhost'));
  });

  test.runIf(hasIpv6)('works over IPv6', async () => {
    const sentinels = await found(newAddresses(3, '::1'));
    expect(sentinels[0].quorum.members.map(({ host }) => host)).toEqual(Array(3).fill('::1'));
  });
});

describe('a running quorum', () => {
  test("commits a follower's commands in order, large ones too", async () => {
    const sentinels = await found(newAddresses(3));
    const commands = Array.from({ length: 40 }, (_, at) => ({ at, text: '"é€'.repeat(at % 2 === 0 ? 1 : 20_000) }));
    for (const command of commands) expect(sentinels[1].quorum.propose(command)).toBe(true);
    await until(() => sentinels.every(({ applied }) => applied.length === commands.length));
    for (const { applied } of sentinels) expect(applied).toEqual(commands);
    expect(sentinels[1].quorum.propose('x'.repeat(1_400_000))).toBe(false);
  });

  test('delivers gossip once, equal messages too, from the moment a member is connected', async () => {
    const [speaker, steady, restarted] = await found(newAddresses(3));
    await restarted.quorum.stop();
    await until(() => !speaker.quorum.isConnected(restarted.id));
    speaker.onChange = () => {
      if (!speaker.quorum.isConnected(restarted.id)) return;
      speaker.onChange = () => undefined;
      for (const message of ['same', 'same', 'last']) speaker.quorum.gossip(message);
    };
    for (const { gossiped } of [await restarted.restart(), steady]) {
      await until(() => gossiped.length >= 3);
      expect(gossiped).toEqual(['same', 'same', 'last'].map((message) => [speaker.id, message]));
    }
    expect(speaker.gossiped).toEqual([]);
  });

  test('outlives its leader, which catches up when it returns', async () => {
    const [leader, ...followers] = await found(newAddresses(3));
    await commit([leader, ...followers], 'before');
    await leader.quorum.stop();
    await commit(await settled(followers), 'after');
    const returned = await leader.restart();
    await until(() => returned.applied.includes('after'));
    expect([returned.id, returned.applied]).toEqual([leader.id, ['before', 'after']]);
  });

  test('restarts with a majority, and has replayed everything by the time it leads', async () => {
    const before = await found(newAddresses(3));
    await commit(before, 'kept');
    await Promise.all(before.map(({ quorum }) => quorum.stop()));
    const after = await Promise.all(before.slice(1).map((each) => each.restart()));
    const [leader] = await settled(after);
    expect([leader.applied, leader.quorum.lineage]).toEqual([['kept'], before[0].quorum.lineage]);
    expect(leader.quorum.isConnected(before[0].id)).toBe(false);
  });

  test('knows a member that moved by its id', async () => {
    const [leader, other, mover] = await found(newAddresses(3));
    const [self] = newAddresses(1);
    const moved = await mover.restart({ self, peers: [leader.options.self, other.options.self, self] });
    await settled([moved, leader, other]);
    await commit([moved, leader, other], 'from elsewhere');
    expect(leader.quorum.members).toContainEqual({ id: mover.id, ...self });
  });
});

describe('is turned away:', () => {
  test('a member whose disk was wiped, while the other two carry on', async () => {
    const [lost, ...others] = await found(newAddresses(3));
    const wiped = await lost.restart({ dir: newDirectory() });
    await until(() => wiped.linesWith('this sentinel is not a member').length > 0);
    await until(() => others.every(({ quorum }) => quorum.applicants[0]?.id === wiped.id));
    await commit(await settled(others), 'without it');
    expect([wiped.quorum.lineage, wiped.applied]).toEqual([undefined, []]);
    expect(others[0].quorum.isConnected(lost.id)).toBe(false);
  });

  test('a wiped majority, which founds nothing beside the survivor', async () => {
    const [survivor, ...lost] = await found(newAddresses(3));
    await Promise.all(lost.map(({ quorum }) => quorum.stop()));
    const wiped = await Promise.all(lost.map((each) => each.restart({ dir: newDirectory() })));
    await until(() =>
      wiped.every((each) => each.linesWith('not a member').length && each.linesWith('connected to').length),
    );
    await until(() => survivor.quorum.leader === undefined);
    expect(wiped.map(({ quorum }) => quorum.lineage)).toEqual([undefined, undefined]);
  });

  test('a member with the wrong secret', async () => {
    const [leader, other, member] = await found(newAddresses(3));
    const stranger = await member.restart({ secret: 'mistyped' });
    await until(() => stranger.linesWith('PICKET_SECRET').length === 2 && leader.linesWith('PICKET_SECRET').length > 0);
    await commit([leader, other], 'private');
    expect([stranger.applied, leader.quorum.isConnected(member.id)]).toEqual([[], false]);
  });

  test('a sentinel of another quorum', async () => {
    const [leader, other, replaced] = await found(newAddresses(3));
    const [elsewhere] = await found(newAddresses(1));
    await elsewhere.quorum.stop();
    const foreign = await replaced.restart({ dir: elsewhere.options.dir });
    await until(() => [foreign, leader, other].every((each) => each.linesWith('another quorum').length > 0));
    foreign.quorum.gossip('foreign');
    await commit([leader, other], 'ours');
    expect([foreign.applied, leader.gossiped, leader.linesWith('another quorum').length]).toEqual([[], [], 1]);
  });
});

describe('does not start', () => {
  test('on a port that is in use', async () => {
    const [self] = newAddresses(1);
    const occupant = createServer();
    await new Promise<void>((resolve) => occupant.listen(self.port + 10_000, self.host, resolve));
    onTestFinished(() => void occupant.close());
    const failure = await new Sentinel(self, [self]).start().catch((error) => error);
    expect(failure).toBeInstanceOf(StartupError);
    expect(failure.message).toMatch(new RegExp(`^127.0.0.1:${self.port + 10_000}, .* is in use.*$`));
  });

  test.each(['raft.log', 'sentinel.json'])('without its %s', async (name) => {
    const [sentinel] = await found(newAddresses(1));
    await sentinel.quorum.stop();
    rmSync(join(sentinel.options.dir, name));
    await expect(sentinel.restart()).rejects.toThrow(`${name} is missing`);
  });

  test("with another sentinel's log", async () => {
    const [[first], [second]] = [await found(newAddresses(1)), await found(newAddresses(1))];
    await Promise.all([first.quorum.stop(), second.quorum.stop()]);
    cpSync(join(first.options.dir, 'raft.log'), join(second.options.dir, 'raft.log'));
    await expect(second.restart()).rejects.toThrow(`belongs to sentinel ${first.id}`);
  });

  test('with a peer list that cannot work', () => {
    const [a, b, c, d] = newAddresses(4);
    const high = { ...a, port: 60_000 };
    expect(() => new Sentinel(a, [a, b, b])).toThrow('different addresses');
    expect(() => new Sentinel(a, [b, c, d])).toThrow('own address');
    expect(() => new Sentinel(high, [high])).toThrow('up to 55535');
  });
});
