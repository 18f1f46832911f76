"""What one change does to a cluster, with the replacements placed. A plan is a run of such steps."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from cockpit.analysis.admission import Rule, refusal
from cockpit.analysis.doubts import Cause, Doubt, filters_in_doubt, unjudged_need
from cockpit.analysis.owners import (
    Landing,
    NewPod,
    from_template,
    maker_of,
    on_node_that_is_down,
    replaced_only_once_gone,
    replacement,
    with_failures_counted,
)
from cockpit.analysis.placement import NodeFilter, places
from cockpit.analysis.scheduling import Chance, Preemption, Scheduler, as_it_stands, kin
from cockpit.model.cluster import Cluster
from cockpit.model.objects import CORDON, UNREACHABLE, Node
from cockpit.model.pod import IMAGINED, Pod
from cockpit.model.record import record


@record
class Cordon:
    node: str


@record
class Uncordon:
    node: str


@record
class Lose:
    """Nodes fall silent, and Kubernetes has noticed. Their Pods are still there."""

    nodes: tuple[str, ...]


@record
class Remove:
    """Pods that go with no replacement, such as those that are terminating already."""

    pods: tuple[Pod, ...]


@record
class Evict:
    """Pods that leave together. Their owners replace them, and all Pods that wait for a node are tried."""

    pods: tuple[Pod, ...]
    earlier: tuple[NewPod, ...] = ()  # replacements of earlier steps, of which the refused are tried again


@record
class AddReplicas:
    like: Pod
    count: int


Change = Cordon | Uncordon | Lose | Remove | Evict | AddReplicas


@dataclass(frozen=True)
class Step:
    _base: Cluster
    _replicas: tuple[NewPod, ...] = ()
    created: tuple[NewPod, ...] = ()  # replacements as their owners left them, for `as_it_stands`
    preemptions: tuple[Preemption, ...] = ()

    @cached_property
    def new_pods(self) -> tuple[NewPod, ...]:
        """Of added replicas, the list ends with the first that is Pending."""
        return (*self._replicas, *(as_it_stands(self._base, new) for new in self.created))

    @cached_property
    def cluster(self) -> Cluster:
        """After the change. It is built only if asked for: an audit imagines thousands of Pods."""
        added: list[Pod] = []
        for new in self._replicas:
            if new.node:
                mark = f"{IMAGINED}{self._base.pods.ever_added + len(added)}"
                added.append(
                    replace(new.like, name=new.like.name + mark, uid=new.like.uid + mark, node=new.node)
                )
        return self._base.with_pods(added=added) if added else self._base


def step(cluster: Cluster, change: Change, chance: Chance | None = None) -> Step:
    match change:
        case Cordon(name) | Uncordon(name):
            cordoned = isinstance(change, Cordon)
            nodes = (_cordoned(node, cordoned) if node.name == name else node for node in cluster.nodes)
            return Step(cluster.with_nodes(nodes))
        case Lose(names):
            nodes = (_lost(node) if node.name in names else node for node in cluster.nodes)
            return Step(cluster.with_nodes(nodes))
        case Remove(pods):
            return Step(cluster.with_pods(removed=pods))
        case Evict(pods, earlier):
            return _evict(cluster, pods, earlier, chance or Chance())
        case AddReplicas(like, count):
            return Step(cluster, _place(cluster, like, count))


def without_terminating(cluster: Cluster) -> Cluster:
    return step(cluster, Remove(tuple(pod for pod in cluster.pods if pod.terminating))).cluster


def _cordoned(node: Node, cordoned: bool) -> Node:
    taints = tuple(taint for taint in node.taints if taint != CORDON)
    return replace(node, cordoned=cordoned, taints=(*taints, CORDON) if cordoned else taints)


def _lost(node: Node) -> Node:
    taints = (*node.taints, UNREACHABLE, replace(UNREACHABLE, effect="NoSchedule"))
    return replace(node, readiness="Unknown", taints=taints)


def _evict(cluster: Cluster, pods: tuple[Pod, ...], earlier: tuple[NewPod, ...], chance: Chance) -> Step:
    active = chance.order((pod for pod in pods if pod.active), kin)
    cluster = with_failures_counted(cluster, active)
    # An owner keeps trying, so a quota is judged as it is once the old Pods have gone.
    admitted, created = step(cluster, Remove(pods)).cluster, []
    for pod in active:
        created.append(new := replacement(admitted, pod))
        if new.made and cluster.quotas:
            admitted = admitted.with_pods(added=[new.made])
    scheduler = Scheduler(cluster, chance)
    if chance.seed:
        _arrive_one_by_one(scheduler, created, chance)
    named = (scheduler.cluster.pods.named(pod.namespace, pod.name) for pod in pods)
    still_there = [pod for pod, now in zip(pods, named, strict=True) if now and now.uid == pod.uid]
    never_ending = [replace(pod, deletion=0) for pod in pods if on_node_that_is_down(cluster, pod)]
    arriving = [] if chance.seed else [new.made for new in created if new.made]
    failed_jobs = {
        new.like.owner.uid for new in created if new.like.owner and new.landing is Landing.JOB_FAILS
    }
    stopped = [pod for uid in failed_jobs for pod in scheduler.cluster.pods.owned_by(uid)]
    scheduler.change([*still_there, *stopped], [*never_ending, *arriving])
    scheduler.settle()
    created += filter(_is_over_quota, earlier)
    _try_quotas_again(scheduler, created, chance)
    if refused := list(filter(_is_over_quota, created)):
        created = [_doubting_the_quota(scheduler.cluster, new, refused) for new in created]
    return Step(scheduler.cluster, (), tuple(created), tuple(scheduler.preemptions))


def _is_over_quota(new: NewPod) -> bool:
    return new.refusal is not None and new.refusal.rule is Rule.QUOTA_EXCEEDED


def _doubting_the_quota(cluster: Cluster, new: NewPod, refused: list[NewPod]) -> NewPod:
    """A quota's count lags. At times it lets in a Pod that it should refuse, and then refuses the next."""
    if new.made is None or new.doubt:
        return new
    rivals = [
        from_template(cluster, maker, each.like)
        for each in refused
        if each.like.namespace == new.like.namespace
        and each.like.owner != new.like.owner
        and (maker := maker_of(cluster, each.like))
    ]
    if rivals and (lost := refusal(cluster.with_pods(removed=[new.made], added=rivals), new.made)):
        return replace(new, doubt=Doubt(Cause.CONTESTED_QUOTA, lost.name))
    return new


