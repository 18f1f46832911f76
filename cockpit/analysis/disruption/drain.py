"""What a drain would do to every Pod on a node, worked out before anything is cordoned.

The order of evictions and the scheduler's choices cannot be known. So the drain is played many times, and
only what every run agrees on is an answer.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from cockpit.analysis.disruption.cures import Cure, cures
from cockpit.analysis.disruption.drain_warnings import DrainWarning, Harm, agreed_warnings
from cockpit.analysis.disruption.eviction_order import safe_order
from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.disruption.pod_plan import (
    DrainOptions,
    DrainRun,
    EvictionRefusal,
    PodPlan,
    Verdict,
    play,
)
from cockpit.analysis.doubts import Cause, Doubt, unread_doubt
from cockpit.analysis.owners import Landing, NewPod
from cockpit.analysis.placement import NodeFilter
from cockpit.analysis.scheduling import Chance, kin
from cockpit.model.cluster import HOOK_KINDS, Cluster, Unread
from cockpit.model.pod import Pod
from cockpit.model.record import record

_FEWEST_RUNS, _MOST_RUNS = 4, 64
PLACEMENTS = 500  # over all the runs of one plan
_MOST_AT_RISK = 4  # Pods that get a run of their own
_MORE_RUNS = 4  # times as many for an order: of several that are tried, one could pass by luck
_OUTAGES = (Harm.NO_READY_POD, Harm.JOB_FAILS)


@record
class DrainPlan:
    node: str
    pods: tuple[PodPlan, ...]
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

    def cure(self, planned: PodPlan) -> Cure | None:
        return self.cures.get(planned.pod.uid) if self.cures else None

    @property
    def blocked(self) -> bool:
        return any(planned.verdict is Verdict.BLOCKED or planned.stays_terminating for planned in self.pods)

    @property
    def fits(self) -> bool | None:
        """Of all the replacements together."""
        answers = {planned.fits for planned in self.pods if planned.is_replaced}
        if False in answers or self.fewest_unstarted:
            return False
        return None if None in answers or self.blind_spots else True

    @property
    def answer(self) -> Answer:
        if self.blocked:
            return Answer.BLOCKED
        if any(warning.harm in _OUTAGES for warning in self.warnings):
            return Answer.OUTAGE
        if self.blind_spots or self.evictions_in_doubt or any(planned.in_doubt for planned in self.pods):
            return Answer.UNKNOWN
        return Answer.OK


def plan_drain(
    cluster: Cluster,
    node: str,
    options: DrainOptions,
    now: float,
    refusals: Mapping[str, EvictionRefusal] | None = None,
    dry_run_forbidden: bool = False,
    placements: int = PLACEMENTS,
    seek_order: bool = True,
) -> DrainPlan:
    """`now` is on the cluster's clock. `refusals` are the server's, to dry runs, by the Pod's uid."""

    def run(on: Cluster, chance: Chance | None = None, first: tuple[Pod, ...] = ()) -> DrainRun:
        return play(on, node, options, now, refusals or {}, chance or Chance(), first)

    def played(seeds: range, first: tuple[Pod, ...] = ()) -> Iterator[DrainRun]:
        for chance in (*map(Chance, seeds), *map(Chance.against, at_risk)):
            yield run(cluster, chance, first)

    likeliest = run(cluster)
    moving = sum(planned.replacement is not None for planned in likeliest.plans.values())
    number = max(_FEWEST_RUNS, min(_MOST_RUNS, placements // moving)) if moving else 1
    at_risk = _with_fewest_places(cluster, likeliest, moving)
    runs = [likeliest, *played(range(1, number))]
    order = safe_order(runs, partial(played, range(_MORE_RUNS * number))) if seek_order else ()
    first = order if options.ordered else ()
    if first:
        runs = list(played(range(number), first))
    pods = tuple(_agreed([each.plans[uid] for each in runs]) for uid in likeliest.plans)
    drained = cluster.node(node)
    return DrainPlan(
        node,
        pods,
        agreed_warnings(cluster, node, runs, pods),
        cures(cluster, runs[0], pods, partial(run, first=first)),
        tuple(cluster.unread.values()),
        blind_spots(cluster),
        dry_run_forbidden,
        dry_run_forbidden and hooks_see_evictions(cluster),
        any(maker.unasked for maker in cluster.makers.values()),
        cluster.node_autoscaler,
        drained.keep_mark if drained else "",
        min(sum(planned.fits is False for planned in each.plans.values()) for each in runs),
        _bystanders(runs, pods),
        first=first,
        order_on_offer=() if first else order,
    )


def _with_fewest_places(cluster: Cluster, run: DrainRun, moving: int) -> list[Pod]:
    """Replacements with so few places that the others could fill them all, which random runs seldom try."""
    placed = (p.replacement.made for p in run.plans.values() if p.replacement and p.replacement.node)
    others, counted = [node for node in cluster.nodes if node.name != run.node], []
    for pod in {kin(made): made for made in placed if made}.values():
        judge = NodeFilter(cluster, pod)
        places = len(list(islice((node for node in others if judge.obstacle(node) is None), moving)))
        if places < moving:
            counted.append((places, pod))
    return [pod for _, pod in sorted(counted, key=lambda each: each[0])[:_MOST_AT_RISK]]


def blind_spots(cluster: Cluster) -> tuple[Unread, ...]:
    return tuple(cluster.unread[k] for k in ("Node", "Pod", "PodDisruptionBudget") if k in cluster.unread)


def hooks_see_evictions(cluster: Cluster) -> bool:
    """Or may, for all that we could read."""
    return any(hook.sees_evictions for hook in cluster.hooks) or bool(unread_doubt(cluster, *HOOK_KINDS))


def _bystanders(runs: list[DrainRun], pods: tuple[PodPlan, ...]) -> tuple[Pod, ...]:
    """A drain can let a Pending Pod in, and a preempted Pod's replacement can preempt in its turn."""
    named = {victim.uid for planned in pods for victim in planned.victims} | {
        planned.pod.uid for planned in pods
    }
    victims = (preemption.victim for each in runs for preemption in each.preemptions)
    return tuple({v.uid: v for v in victims if not v.imagined and v.uid not in named}.values())


def _agreed(plans: list[PodPlan]) -> PodPlan:
    """One Pod's plans in all the runs, the likeliest first."""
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
