import type { ValueType } from '../../engine/value-type.ts';

export const hashType = {} as ValueType;
