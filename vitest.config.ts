import { defineConfig } from 'vitest/config';

// Files run one at a time: most start a dozen processes, and a starved process is rightly taken for a failed one.
const shared = { fileParallelism: false, testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    projects: [
      { test: { ...shared, name: 'main', include: ['test/**/*.test.ts'], exclude: ['test/system/**'] } },
      {
        test: {
          ...shared,
          name: 'system',
          include: ['test/system/**/*.test.ts'],
          globalSetup: 'test/system/global-setup.ts',
        },
      },
    ],
  },
});
