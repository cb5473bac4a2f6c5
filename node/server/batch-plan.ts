// The step between parsing a batch and running it: finds each command, hashes its keys and touches their memory.
import type { Command, CommandSet } from '../../protocol/commands/command-set.ts';
import { Arguments } from '../../protocol/resp/arguments.ts';
import { refusals } from '../../protocol/resp/errors.ts';
import { MAX_BATCH_COMMANDS, type RequestBatch } from '../../protocol/resp/request-batch.ts';
import { slotOf } from '../../protocol/slot.ts';
import type { NodeCall } from '../commands/call.ts';
import { hashOf, Key, MAX_KEY_BYTES } from '../engine/key.ts';
import { expectLookup, touchExpected } from '../engine/lookahead.ts';
import type { Records } from '../engine/records.ts';
import type { Store } from '../engine/store.ts';
import { expectMember, touchMembers } from '../types/dictionary/lookahead.ts';
import { joinRoutes, KEY_TOO_LONG, MANY_SLOTS, NO_SLOT } from './admission.ts';

const KEPT_ARGUMENTS = 4096;

export class KeyedArguments extends Arguments {
  /** By place in the batch; filled in for the arguments that the command table marks as keys. */
  hashes = new Int32Array(KEPT_ARGUMENTS);
  /** All of a command's keys are in one slot, or it would not be running. */
  slot = 0;
  /** False for a command whose keys must be searched for. They are hashed when they are asked for. */
  isHashed = true;
  isSlotted = false;

  /** For an argument that the command table marks as a key. Valid until the handler returns. */
  key(index: number): Key {
    if (index >= this.count) throw refusals.syntax;
    const { block, bounds } = this.batch;
    const place = this.first + index;
    if (this.isHashed) return new Key(block, bounds[2 * place], bounds[2 * place + 1], this.hashes[place], this.slot);
    if (bounds[2 * place + 1] - bounds[2 * place] > MAX_KEY_BYTES) throw refusals.keyTooLong;
    return Key.at(block, bounds[2 * place], bounds[2 * place + 1], this.isSlotted);
  }
}

export class BatchPlan {
  readonly args: KeyedArguments;
  readonly commands: Command<NodeCall>[] = [];
  /** The slot that routes each command, or what stands in for one. */
  readonly routes = new Int16Array(MAX_BATCH_COMMANDS);
  readonly #commandSet: CommandSet<NodeCall>;

  constructor(batch: RequestBatch, commandSet: CommandSet<NodeCall>) {
    this.args = new KeyedArguments(batch);
    this.#commandSet = commandSet;
  }

  /** `routed` is whether slots matter to where commands run, which a spare node knows before its index does. */
  prepare(store: Store, routed: boolean): void {
    const { records } = store;
    const { args } = this;
    const { batch } = args;
    const capacity = Math.max(KEPT_ARGUMENTS, batch.firstArgument[batch.count]);
    if (args.hashes.length !== capacity) args.hashes = new Int32Array(capacity);
    args.isSlotted = records.slotted;
    const isRouted = routed || records.slotted;
    for (let index = 0; index < batch.count; index++) {
      args.select(index);
      const command = this.#commandSet.resolve(args);
      this.commands[index] = command;
      if (command.moreKeys !== undefined) this.routes[index] = this.#routeFoundKeys(command, records, isRouted);
      else this.routes[index] = command.hasKeys ? this.#placeKeys(command, records, isRouted) : NO_SLOT;
    }
    touchExpected(records);
    if (batch.count > 1 && store.hasObjects) this.#touchMembers(store);
  }

  select(index: number): void {
    const { args } = this;
    args.select(index);
    args.slot = args.isSlotted ? this.routes[index] : 0;
    args.isHashed = this.commands[index].moreKeys === undefined;
  }

  /** For a command whose route is a slot, or `NO_SLOT`. */
  keysOf(index: number): Key[] {
    this.select(index);
    return this.commands[index].keysAmong(this.args).map((place) => this.args.key(place));
  }

  /** A key is told by its hash alone here, since a wrong guess only touches the wrong memory. */
  #touchMembers(store: Store): void {
    const { args } = this;
    for (let index = 0; index < args.batch.count; index++) {
      const { memberAt } = this.commands[index];
      if (memberAt === 0 || this.routes[index] < NO_SLOT) continue;
      this.select(index);
      const hash = args.hashes[args.first + 1];
      const table = store.records.tableOf(args.slot, hash);
      const dictionary = store.objectOf(table.refAt(table.probe(hash, table.homeOf(hash))))?.dictionary;
      if (dictionary !== undefined && memberAt < args.count) expectMember(dictionary, args.bytes(memberAt));
    }
    touchMembers();
  }

  #routeFoundKeys(command: Command<NodeCall>, records: Records, routed: boolean): number {
    let route = NO_SLOT;
    for (const index of command.keysAmong(this.args)) {
      const { block, start, end } = this.args.bytes(index);
      if (end - start > MAX_KEY_BYTES) return KEY_TOO_LONG;
      const slot = routed ? slotOf(block.bytes, start, end) : NO_SLOT;
      route = joinRoutes(route, slot);
      if (this.args.batch.count > 1) expectLookup(records, records.slotted ? slot : 0, hashOf(block, start, end));
    }
    return route;
  }

  #placeKeys(command: Command<NodeCall>, records: Records, routed: boolean): number {
    const { first, count, hashes, batch } = this.args;
    const { block, bounds } = batch;
    const last = first + command.lastKeyAmong(count);
    let route = NO_SLOT;
    for (let place = first + command.firstKey; place <= last; place += command.keyStep) {
      const start = bounds[2 * place];
      const end = bounds[2 * place + 1];
      if (end - start > MAX_KEY_BYTES) return KEY_TOO_LONG;
      if (routed) {
        const slot = slotOf(block.bytes, start, end);
        if (route !== NO_SLOT && slot !== route) return MANY_SLOTS;
        route = slot;
      }
      hashes[place] = hashOf(block, start, end);
      expectLookup(records, records.slotted ? route : 0, hashes[place]);
    }
    return route;
  }
}
