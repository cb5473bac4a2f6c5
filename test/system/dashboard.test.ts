// The dashboard in a real browser, against real sentinels and nodes.
import { Cluster } from 'ioredis';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { formatAddress } from '../../protocol/address.ts';
import type { NodeView } from '../../protocol/rest.ts';
import { startGroup } from '../cluster/incidents.ts';
import { CREDENTIALS, Deployment, GROUP } from '../harness/deployment.ts';
import { sharedLab, testLab } from '../harness/test-lab.ts';
import { writeKeys } from '../operations/keys.ts';
import { launchBrowser, visit } from './browser.ts';

const PATIENCE = { timeout: 30_000 };
const THREE_SHARDS = { kind: 'sharded', shards: 3, replicas: 1 } as const;
const COLUMNS = ['address', 'role', 'health', 'sync', 'offset', 'lag', 'keys'] as const;

type Row = Record<(typeof COLUMNS)[number], string>;

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser.close());

const eventually = <Value>(read: () => Promise<Value>) => expect.poll(read, PATIENCE);
const textOf = async (locator: Locator): Promise<string> => (await locator.allInnerTexts()).join(' ');
const panel = (page: Page, name: string): Locator => page.getByRole('region', { name, exact: true });
const section = (page: Page, name: string): Locator => page.getByRole('rowgroup', { name, exact: true });
const slotMap = (page: Page): Locator => page.getByRole('figure', { name: 'Slot map' });
const feedStatus = (page: Page): Promise<string> => textOf(page.getByRole('status'));
const groupHeading = (page: Page): Promise<string> => textOf(panel(page, GROUP).locator('header'));
const changes = (page: Page): Promise<string> => textOf(page.getByRole('log'));

/** A row's text has a tab between cells, and reading all rows at once cannot straddle an update. */
async function rowsOf(page: Page, name: string): Promise<Row[]> {
  const [, ...rows] = await section(page, name).getByRole('row').allInnerTexts();
  return rows.map(
    (row) => Object.fromEntries(row.split('\t').map((cell, index) => [COLUMNS[index], cell.trim()])) as Row,
  );
}

describe('a healthy group', () => {
  const lab = sharedLab();
  let deployment: Deployment;
  beforeAll(async () => {
    deployment = await Deployment.start(lab, THREE_SHARDS);
  });

  test('is shown with its quorum, shards, roles and slots', async () => {
    const serving = deployment.sentinels[1];
    const page = await visit(browser, serving.url);
    await eventually(() => feedStatus(page)).toBe('Live');
    await eventually(() => groupHeading(page)).toContain('Healthy');

    const sentinels = panel(page, 'Quorum').getByRole('listitem');
    const leader = await deployment.leader();
    await eventually(() => textOf(sentinels.filter({ hasText: 'Leader' }))).toContain(formatAddress(leader));
    await eventually(() => sentinels.filter({ hasText: 'Follower' }).count()).toBe(2);
    expect(await textOf(sentinels.filter({ hasText: 'Serves this page' }))).toContain(formatAddress(serving));

    const { shards } = await deployment.group();
    expect(shards).toHaveLength(3);
    for (const { id, epoch, slots, master, replicas } of shards) {
      const address = formatAddress(master as NodeView);
      expect(await rowsOf(page, `Shard ${id}`)).toMatchObject([
        { address, role: 'Master', health: 'Up', sync: 'In sync' },
        { address: formatAddress(replicas[0]), role: 'Replica', health: 'Up', sync: 'In sync' },
      ]);
      expect(await textOf(section(page, `Shard ${id}`))).toContain(`epoch ${epoch}`);
      expect(await slotMap(page).getByRole('img').getAttribute('aria-label')).toContain(
        `Shard ${id}: slots ${slots[0].join('–')}, master ${address}`,
      );
    }
  });

  test('has offsets and key counts that move with the writes', async () => {
    const page = await visit(browser, deployment.sentinels[0].url);
    await eventually(() => rowsOf(page, 'Shard 0')).toMatchObject([{ keys: '0' }, { keys: '0' }]);
    const [before] = await rowsOf(page, 'Shard 0');

    const cluster = new Cluster(deployment.nodes.map(({ host, port }) => ({ host, port })));
    lab.defer(() => cluster.disconnect());
    // The tag `b` is in slot 3300.
    await Promise.all(Array.from({ length: 1200 }, (_, index) => cluster.set(`{b}${index}`, 'value')));

    const { shards } = await deployment.groupWhere('the writes', (group) => group.shards[0].master?.keys === 1200);
    const offset = shards[0].master?.offset?.toLocaleString('en');
    expect(offset).not.toBe(before.offset);
    await eventually(() => rowsOf(page, 'Shard 0')).toMatchObject([
      { offset, keys: '1,200' },
      { offset, keys: '1,200', lag: '0 B' },
    ]);
  });

  test('fits a phone, and follows its colour scheme', async () => {
    const page = await visit(browser, deployment.sentinels[0].url, { viewport: { width: 340, height: 700 } });
    await section(page, 'Shard 2').waitFor();
    const rightEdges = "[...document.querySelectorAll('main *')].map((each) => each.getBoundingClientRect().right)";
    expect(Math.max(...(await page.evaluate<number[]>(rightEdges)))).toBeLessThanOrEqual(340);

    const background = (): Promise<string> => page.evaluate('getComputedStyle(document.body).backgroundColor');
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });
    await eventually(background).not.toBe(light);
  });
});

