// The operator's two ways back: taking over on a survivor, and rebuilding on a fresh quorum.
import { formatAddress } from '../../protocol/address.ts';
import type { RebuildRequest, RecoveryView } from '../../protocol/rest.ts';
import { problems } from '../problems.ts';
import type { Sentinel } from '../sentinel.ts';
import { commit, reachQuorum, requireQuorum, until } from '../waiting.ts';
import { applyRecoveryStep, isFresh, planClaim, type RecoveryStep } from './custody.ts';
import { rebuilt } from './rebuilding.ts';

/** Long enough for every running node to dial, pledge, and dial again. */
const GATHER_MS = 1000;

export class RecoveryOperator {
  readonly #sentinel: Sentinel;

  constructor(sentinel: Sentinel) {
    this.#sentinel = sentinel;
  }

  view(): RecoveryView {
    const { reign, nodeLinks } = this.#sentinel;
    return {
      deployment: reign?.deployment ?? null,
      generation: reign?.generation ?? 0,
      groups: this.#sentinel.rebuildings().map(({ basis, missing }) => ({
        name: basis.name,
        waitingFor: missing.map((node) => ({ id: node.id, address: formatAddress(node) })),
      })),
      foreignDeployments: [...nodeLinks.strangers.keys()],
    };
  }

  async takeOver(): Promise<RecoveryView> {
    const sentinel = this.#sentinel;
    const before = sentinel.reign;
    if (!before || sentinel.quorum.membership.index === 0)
      throw problems.conflict('This sentinel has never been a member; call one that was.');
    const hasQuorum = await reachQuorum(sentinel);
    if (hasQuorum || sentinel.reign?.lineage !== before.lineage)
      throw problems.conflict('The quorum works. Replace a lost sentinel with POST /v1/sentinels.');
    const { state } = sentinel;
    const claim = planClaim(state.custody, before.deployment, 0, Date.now());
    sentinel.quorum.secede(JSON.stringify(applyRecoveryStep(state, claim)));
    await requireQuorum(sentinel);
    return this.#gather();
  }

  async rebuild({ deployment, without = [], force = false }: RebuildRequest): Promise<RecoveryView> {
    const sentinel = this.#sentinel;
    await requireQuorum(sentinel);
    if (force || sentinel.state.custody === null) {
      await this.#commit(await this.#planClaim(deployment, force));
      await this.#gather();
    }
    const generation = sentinel.reign?.generation ?? 0;
    for (const rebuilding of sentinel.rebuildings()) {
      const group = rebuilt(rebuilding, without);
      if (group) await this.#commit({ type: 'rebuilt', generation, group });
    }
    return this.view();
  }

  async #planClaim(wanted: string | undefined, force: boolean): Promise<RecoveryStep> {
    const sentinel = this.#sentinel;
    const { strangers } = sentinel.nodeLinks;
    const own = sentinel.reign?.deployment as string;
    const isBlank = isFresh(sentinel.state.topology);
    if (isBlank) await until(sentinel, () => (wanted ? strangers.has(wanted) : strangers.size > 0), GATHER_MS);
    if (!isBlank && !(force && (wanted ?? own) === own))
      throw problems.conflict("This quorum has groups of its own; only a fresh one takes another deployment's nodes.");
    const candidates = isBlank ? [...strangers.keys()].filter((each) => each === (wanted ?? each)) : [own];
    if (candidates.length === 0)
      throw problems.conflict('No node to rebuild from has called this sentinel; check their --sentinels.');
    if (candidates.length > 1)
      throw problems.conflict(`Nodes of several deployments call here; give one as "deployment": ${candidates}.`);
    const [deployment] = candidates;
    return planClaim(sentinel.state.custody, deployment, strangers.get(deployment) ?? 0, Date.now());
  }

  /** A step that has no effect was overtaken by the same step from the leader, or from another call. */
  async #commit(recovery: RecoveryStep): Promise<void> {
    if ((await commit(this.#sentinel, { recovery })) === undefined) throw problems.undecided();
  }

  /** Groups that the quorum has no record of show only when their nodes call, so this always takes its time. */
  async #gather(): Promise<RecoveryView> {
    await until(this.#sentinel, () => false, GATHER_MS);
    return this.view();
  }
}
