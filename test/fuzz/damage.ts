// Ways to spoil an input that was valid.
import type { Dice } from '../engine/dice.ts';

/** As lengths and counts, these sit on the edges. */
const EDGE_WORDS = [0, 1, 0xff, 0xffff, 0x7fffffff, 0x80000000, 0xfffffff8, 0xffffffff];
const ODD_VALUES = [null, true, -1, 0, 0.5, 1, 2 ** 31, 2 ** 53, 1e308, '', 'x', '0', 'a'.repeat(40), [], [null], {}];

export function noise(dice: Dice, length: number): Buffer {
  return Buffer.from(Array.from({ length }, () => dice.below(256)));
}

/** As a disk does it: bytes change, the end is lost or grows, and nothing moves. */
export function damageInPlace(dice: Dice, original: Buffer): Buffer {
  const bytes = Buffer.from(original);
  const at = dice.below(bytes.length || 1);
  const length = 1 + dice.below(dice.pick([4, 32, 600]));
  const overwrite = (patch: Buffer): Buffer => {
    patch.copy(bytes, at);
    return bytes;
  };
  return dice.pick([
    () => overwrite(Buffer.of(bytes[at] ^ (1 << dice.below(8)))),
    () => overwrite(Buffer.from(Uint32Array.of(dice.pick(EDGE_WORDS)).buffer)),
    () => overwrite(noise(dice, length)),
    () => overwrite(Buffer.alloc(length)),
    () => bytes.fill(0, at),
    () => bytes.subarray(0, at),
    () => Buffer.concat([bytes, dice.oneIn(2) ? noise(dice, length) : Buffer.alloc(length)]),
  ])();
}

/** As a faulty sender does it: runs of bytes may also be left out or repeated. */
export function damage(dice: Dice, bytes: Buffer): Buffer {
  if (!dice.oneIn(3)) return damageInPlace(dice, bytes);
  const [stop, resume] = [dice.below(bytes.length + 1), dice.below(bytes.length + 1)];
  return Buffer.concat([bytes.subarray(0, stop), bytes.subarray(resume)]);
}

/** A copy of a JSON value with one part, at any depth, missing or replaced. */
export function distort<Value>(dice: Dice, value: Value): Value {
  const root = { value: structuredClone(value) };
  const places: [Record<string, unknown>, string][] = [];
  const collect = (holder: Record<string, unknown>): void => {
    for (const [name, part] of Object.entries(holder)) {
      places.push([holder, name]);
      if (typeof part === 'object' && part !== null) collect(part as Record<string, unknown>);
    }
  };
  collect(root);
  const [holder, name] = dice.pick(places);
  holder[name] = holder !== root && dice.oneIn(5) ? undefined : dice.pick(ODD_VALUES);
  return JSON.parse(JSON.stringify(root.value));
}

/** The bytes as reads might bring them. */
export function inPieces(dice: Dice, bytes: Buffer): Buffer[] {
  const longest = dice.pick([3, 40, 2000]);
  const pieces: Buffer[] = [];
  for (let at = 0; at < bytes.length; at += pieces[pieces.length - 1].length)
    pieces.push(bytes.subarray(at, at + 1 + dice.below(longest)));
  return pieces;
}

/** How many of the parts, which were joined to make the input, come before any damage to it. */
export function intactCount(parts: readonly Buffer[], damaged: Buffer): number {
  let at = 0;
  const first = parts.findIndex((part) => {
    at += part.length;
    return !part.equals(damaged.subarray(at - part.length, at));
  });
  return first < 0 ? parts.length : first;
}

export function several<Item>(dice: Dice, most: number, make: (index: number) => Item): Item[] {
  return Array.from({ length: 1 + dice.below(most) }, (_, index) => make(index));
}