test('a failover, the return of the old master and the loss of a whole shard can be watched', async () => {
  const deployment = await Deployment.start(testLab(), THREE_SHARDS);
  const page = await visit(browser, deployment.sentinels[0].url);
  const { master, replicas } = await deployment.roles(1);
  const [old, successor] = [master, replicas[0]].map(formatAddress);
  await eventually(() => rowsOf(page, 'Shard 1')).toMatchObject([{ address: old, role: 'Master' }, {}]);

  await master.program.end('SIGKILL');
  await eventually(() => rowsOf(page, 'Shard 1')).toMatchObject([
    { address: successor, role: expect.stringContaining('Master'), health: 'Up' },
    { address: old, role: 'Replica', health: 'Dead', sync: 'Out of sync' },
  ]);
  expect(await groupHeading(page)).toContain('Degraded');
  expect(await textOf(panel(page, GROUP).getByRole('listitem'))).toContain(`${old} is dead`);
  expect(await changes(page)).toMatch(new RegExp(`Node down\\s+\\d\\d:\\d\\d:\\d\\d\\s+${old}`));
  expect(await changes(page)).toMatch(new RegExp(`Master changed\\s+\\S+\\s+${successor}`));

  master.program.start();
  await eventually(() => changes(page)).toMatch(new RegExp(`Back in sync\\s+\\S+\\s+${old}`));
  await eventually(() => groupHeading(page)).toContain('Healthy');
  expect(await textOf(slotMap(page))).not.toContain('No master');

  await Promise.all([master, replicas[0]].map(({ program }) => program.end('SIGKILL')));
  await eventually(() => textOf(slotMap(page))).toMatch(/Shard 1\s+No master/);
  expect(await groupHeading(page)).toContain('Down');
});

test('a move can be watched, with the pause, the risks, and shards of no slots or many ranges', async () => {
  const deployment = await startGroup(testLab(), 'sharded', { replicas: 0, moveBytesPerSecond: 5000 });
  const page = await visit(browser, deployment.sentinels[0].url);
  const moves = (): Promise<string> => textOf(page.getByRole('figure', { name: 'Moves' }));
  await writeKeys(deployment);
  await deployment.rest('POST', `/groups/${GROUP}/pause`);
  await deployment.rest('POST', `/groups/${GROUP}/moves`, { slots: [[0, 8191]], to: 1 });
  await eventually(moves).toMatch(/0 of 8,192 slots moved.*Shard 0 to shard 1.*copying · [1-9]\d* of \d+ keys/s);
  expect(await groupHeading(page)).toMatch(/Rebalancing\s+Automation paused/);
  expect(await textOf(panel(page, GROUP))).toMatch(/Risks\s+Losing host 127.0.0.1/i);

  await deployment.declare({ moveBytesPerSecond: 0 });
  await eventually(() => textOf(section(page, 'Shard 0'))).toContain('no slots');
  await deployment.rest('POST', `/groups/${GROUP}/moves`, {
    slots: Array.from({ length: 500 }, (_, index) => 2 * index),
    to: 0,
  });
  await eventually(() => textOf(section(page, 'Shard 0'))).toContain('500 slots in 500 ranges');
  await eventually(moves).toBe('');
});

