import type { ValueType } from '../../engine/value-type.ts';

export const listType = {} as ValueType;
