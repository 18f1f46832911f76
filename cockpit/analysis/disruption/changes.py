"""What one change does to a cluster: a cordon, the loss of nodes, an eviction, or more replicas."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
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
from cockpit.analysis.scheduling import Preemption, Scheduler, kin
from cockpit.analysis.strategy import Chance
from cockpit.model.cluster import Cluster
from cockpit.model.objects import CORDON, UNREACHABLE, Node
from cockpit.model.pod import NEW_POD_SUFFIX, Pod, Taint

_PASSING_RULES = (Rule.QUOTA_EXCEEDED, Rule.WEBHOOK_IS_SILENT, Rule.NEEDS_ITS_OWN_WEBHOOK)
_OVERDUE_SECONDS = 60  # a Pod that outlives its deletionTimestamp by this much is not expected to go


@dataclass(frozen=True)
class AfterEviction:
    cluster: Cluster
    created: tuple[NewPod, ...]  # as their owners made them; `as_it_stands` tells where they are now
    preemptions: tuple[Preemption, ...]


def cordon(cluster: Cluster, names: Iterable[str]) -> Cluster:
    nodes = _nodes(cluster, names)
    return cluster.with_node_states([replace(n, cordoned=True, taints=(*_others(n), CORDON)) for n in nodes])


def uncordon(cluster: Cluster, names: Iterable[str]) -> Cluster:
    nodes = _nodes(cluster, names)
    return cluster.with_node_states([replace(node, cordoned=False, taints=_others(node)) for node in nodes])


def lose(cluster: Cluster, names: Iterable[str]) -> Cluster:
    """The nodes fall silent, and Kubernetes has noticed. Their Pods are still there."""
    taints = (UNREACHABLE, replace(UNREACHABLE, effect="NoSchedule"))
    return cluster.with_node_states(
        [replace(node, readiness="Unknown", taints=node.taints + taints) for node in _nodes(cluster, names)]
    )


def _nodes(cluster: Cluster, names: Iterable[str]) -> list[Node]:
    return [node for name in names if (node := cluster.node(name))]


def _others(node: Node) -> tuple[Taint, ...]:
    """Returns the node's taints other than the one that a cordon brings."""
    return tuple(taint for taint in node.taints if taint != CORDON)


def without_terminating(cluster: Cluster) -> Cluster:
    return cluster.with_pods(removed=cluster.pods.terminating())


def without_those_ending(cluster: Cluster, now: float, but_on: Collection[str] = ()) -> Cluster:
    """Removes the terminating Pods that will go by themselves, except from the nodes `but_on`."""
    ending = (pod for pod in cluster.pods.terminating() if pod.node not in but_on)
    going = [pod for pod in ending if not (on_node_that_is_down(cluster, pod) or is_overdue(pod, now))]
    return cluster.with_pods(removed=going) if going else cluster


def is_overdue(pod: Pod, now: float) -> bool:
    return pod.deletion is not None and now > pod.deletion + _OVERDUE_SECONDS


def evict(
    cluster: Cluster, pods: Sequence[Pod], chance: Chance, earlier: Iterable[NewPod] = ()
) -> AfterEviction:
    """The Pods leave together, their owners replace them, and every Pod that waits for a node is tried.

    `earlier` are the replacements of earlier evictions. Those that may yet be admitted are tried again.
    """
    active = chance.order((pod for pod in pods if pod.active), kin)
    cluster = with_failures_counted(cluster, active)
    created = _replacements(cluster, pods, active)
    scheduler = Scheduler(cluster, chance)
    if chance.is_random:
        _arrive_one_by_one(scheduler, created, chance)
    named = (scheduler.cluster.pods.named(pod.namespace, pod.name) for pod in pods)
    still_there = [pod for pod, now in zip(pods, named, strict=True) if now and now.uid == pod.uid]
    never_ending = [replace(pod, deletion=0) for pod in pods if on_node_that_is_down(cluster, pod)]
    arriving = [] if chance.is_random else [new.made for new in created if new.made]
    failed_jobs = {
        new.like.owner.uid for new in created if new.like.owner and new.landing is Landing.JOB_FAILS
    }
    stopped = [pod for uid in failed_jobs for pod in scheduler.cluster.pods.owned_by(uid)]
    scheduler.change([*still_there, *stopped], [*never_ending, *arriving])
    scheduler.settle()
    created += filter(_may_yet_be_admitted, earlier)
    _try_admission_again(scheduler, created, chance)
    if refused := list(filter(_is_over_quota, created)):
        created = [_doubting_the_quota(scheduler.cluster, new, refused) for new in created]
    cluster = with_failures_counted(scheduler.cluster, [each.victim for each in scheduler.preemptions])
    return AfterEviction(cluster, tuple(created), tuple(scheduler.preemptions))


