import type { ValueType } from '../../engine/value-type.ts';

export const streamType = {} as ValueType;
