import type { ValueType } from '../../engine/value-type.ts';

export const bloomType = {} as ValueType;