def _try_quotas_again(scheduler: Scheduler, created: list[NewPod], chance: Chance) -> None:
    """A preempted Pod, a failed Job or a later eviction can free the quota that an owner is waiting for."""
    freed = True
    while freed:
        freed = False
        for index, new in enumerate(created):
            if not _is_over_quota(new):
                continue
            cluster = scheduler.cluster
            if chance.seed and chance.coin():  # it is quicker than the owners of the preempted Pods
                copies = (preemption.copy for preemption in scheduler.preemptions if preemption.copy)
                cluster = step(cluster, Remove(tuple(copies))).cluster
            again = replacement(cluster, new.like)
            if again.made:
                created[index], freed = again, True
                scheduler.change(added=[again.made])
                scheduler.settle()


def _arrive_one_by_one(scheduler: Scheduler, created: list[NewPod], chance: Chance) -> None:
    """A replacement may be tried while the old Pods still run, or behind a Pod that was waiting for them."""
    if chance.coin() and chance.coin():  # the owners are slow, so the Pods that were waiting go first
        scheduler.change(removed=[new.like for new in created])
        scheduler.settle()
    behind = set()  # of kin, the first in line goes first
    for new in created:
        gone = scheduler.cluster.pods.named(new.like.namespace, new.like.name) is None
        if gone or replaced_only_once_gone(new.like) or chance.coin():
            scheduler.change(removed=[new.like])
        else:
            scheduler.change(added=[replace(new.like, deletion=0)])
        if new.made:
            scheduler.change(added=[new.made])
            tried = not new.made.node and kin(new.made) not in behind and chance.coin()
            if not (tried and scheduler.attempt(new.made)):
                behind.add(kin(new.made))


def _place(cluster: Cluster, like: Pod, count: int) -> tuple[NewPod, ...]:
    if count <= 0:
        return ()
    if replaced_only_once_gone(like):  # each replica gets volumes of its own
        like = replace(like, spec=replace(like.spec, claims=()))
    copy = replace(like, uid=IMAGINED)
    if doubt := filters_in_doubt(cluster, copy):
        return (NewPod(like, Landing.UNKNOWN, doubt=doubt),)
    judge = NodeFilter(cluster, copy)
    new_pods = [NewPod(like, Landing.PLACED, node.name) for node in islice(places(cluster, judge), count)]
    if len(new_pods) < count:
        new_pods.append(NewPod(like, Landing.PENDING, obstacles=judge.obstacles()))
    elif doubt := unjudged_need(cluster, copy):
        return (NewPod(like, Landing.UNKNOWN, doubt=doubt),)
    return tuple(new_pods)
