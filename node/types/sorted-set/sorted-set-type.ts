import type { ValueType } from '../../engine/value-type.ts';

export const sortedSetType = {} as ValueType;
