"""What a drain would do to every Pod on a node, worked out before anything is cordoned.

The order of evictions and the scheduler's choices cannot be known. So the drain is played many times, and
only what every run agrees on is an answer.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from cockpit.analysis.disruption.changes import cordon, without_those_ending
from cockpit.analysis.disruption.cures import Cure, cures
from cockpit.analysis.disruption.drain_warnings import DrainWarning, agreed_warnings
from cockpit.analysis.disruption.eviction_order import safe_order
from cockpit.analysis.disruption.harm import Answer, Down
from cockpit.analysis.disruption.play import Play
from cockpit.analysis.disruption.pod_plan import (
    DrainOptions,
    EvictionRefusal,
    PodPlan,
    Verdict,
    with_unasked_webhooks,
)
from cockpit.analysis.disruption.policies import PlainDrain
from cockpit.analysis.disruption.sampling import Order, placements_for_each, sample
from cockpit.analysis.disruption.services import RoleGap
from cockpit.analysis.doubts import Cause, Doubt, unread_doubt
from cockpit.analysis.eviction import Budgets
from cockpit.analysis.owners import Landing, NewPod
from cockpit.analysis.strategy import Chance
from cockpit.model.cluster import HOOK_KINDS, Cluster, Unread
from cockpit.model.pod import Pod
from cockpit.model.record import record


@record
class DrainPlan:
    node: str
    pods: tuple[PodPlan, ...]
    down: tuple[Down, ...] = ()  # in any of the runs
    warnings: tuple[DrainWarning, ...] = ()
    cures: Mapping[str, Cure] | None = None  # by the Pod's uid
    unread: tuple[Unread, ...] = ()  # all that could not be read
    blind_spots: tuple[Unread, ...] = ()  # those of them without which no plan is whole
    dry_run_forbidden: bool = False
    evictions_in_doubt: bool = False  # an admission hook may refuse them, and could not be asked
    unasked_templates: bool = False
    node_autoscaler: str = ""
    node_keep_mark: str = ""
    fewest_unstarted: int = 0  # replacements that do not start in the best run; which ones may vary
    bystanders: tuple[Pod, ...] = ()  # that may be preempted, though not by a replacement
    flags: tuple[str, ...] = ()  # with these, a pasted command reaches this cluster
    first: tuple[Pod, ...] = ()  # evicted one by one before the rest; the plan holds only in that order
    order_on_offer: tuple[Pod, ...] = ()  # what `first` would be, had an order been asked for
    role_gaps: tuple[RoleGap, ...] = ()
    timeout: float = 0
    only_namespace: str = ""

    def cure(self, planned: PodPlan) -> Cure | None:
        return self.cures.get(planned.pod.uid) if self.cures else None

    @property
    def blocked(self) -> bool:
        return any(planned.cannot_leave for planned in self.pods)

    @property
    def fits(self) -> bool | None:
        """True if every replacement gets a node, False if one does not, and None if that is unknown."""
        answers = {planned.fits for planned in self.pods if planned.is_replaced}
        if False in answers or self.fewest_unstarted:
            return False
        return None if None in answers or self.blind_spots or self.unseen else True

    @property
    def unseen(self) -> list[Unread]:
        """Returns the kinds of the objects that the placed replacements name, and that may not exist."""
        return list(dict.fromkeys(kind for planned in self.pods if planned.fits for kind in planned.unseen))

    @property
    def is_otherwise_ok(self) -> bool:
        """True if the answer is ok, or would be if the unseen objects were known to exist."""
        if self.blocked or self.down or self.blind_spots or self.evictions_in_doubt or self.role_gaps:
            return False
        return not any(planned.may_return or planned.leaving_is_in_doubt for planned in self.pods)

    @property
    def answer(self) -> Answer:
        if self.blocked:
            return Answer.BLOCKED
        if self.down:
            return Answer.OUTAGE
        return Answer.OK if self.is_otherwise_ok and not self.unseen else Answer.UNKNOWN


def plan_drain(
    cluster: Cluster,
    node: str,
    options: DrainOptions,
    now: float,
    refusals: Mapping[str, EvictionRefusal] | None = None,
    dry_run_forbidden: bool = False,
    one_of: int = 1,
) -> DrainPlan:
    """`now` is on the cluster's clock. `refusals` are the server's answers to dry runs, by the Pod's uid.

    Where the plan is `one_of` several in an overview, it makes fewer runs, and looks for no order.
    """
    if dry_run_forbidden:
        refusals = with_unasked_webhooks(refusals or {}, cluster.pods.on_node(node))

    def play_on(state: Cluster, chance: Chance, first: Order) -> Play:
        play = Play(cordon(without_those_ending(state, now, [node]), [node]), [node], chance)
        play.run(PlainDrain(Budgets(state, now), options, refusals or {}), first)
        return play

    play_with, placements = partial(play_on, cluster), placements_for_each(one_of)
    runs = list(sample(play_with, placements))
    order = safe_order(runs, play_with, placements) if one_of == 1 else ()
    first = order if options.ordered else ()
    if first:
        runs = list(sample(play_with, placements, first))
    pods = tuple(_agreed([run.plans[uid] for run in runs]) for uid in runs[0].plans)
    down = tuple({ref: each for run in reversed(runs) for ref, each in run.down.items()}.values())
    drained = cluster.node(node)
    return DrainPlan(
        node,
        pods,
        down,
        agreed_warnings(runs, pods, down),
        cures(cluster, runs[0], pods, lambda opened: play_on(opened, Chance(), first)),
        unread=tuple(cluster.unread.values()),
        blind_spots=blind_spots(cluster),
        dry_run_forbidden=dry_run_forbidden,
        evictions_in_doubt=dry_run_forbidden and hooks_see_evictions(cluster),
        unasked_templates=cluster.has_unasked_templates,
        node_autoscaler=cluster.node_autoscaler,
        node_keep_mark=drained.keep_mark if drained else "",
        fewest_unstarted=min(sum(planned.fits is False for planned in run.plans.values()) for run in runs),
        bystanders=_bystanders(runs, pods),
        first=first,
        order_on_offer=() if first else order,
        role_gaps=tuple(dict.fromkeys(gap for run in runs for gap in run.role_gaps)),
        timeout=options.timeout,
        only_namespace=options.only_namespace,
    )


def blind_spots(cluster: Cluster) -> tuple[Unread, ...]:
    return tuple(cluster.unread[k] for k in ("Node", "Pod", "PodDisruptionBudget") if k in cluster.unread)


def hooks_see_evictions(cluster: Cluster) -> bool:
    """True if an admission hook judges evictions, or if the hooks could not be read."""
    return any(hook.sees_evictions for hook in cluster.hooks) or bool(unread_doubt(cluster, *HOOK_KINDS))


def _bystanders(runs: list[Play], pods: tuple[PodPlan, ...]) -> tuple[Pod, ...]:
    """A drain can let a Pending Pod in, and a preempted Pod's replacement can preempt in its turn."""
    named = {victim.uid for planned in pods for victim in planned.victims} | {
        planned.pod.uid for planned in pods
    }
    return tuple({v.uid: v for run in runs for v in run.victims if v.uid not in named}.values())


