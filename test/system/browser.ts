// Chromium for the dashboard's tests, and pages that fail their test if they misbehave.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';

const QUIET_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export function launchBrowser(): Promise<Browser> {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const executablePath = folders.map((folder) => join(folder, 'chromium')).find(existsSync);
  if (!executablePath) throw new Error('chromium is not on PATH; `npm run test:system` installs it');
  return chromium.launch({ executablePath, args: QUIET_FLAGS });
}

export interface VisitOptions extends BrowserContextOptions {
  /** Chromium itself logs every failed request, so a test that breaks the event stream names what it expects. */
  readonly streamErrors?: RegExp;
  readonly loads?: number;
}

/** When the test ends, the page must have logged no error, not reloaded, and asked only for plain URLs of its origin. */
export async function visit(browser: Browser, origin: string, options: VisitOptions = {}): Promise<Page> {
  const { streamErrors, loads = 1, ...contextOptions } = options;
  const page = await browser.newPage(contextOptions);
  const seen = { errors: [] as string[], strayRequests: [] as string[], loads: 0 };
  page.on('load', () => seen.loads++);
  page.on('pageerror', (error) => seen.errors.push(error.message));
  page.on('console', (message) => {
    const isExpected = message.location().url === `${origin}/v1/events` && streamErrors?.test(message.text());
    if (message.type() === 'error' && !isExpected) seen.errors.push(message.text());
  });
  page.on('request', (request) => {
    const url = new URL(request.url());
    if (url.origin !== origin || url.search !== '') seen.strayRequests.push(url.href);
  });
  onTestFinished(async () => {
    await page.close();
    expect(seen).toEqual({ errors: [], strayRequests: [], loads });
  });
  await page.goto(origin);
  return page;
}
