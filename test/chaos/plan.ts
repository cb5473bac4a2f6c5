// Which faults a seed stands for. The plan repeats exactly; what the processes make of it depends on their timing.
import { Dice } from '../engine/dice.ts';

/** Short, so that faults can be too. A machine that is merely busy then adds failovers of its own, which must be safe. */
export const DOWN_AFTER_MS = 200;

const KINDS = ['kill', 'stop', 'freeze', 'partition', 'one-way partition', 'cut link', 'switchover'] as const;
/** Of the clients' slots, and by a change in the number of shards. */
const MOVES = ['move', 'reshard'] as const;
export type MoveKind = (typeof MOVES)[number];
export type FaultKind = (typeof KINDS)[number] | MoveKind;

export const isMove = (kind: FaultKind): kind is MoveKind => MOVES.some((move) => move === kind);

const TARGETS = ['master', 'master', 'master', 'replica', 'replica', 'leader', 'follower'] as const;
export type Target = (typeof TARGETS)[number];

/** Alone, each of these must get a master replaced. */
const DEPOSING: readonly FaultKind[] = ['kill', 'stop', 'freeze', 'partition'];

export interface Fault {
  readonly kind: FaultKind;
  /** Who has the role is decided when the fault strikes, so a second one can hit the first one's successor. */
  readonly target: Target;
  /** Seeds the remaining choices: the shard, the replica, the direction, the other end of a link. */
  readonly choices: number;
  /** From the start of its round. */
  readonly delayMs: number;
  readonly lastsMs: number;
  /** Its time starts to run only once another master has acknowledged a write. */
  readonly outlastsFailover: boolean;
}

/** Faults that overlap. The system must be healthy again before the next round. */
export type Round = readonly Fault[];

/** Every run opens with this, so that even the shortest has an old master and a new one, both with clients. */
const SPLIT_BRAIN: Fault = {
  kind: 'partition',
  target: 'master',
  choices: 0,
  delayMs: 0,
  lastsMs: DOWN_AFTER_MS,
  outlastsFailover: true,
};

export function planRounds(seed: string, faultCount: number, hasMoves: boolean): Round[] {
  const dice = new Dice(seed);
  // Kinds are dealt like cards, so that a short run has them all.
  const deck: FaultKind[] = [];
  const draw = (place: number, isAlone: boolean): Fault => {
    if (deck.length === 0) deck.push(...KINDS, 'kill', ...(hasMoves ? MOVES : []));
    const [kind] = deck.splice(dice.below(deck.length), 1);
    const target = kind === 'switchover' || isMove(kind) ? 'master' : dice.pick(TARGETS);
    const outlastsFailover = isAlone && target === 'master' && DEPOSING.includes(kind) && !dice.oneIn(3);
    return {
      kind,
      target,
      choices: dice.below(2 ** 31),
      // Some come within the few milliseconds of a failover, and others after a timeout has run out.
      delayMs: place === 0 || isMove(kind) ? 0 : dice.below(dice.pick([20, 2 * DOWN_AFTER_MS])),
      lastsMs: dice.below(outlastsFailover ? DOWN_AFTER_MS / 2 : (target === 'leader' ? 4 : 3) * DOWN_AFTER_MS),
      outlastsFailover,
    };
  };
  const rounds: Round[] = faultCount > 0 ? [[SPLIT_BRAIN]] : [];
  for (let left = faultCount - 1; left > 0; ) {
    const size = Math.min(left, dice.pick([1, 1, 2, 2, 3, 3]));
    const round = Array.from({ length: size }, (_, place) => draw(place, size === 1));
    if (size === 1 && left > 1 && isMove(round[0].kind)) round.push(draw(1, false));
    // A move is no concern of a sentinel that follows.
    const aimed = (fault: Fault): Fault => (fault.target === 'follower' ? { ...fault, target: 'master' } : fault);
    rounds.push(round.some(({ kind }) => isMove(kind)) ? round.map(aimed) : round);
    left -= round.length;
  }
  return rounds;
}