def _agreed(plans: list[PodPlan]) -> PodPlan:
    """Merges one Pod's plans from all the runs, of which the likeliest comes first."""
    if len(plans) == 1:
        return plans[0]
    agreed = next((planned for planned in plans if planned.verdict is not Verdict.BLOCKED), plans[0])
    outlooks = {planned.outlook and (planned.outlook.opens, planned.outlook.certain) for planned in plans}
    if agreed.outlook and len(outlooks) > 1:
        agreed = replace(agreed, outlook=replace(agreed.outlook, contested=True))
    replacements = [planned.replacement for planned in plans if planned.replacement]
    victims = {(victim.namespace, victim.name): victim for planned in plans for victim in planned.victims}
    return replace(
        agreed,
        replacement=_agreed_landing(replacements) if replacements else None,
        may_return=any(planned.may_return for planned in plans),
        victims=tuple(victims.values()),
        victims_vary=any(len(planned.victims) < len(victims) for planned in plans),
    )


def _agreed_landing(replacements: list[NewPod]) -> NewPod:
    if len({new.fits for new in replacements}) == 1:
        return replacements[0]
    doubtful = next((new for new in replacements if new.doubt and new.landing is Landing.UNKNOWN), None)
    return doubtful or replace(
        replacements[0], landing=Landing.UNKNOWN, node="", doubt=Doubt(Cause.CONTESTED)
    )
