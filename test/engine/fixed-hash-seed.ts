// The index draws a secret seed for its hash, and a failure must repeat. Import this before the engine.
import { vi } from 'vitest';

vi.mock('node:crypto', async (original) => ({
  ...(await original<typeof import('node:crypto')>()),
  randomBytes: (count: number) => Buffer.alloc(count, 'seed'),
}));
