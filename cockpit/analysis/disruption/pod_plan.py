"""One way in which a drain can go."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from cockpit.analysis.disruption.changes import Cordon, Evict, step
from cockpit.analysis.disruption.harm import stays_on_node
from cockpit.analysis.doubts import Cause
from cockpit.analysis.eviction import Basis, Budgets, Outlook
from cockpit.analysis.owners import Landing, NewPod, is_of_job, on_node_that_is_down
from cockpit.analysis.scheduling import Chance, Preemption, as_it_stands, kin, open_node
from cockpit.model.cluster import Cluster
from cockpit.model.objects import CORDON, Budget
from cockpit.model.pod import OWN_LABEL, Pod
from cockpit.model.record import record

DEFAULT_TIMEOUT = 600
_OVERDUE_SECONDS = 60  # a Pod that outlives its deletionTimestamp by this much is not expected to go


class Verdict(StrEnum):
    EVICT = "evict"
    WAIT = "wait"
    BLOCKED = "blocked"
    SKIP = "skip"


class DrainFlag(StrEnum):
    DELETE_EMPTYDIR_DATA = "--delete-emptydir-data"
    FORCE = "--force"
    ORDERED = "--ordered"


_FIRST_VERDICTS = {  # on any other basis, the Pod is evicted
    Basis.NEEDS_FLAG: Verdict.BLOCKED,
    Basis.BUDGETS_OVERLAP: Verdict.BLOCKED,
    Basis.BUDGET_FAILED: Verdict.BLOCKED,
    Basis.BUDGET_STALE: Verdict.WAIT,
    Basis.BUDGET_SPENT: Verdict.WAIT,
    Basis.HELD_BY_FINALIZER: Verdict.BLOCKED,
}


@record
class DrainOptions:
    force: bool = False
    delete_emptydir_data: bool = False
    timeout: float = DEFAULT_TIMEOUT
    ordered: bool = False

    @property
    def flags(self) -> list[DrainFlag]:
        """Those that kubectl and a window share."""
        given = {DrainFlag.FORCE: self.force, DrainFlag.DELETE_EMPTYDIR_DATA: self.delete_emptydir_data}
        return [flag for flag, on in given.items() if on]


@record
class EvictionRefusal:
    message: str
    passing: bool  # a retry may outlast it


@record
class PodPlan:
    pod: Pod
    verdict: Verdict
    basis: Basis
    budgets: tuple[Budget, ...] = ()
    missing_flags: tuple[DrainFlag, ...] = ()
    taken: int = 0  # of its budget, by the Pods before it
    outlook: Outlook | None = None
    stays_terminating: bool = False  # as its node is down
    replacement: NewPod | None = None  # None when it does not leave, or does not run
    server_refusal: str = ""  # of the dry run, for a Pod that we would have evicted
    may_return: bool = False  # its replacement can land on the cordoned node
    victims: tuple[Pod, ...] = ()  # that its replacement preempts
    victims_vary: bool = False

    @property
    def fits(self) -> bool | None:
        return self.replacement.fits if self.replacement else None

    @property
    def is_replaced(self) -> bool:
        """Or would have to be."""
        return self.replacement is not None and self.replacement.landing is not Landing.NO_OWNER

    @property
    def is_contested(self) -> bool:
        """Its fate depends on which replacement is scheduled first, and where."""
        doubt = self.replacement.doubt if self.replacement else None
        return bool(doubt and doubt.cause is Cause.CONTESTED) or bool(self.outlook and self.outlook.contested)

    @property
    def in_doubt(self) -> bool:
        waits_unsure = self.verdict is Verdict.WAIT and not (self.outlook and self.outlook.certain)
        return waits_unsure or self.may_return or (self.is_replaced and self.fits is None)


@dataclass(frozen=True)
class DrainRun:
    node: str
    plans: dict[str, PodPlan]  # by uid
    end: Cluster
    preemptions: tuple[Preemption, ...]
    order_fails: bool = False  # a Pod that goes first is not replaced, or some Pod is preempted


def first_answers(cluster: Cluster, node: str, options: DrainOptions, budgets: Budgets) -> dict[str, PodPlan]:
    """What each eviction would meet right now."""
    here = sorted(cluster.pods.on_node(node), key=lambda pod: (pod.namespace, not pod.ready, pod.name))
    return {pod.uid: first_answer(budgets, pod, options) for pod in here}


def play(
    cluster: Cluster,
    node: str,
    options: DrainOptions,
    now: float,
    refusals: Mapping[str, EvictionRefusal],
    chance: Chance,
    first: Sequence[Pod] = (),
) -> DrainRun:
    """The `first` Pods go one by one, each once the replacement of the one before has a node."""
    budgets = Budgets(cluster, now)
    plans = first_answers(cluster, node, options, budgets)
    for uid, refusal in refusals.items():
        verdict = Verdict.WAIT if refusal.passing else Verdict.BLOCKED
        plans[uid] = replace(plans[uid], verdict=verdict, server_refusal=refusal.message)
    created: dict[str, NewPod] = {}
    preemptions: list[Preemption] = []

    def evict(before: Cluster, pods: list[Pod]) -> Cluster:
        taken = step(before, Evict(tuple(pods), tuple(created.values())), chance)
        created.update((new.like.uid, new) for new in taken.created)
        preemptions.extend(taken.preemptions)
        return taken.cluster

    def outlook(state: Cluster, pod: Pod) -> Outlook:
        (budget,) = plans[pod.uid].budgets
        gone = [new for new in created.values() if budget in plans[new.like.uid].budgets]
        victims = [
            p.victim for p in preemptions if not p.victim.imagined and budget in cluster.budgets_of(p.victim)
        ]
        gone += [NewPod(victim, Landing.PENDING, made=victim) for victim in victims]
        return budgets.outlook(pod, [as_it_stands(state, new) for new in gone])

    def take_turns(state: Cluster, waiting: list[Pod]) -> Cluster:
        while waiting:
            left = []
            for pod in chance.order(waiting, kin):
                seen = outlook(state, pod)
                plans[pod.uid] = replace(
                    plans[pod.uid], outlook=seen, verdict=Verdict.WAIT if seen.opens else Verdict.BLOCKED
                )
                if seen.opens:
                    state = evict(state, [pod])
                else:
                    left.append(pod)
            waiting = left if len(left) < len(waiting) else []
        return state

    state = step(without_those_ending(cluster, now, [node]), Cordon(node)).cluster
    state, stalls = evict(state, []), False
    for pod in first:
        # The drain waits for the replacement alone, so a Pod that was Pending may be tried only later.
        untried = [other for other in state.pods.on_node("") if chance.seed and chance.coin()]
        state = evict(state.with_pods(removed=untried), [pod]).with_pods(added=untried)
        stalls |= as_it_stands(state, created[pod.uid]).node in ("", node)
    # Those admitted at once leave together; the others follow as replacements refill their budgets.
    at_once = [
        p.pod
        for p in plans.values()
        if p.verdict is Verdict.EVICT or (p.verdict is Verdict.WAIT and p.server_refusal)
    ]
    waiting = [p.pod for p in plans.values() if p.verdict is Verdict.WAIT and not p.server_refusal]
    at_once = [pod for pod in at_once if pod.uid not in created]
    if (waiting or chance.target) and (late := chance.hold_back(state, at_once)):
        state = evict(state, [pod for pod in at_once if pod.uid not in late])
        held = [budget for uid in late for budget in plans[uid].budgets]
        ahead = chance.order((pod for pod in waiting if plans[pod.uid].budgets[0] not in held), kin)
        state = take_turns(state, ahead[: chance.turns_missed])
    state = evict(state, [pod for pod in at_once if pod.uid not in created])
    state = take_turns(state, [pod for pod in waiting if pod.uid not in created])
    for uid, planned in plans.items():
        if uid in created:
            plans[uid] = at_the_end(state, planned, created[uid], preemptions)
        elif planned.basis in (Basis.BUDGET_FAILED, Basis.BUDGET_SPENT) and is_of_job(cluster, planned.pod):
            plans[uid] = replace(planned, verdict=Verdict.WAIT, outlook=Outlook(True, job_must_end=True))
        if plans[uid].verdict in (Verdict.EVICT, Verdict.WAIT) and not planned.pod.finished:
            plans[uid] = replace(plans[uid], stays_terminating=on_node_that_is_down(cluster, planned.pod))
    return DrainRun(node, plans, state, tuple(preemptions), stalls or bool(first and preemptions))


def without_those_ending(cluster: Cluster, now: float, but_on: Collection[str]) -> Cluster:
    """Less the terminating Pods that will go by themselves."""
    ending = (pod for pod in cluster.pods if pod.terminating and pod.node not in but_on)
    going = [pod for pod in ending if not (on_node_that_is_down(cluster, pod) or _is_overdue(pod, now))]
    return cluster.with_pods(removed=going) if going else cluster


def _is_overdue(pod: Pod, now: float) -> bool:
    return pod.deletion is not None and now > pod.deletion + _OVERDUE_SECONDS


def at_the_end(end: Cluster, planned: PodPlan, created: NewPod, preemptions: list[Preemption]) -> PodPlan:
    new, drained = as_it_stands(end, created), end.node(planned.pod.node)
    if new.made is None:
        return replace(planned, replacement=new)
    may_return = new.node == planned.pod.node
    if new.node and drained and any(toleration.tolerates(CORDON) for toleration in new.made.spec.tolerations):
        may_return = bool(open_node(end, replace(new.made, node=new.node), [drained]))
    victims = tuple(p.victim for p in preemptions if p.by.uid == new.made.uid and not p.victim.imagined)
    return replace(planned, replacement=new, may_return=may_return, victims=victims)


def first_answer(budgets: Budgets, pod: Pod, options: DrainOptions) -> PodPlan:
    if stays_on_node(pod):
        return PodPlan(pod, Verdict.SKIP, Basis.MIRROR if pod.mirror else Basis.DAEMON_SET)
    missing, own = missing_flags(pod, options), budgets.of(pod)
    if missing:
        basis = Basis.NEEDS_FLAG
    elif pod.finalizers and not pod.finished and _is_overdue(pod, budgets.now):
        basis = Basis.HELD_BY_FINALIZER
    else:
        basis = budgets.ask(pod)
    taken = budgets.spent(own[0]) if basis is Basis.BUDGET_SPENT else 0
    return PodPlan(pod, _FIRST_VERDICTS.get(basis, Verdict.EVICT), basis, own, missing, taken)


def missing_flags(pod: Pod, options: DrainOptions) -> tuple[DrainFlag, ...]:
    missing = []
    if pod.spec.empty_dir and not options.delete_emptydir_data:
        missing.append(DrainFlag.DELETE_EMPTYDIR_DATA)
    if pod.owner is None and not options.force and OWN_LABEL not in pod.labels:
        missing.append(DrainFlag.FORCE)
    return () if pod.finished else tuple(missing)