def _replacements(cluster: Cluster, leaving: Sequence[Pod], active: list[Pod]) -> list[NewPod]:
    """Quotas and webhooks are judged as they are once the old Pods have gone."""
    if not any(cluster.quotas_in(pod.namespace) for pod in active):
        if cluster.required_webhooks:
            cluster = cluster.with_pods(removed=leaving)
        return [replacement(cluster, pod) for pod in active]
    admitted, created = cluster.with_pods(removed=leaving), []
    for pod in active:
        created.append(new := replacement(admitted, pod))
        if new.made:
            admitted = admitted.with_pods(added=[new.made])
    return created


def _may_yet_be_admitted(new: NewPod) -> bool:
    return new.refusal is not None and new.refusal.rule in _PASSING_RULES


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


def _try_admission_again(scheduler: Scheduler, created: list[NewPod], chance: Chance) -> None:
    """An owner keeps trying. Meanwhile Pods may leave and free its quota, or its webhook may come back."""
    freed = True
    while freed:
        freed = False
        for index, new in enumerate(created):
            if not _may_yet_be_admitted(new):
                continue
            cluster = scheduler.cluster
            if chance.happens():  # it is quicker than the owners of the preempted Pods
                copies = (preemption.copy for preemption in scheduler.preemptions if preemption.copy)
                cluster = cluster.with_pods(removed=copies)
            again = replacement(cluster, new.like)
            if again.made:
                created[index], freed = again, True
                scheduler.change(added=[again.made])
                scheduler.settle()
            elif again.refusal and new.refusal and again.refusal.rule is not new.refusal.rule:
                created[index] = again


def _arrive_one_by_one(scheduler: Scheduler, created: list[NewPod], chance: Chance) -> None:
    """A replacement may be tried while the old Pods still run, or behind a Pod that was waiting for them."""
    if chance.happens() and chance.happens():  # the owners are slow, so the Pods that were waiting go first
        scheduler.change(removed=[new.like for new in created])
        scheduler.settle()
    behind = set()  # of kin, the first in line goes first
    for new in created:
        gone = scheduler.cluster.pods.named(new.like.namespace, new.like.name) is None
        if gone or replaced_only_once_gone(new.like) or chance.happens():
            scheduler.change(removed=[new.like])
        else:
            scheduler.change(added=[replace(new.like, deletion=0)])
        if new.made:
            scheduler.change(added=[new.made])
            tried = not new.made.node and kin(new.made) not in behind and chance.happens()
            if not (tried and scheduler.attempt(new.made)):
                behind.add(kin(new.made))


def place_replicas(cluster: Cluster, like: Pod, count: int) -> tuple[NewPod, ...]:
    """Places copies of a Pod. The answer ends with the first copy that finds no node."""
    if count <= 0:
        return ()
    if replaced_only_once_gone(like):  # each replica gets volumes of its own
        like = replace(like, spec=replace(like.spec, claims=()))
    copy = replace(like, uid=NEW_POD_SUFFIX)
    if doubt := filters_in_doubt(cluster, copy):
        return (NewPod(like, Landing.UNKNOWN, doubt=doubt),)
    judge = NodeFilter(cluster, copy)
    new_pods = [NewPod(like, Landing.PLACED, node.name) for node in islice(places(cluster, judge), count)]
    if len(new_pods) < count:
        new_pods.append(NewPod(like, Landing.PENDING, obstacles=judge.obstacles()))
    elif doubt := unjudged_need(cluster, copy):
        return (NewPod(like, Landing.UNKNOWN, doubt=doubt),)
    return tuple(new_pods)


def with_replicas(cluster: Cluster, replicas: Iterable[NewPod]) -> Cluster:
    """Adds the copies that `place_replicas` has placed."""
    added: list[Pod] = []
    for new in replicas:
        if new.node:
            suffix, like = f"{NEW_POD_SUFFIX}{cluster.pods.ever_added + len(added)}", new.like
            added.append(
                replace(like, name=like.name + suffix, uid=like.uid + suffix, node=new.node, imagined=True)
            )
    return cluster.with_pods(added=added)