test('an empty quorum says what to do, and then shows the group forming', async () => {
  const deployment = await Deployment.empty(testLab(), { sentinels: 1 });
  const [sentinel] = deployment.sentinels;
  const page = await visit(browser, sentinel.url);
  await eventually(() => textOf(panel(page, 'No groups yet'))).toContain(`curl -X PUT ${sentinel.url}/v1/groups/main`);

  await deployment.rest('PUT', `/groups/${GROUP}`, { kind: 'replicated', replicas: 1 });
  const node = await deployment.addNode();
  await eventually(() => rowsOf(page, 'Spares')).toMatchObject([{ address: formatAddress(node), role: 'Spare' }]);
  expect(await groupHeading(page)).toContain('Forming');
  await eventually(() => textOf(panel(page, GROUP).getByRole('listitem'))).toContain('1 more empty node is needed');

  await deployment.addNode();
  await eventually(() => groupHeading(page)).toContain('Healthy');
  expect(await slotMap(page).count()).toBe(0);
});

test('the token is asked for, works by keyboard, and is kept for the tab only', async () => {
  const deployment = await Deployment.empty(testLab(), { sentinels: 1, environment: CREDENTIALS });
  const page = await visit(browser, deployment.sentinels[0].url, { streamErrors: /status of 401/, loads: 2 });
  const stored = (): Promise<unknown> => page.evaluate('[Object.values(sessionStorage), Object.values(localStorage)]');
  const enter = async (token: string): Promise<void> => {
    await page.getByLabel('Admin token').and(page.locator(':focus')).waitFor();
    await page.keyboard.type(token);
    await page.keyboard.press('Enter');
  };

  await enter('wrong ✓');
  await eventually(() => textOf(page.getByRole('alert'))).toBe('That token was refused.');
  expect(await panel(page, 'Quorum').count()).toBe(0);
  expect(await stored()).toEqual([[], []]);

  await enter(CREDENTIALS.PICKET_TOKEN);
  await panel(page, 'Quorum').waitFor();
  await page.reload();
  await panel(page, 'Quorum').waitFor();
  expect(await stored()).toEqual([[CREDENTIALS.PICKET_TOKEN], []]);

  await page.getByRole('button', { name: 'Sign out' }).press('Enter');
  await panel(page, 'Sign in').waitFor();
  expect(await panel(page, 'Quorum').count()).toBe(0);
  expect(await stored()).toEqual([[], []]);
});

describe('the view is called stale, and recovers by itself,', () => {
  async function watchQuorum(streamErrors?: RegExp) {
    const { sentinels } = await Deployment.empty(testLab());
    const page = await visit(browser, sentinels[0].url, { streamErrors });
    await eventually(() => feedStatus(page)).toBe('Live');
    const [serving, ...others] = sentinels.map(({ program }) => program);
    return { page, serving, others, notice: () => textOf(page.getByRole('alert')) };
  }

  test('when its sentinel dies', async () => {
    const { page, serving, notice } = await watchQuorum(/net::ERR_/);
    await serving.end('SIGKILL');
    await eventually(notice).toMatch(/This view is stale.*cannot be reached/);
    expect(await feedStatus(page)).toBe('Stale');
    expect(await panel(page, 'Quorum').getByRole('listitem').count()).toBe(3);

    serving.start();
    await eventually(() => feedStatus(page)).toBe('Live');
    await eventually(notice).toBe('');
  });

  test('when its sentinel freezes', async () => {
    const { page, serving, notice } = await watchQuorum();
    serving.signal('SIGSTOP');
    await eventually(notice).toMatch(/This view is stale.*gone quiet/);

    serving.signal('SIGCONT');
    await eventually(() => feedStatus(page)).toBe('Live');
  });

  test('when its sentinel loses the majority', async () => {
    const { page, others, notice } = await watchQuorum();
    await Promise.all(others.map((program) => program.end('SIGKILL')));
    await eventually(notice).toMatch(/This view is stale.*knows no leader/);
    await eventually(() => panel(page, 'Quorum').getByText('Unreachable').count()).toBe(2);

    others[0].start();
    await eventually(() => feedStatus(page)).toBe('Live');
  });
});
