"""How many more replicas the nodes and the quotas have room for, of one workload or of several together.

The Pods that wait for a node, and those that raised floors will bring, take their room first. Where Pods
of more than one sort compete, their order matters, so several runs are made and only their agreement counts.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace

from cockpit.analysis.admission import copies_admitted, refusal
from cockpit.analysis.disruption.changes import place_replicas, with_replicas, without_terminating
from cockpit.analysis.disruption.sampling import chances, number_of_runs, placements_for_each
from cockpit.analysis.doubts import Cause, Doubt, unjudged_need, unread_doubt
from cockpit.analysis.new_nodes import could_use_a_new_node
from cockpit.analysis.owners import Landing, NewPod, replacement
from cockpit.analysis.placement import NodeFilter, waiting_pods
from cockpit.analysis.rollout_forecast.floors import by_workload, floor_of, pod_slots, with_floors
from cockpit.analysis.rollout_forecast.result import Growth, Room
from cockpit.analysis.rollout_forecast.stage import Release
from cockpit.analysis.scheduling import Scheduler
from cockpit.analysis.strategy import Chance
from cockpit.kinds import kind_of
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref


@record
class CountGoal:
    """The count that one workload is to have."""

    release: Release
    replicas: int
    maximum: int | None = None  # If it is given, this and `replicas` are the new bounds of its HPA.
    required: bool = True  # It is False if only the maximum is asked about.


@record
class _Batch:
    """The new Pods of one workload."""

    release: Release
    like: Pod
    growth: Growth


@record
class _Landed:
    """What became of new Pods in one run."""

    fit: int = 0
    blocked: NewPod | None = None
    doubt: Doubt | None = None
    workload: Ref | None = None  # whose Pod is blocked


def room_for(cluster: Cluster, goals: Sequence[CountGoal]) -> Room:
    """A workload's own Pending Pods count among its new ones.

    If no count or minimum needs a new Pod, the answer is about the HPAs' maximums.
    """
    cluster = without_terminating(cluster)
    batches = [_batch(cluster, goal, goal.replicas if goal.required else 0) for goal in goals]
    required = any(batch.growth.new_pods for batch in batches) or goals[0].maximum is None
    if not required:
        batches = [_batch(cluster, goal, goal.maximum or 0) for goal in goals]
    room = Room(tuple(batch.growth for batch in batches), required=required)
    if not room.new_pods:
        return room
    own = {}
    for goal, batch in zip(goals, batches, strict=True):
        pods = goal.release.pods_in(cluster)
        cluster = cluster.with_pods(removed=[pod for pod in pods if not pod.node])
        counted = batch.growth.new_pods + sum(bool(pod.node) for pod in pods)
        own[batch.growth.ref] = _kept_anyway(cluster, goal) - counted
    return _agreed(cluster, goals, [batch for batch in batches if batch.growth.new_pods], own, room)


def unread_room(cluster: Cluster, releases: Sequence[Release]) -> Doubt | None:
    """Returns why this reading cannot tell the room at all."""
    return unread_doubt(cluster, "Node", "Pod", *(kind_of(each.workload).revision_kind for each in releases))


def _batch(cluster: Cluster, goal: CountGoal, replicas: int) -> _Batch:
    release = goal.release
    placed = sum(bool(pod.node) for pod in release.pods_in(cluster))
    growth = Growth(release.workload.ref, replicas or goal.replicas, max(0, replicas - placed))
    return _Batch(release, replace(release.like(cluster, "next"), node=""), growth)


def _kept_anyway(cluster: Cluster, goal: CountGoal) -> int:
    """Returns the count that the workload has after the change, by what the change leaves as it is."""
    workload = goal.release.workload
    if goal.maximum is None:
        return floor_of(cluster, workload, goal.replicas)
    return min(workload.replicas, goal.maximum)


def _agreed(
    cluster: Cluster, goals: Sequence[CountGoal], batches: list[_Batch], own: dict[Ref, int], room: Room
) -> Room:
    cluster, unseen = with_floors(cluster, own)
    waiting = waiting_pods(cluster)
    has_rivals = bool(waiting) or len(goals) > 1
    runs = number_of_runs(len(waiting) + room.new_pods, placements_for_each()) if has_rivals else 1
    ends: list[_Landed] = []
    for chance in chances(runs):
        if (should_stop := batches[0].release.should_stop) and should_stop():
            raise CancelledError
        scheduler = Scheduler(cluster.with_pods(removed=_given_up(cluster, goals, chance)), chance)
        scheduler.settle()
        if not ends:
            room = replace(room, ahead=by_workload(_in_the_way(scheduler.cluster, waiting, batches)))
            ends += (_in_turn(scheduler.cluster, order) for order in _orders(batches, runs))
        elif len(batches) == 1 or ends[0].doubt:
            ends.append(_in_turn(scheduler.cluster, batches))
        else:
            ends.append(_mingled(scheduler.cluster, batches, chance))
    stuck = [end for end in ends if end.blocked]
    doubt = next((end.doubt for end in ends if end.doubt), None)
    if not stuck:
        return replace(room, fit=ends[0].fit, doubt=doubt or unseen)
    if len(stuck) < len(ends):
        doubt = doubt or Doubt(Cause.CONTESTED)
    worst = min(stuck, key=lambda end: end.fit)
    return replace(room, fit=worst.fit, blocked=worst.blocked, blocked_workload=worst.workload, doubt=doubt)


def _given_up(cluster: Cluster, goals: Sequence[CountGoal], chance: Chance) -> Iterator[Pod]:
    """Yields the Pods that go where a count is lowered. An HPA may bring its Pods back, so those stay."""
    for goal in goals:
        workload = goal.release.workload
        if goal.maximum is not None or (goal.replicas and cluster.autoscalers_of(workload.ref)):
            continue
        pods = chance.order(goal.release.pods_in(cluster), lambda pod: pod.uid)
        if kind_of(workload).keeps_pod_names:
            pods.sort(key=lambda pod: (len(pod.name), pod.name))
        yield from pods[goal.replicas :]


def _in_the_way(settled: Cluster, waiting: list[Pod], batches: list[_Batch]) -> Iterator[Pod]:
    """Yields the Pods that have taken room on a node, or a share of a quota that the new Pods need."""
    limited = {batch.like.namespace for batch in batches if settled.quotas_in(batch.like.namespace)}
    for pod in waiting:
        now = settled.pods.named(pod.namespace, pod.name)
        if (now and now.node) or (pod.imagined and pod.namespace in limited):
            yield pod


def _orders(batches: list[_Batch], most: int) -> Iterator[list[_Batch]]:
    """Small Pods that come first leave only scraps for large ones, and any workload may come last."""

    def size(batch: _Batch) -> tuple[int, int]:
        demand = batch.release.maker.template.spec.demand()
        return demand.get("cpu", 0), demand.get("memory", 0)

    rising = sorted(batches, key=size)
    yield rising
    for last in rising[:-1][:most]:
        yield [*(batch for batch in rising if batch is not last), last]


def _in_turn(cluster: Cluster, batches: list[_Batch]) -> _Landed:
    """Each workload gets all its Pods before the next begins."""
    ends = []
    for batch in batches:
        end, copies = _alone(cluster, batch)
        cluster = with_replicas(cluster, copies) if len(batches) > 1 else cluster
        ends.append(replace(end, workload=batch.growth.ref))
    shown = next((end for end in ends if end.blocked), ends[0])
    doubt = next((end.doubt for end in ends if end.doubt), None)
    return replace(shown, fit=sum(end.fit for end in ends), doubt=doubt)


def _first_pod(cluster: Cluster, batch: _Batch) -> NewPod:
    new = replacement(cluster.with_maker(batch.release.maker), batch.like)
    if new.made and new.made.spec.gates:
        return replace(new, landing=Landing.GATED)
    return new


def _alone(cluster: Cluster, batch: _Batch) -> tuple[_Landed, Sequence[NewPod]]:
    maker, new = batch.release.maker, _first_pod(cluster, batch)
    if new.made is None or new.landing is Landing.GATED:
        return _Landed(blocked=new), ()
    admitted, refused = copies_admitted(cluster, new.made, batch.growth.new_pods)
    copies = place_replicas(cluster, new.made, admitted)
    fit, last = sum(copy.landing is Landing.PLACED for copy in copies), copies[-1]
    if last.landing is Landing.PENDING:
        return _Landed(fit, last, _way_out(with_replicas(cluster, copies), new.made)), copies
    if refused:
        blocked = NewPod(new.like, Landing.REFUSED, refusal=refused)
        return _Landed(admitted if last.doubt else fit, blocked), copies
    doubt = last.doubt or new.doubt or unjudged_need(cluster, replace(new.made, spec=maker.template.spec))
    if maker.claim_templates:
        doubt = doubt or Doubt(Cause.NEW_VOLUME)
    return _Landed(fit, doubt=doubt), copies


def _mingled(cluster: Cluster, batches: list[_Batch], chance: Chance) -> _Landed:
    """The workloads' Pods come in a random order, and each goes to the node that the run's strategy likes."""
    queue: list[Pod] = []
    for batch in batches:
        new = _first_pod(cluster, batch)
        if new.made is None or new.landing is Landing.GATED:
            return _in_turn(cluster, batches)
        own_volumes = kind_of(batch.release.workload).keeps_pod_names  # Each replica gets its own.
        pod = replace(new.made, spec=replace(new.made.spec, claims=())) if own_volumes else new.made
        number = min(batch.growth.new_pods, pod_slots(cluster) + 1)
        queue += [replace(pod, uid=batch.release.workload.uid)] * number
    workloads = {batch.release.workload.uid: batch.growth.ref for batch in batches}
    left, fit = chance.order(queue, lambda pod: pod.uid), 0
    while True:  # One Pod's landing can let in another that was turned down.
        tried, left, blocked = left, [], dict[str, NewPod]()
        for pod in tried:
            if pod.uid not in blocked:
                landed = _landing(cluster, pod, chance)
                if landed.node:
                    cluster, fit = with_replicas(cluster, [landed]), fit + 1
                    continue
                blocked[pod.uid] = landed
            left.append(pod)
        if not left:
            return _Landed(fit)
        if len(left) == len(tried):
            first = blocked[left[0].uid]
            doubt = None if first.refusal else _way_out(cluster, left[0])
            return _Landed(fit, first, doubt, workloads[left[0].uid])


def _landing(cluster: Cluster, pod: Pod, chance: Chance) -> NewPod:
    if refused := refusal(cluster, pod):
        return NewPod(pod, Landing.REFUSED, refusal=refused)
    judge = NodeFilter(cluster, pod)
    if node := next(judge.open_nodes(chance.nodes(cluster)), None):
        return NewPod(pod, Landing.PLACED, node.name)
    return NewPod(pod, Landing.PENDING, obstacles=judge.obstacles())


def _way_out(cluster: Cluster, pod: Pod) -> Doubt | None:
    if could_use_a_new_node(cluster, pod):
        return Doubt(Cause.NEW_NODE, cluster.node_autoscaler)
    if pod.spec.preempts and any(other.spec.priority < pod.spec.priority for other in cluster.pods):
        return Doubt(Cause.PREEMPTION)
    return None
