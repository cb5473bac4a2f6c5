import { defineConfig } from 'vitest/config';

const limits = { testTimeout: 60_000, hookTimeout: 60_000 };
/** These have no replicas, so nothing in them can take a starved process for a failed one. */
const UNSUPERVISED = [
  'test/{engine,fuzz,history,node,promise,protocol,raft,sim,slots,types}/**/*.test.ts',
  'test/*.test.ts',
];

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...limits,
          name: 'main-unsupervised',
          include: UNSUPERVISED,
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
        },
      },
      {
        test: {
          ...limits,
          name: 'main-supervised',
          include: ['test/**/*.test.ts'],
          exclude: [...UNSUPERVISED, 'test/system/**'],
          fileParallelism: false,
          sequence: { groupOrder: 2 },
        },
      },
      {
        test: {
          ...limits,
          name: 'system',
          include: ['test/system/**/*.test.ts'],
          globalSetup: 'test/system/global-setup.ts',
          fileParallelism: false,
          sequence: { groupOrder: 3 },
        },
      },
    ],
  },
});
