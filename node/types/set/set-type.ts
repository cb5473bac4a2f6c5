import type { ValueType } from '../../engine/value-type.ts';

export const setType = {} as ValueType;
