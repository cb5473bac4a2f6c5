import { createRequire } from 'node:module';

export const PICKET_VERSION: string = createRequire(import.meta.url)('picket/package.json').version;

/** The Redis whose replies Picket gives. Clients and libraries choose their behaviour by it. */
export const REDIS_VERSION = '7.2.0';
