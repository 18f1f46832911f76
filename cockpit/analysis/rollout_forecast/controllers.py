"""Each controller's way through a rollout. A function returns whether it got to the end."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from cockpit.analysis.doubts import Cause, Doubt
from cockpit.analysis.owners import on_node_that_is_down
from cockpit.analysis.rollout_forecast.stage import Stage
from cockpit.model.pod import NEW_POD_SUFFIX, Pod
from cockpit.model.quantity import share, share_rounded_down
from cockpit.model.workload import Workload


def surge_and_unavailable(workload: Workload) -> tuple[int, int]:
    replicas, unavailable = workload.replicas, workload.max_unavailable or 0
    extra, fewer = share(workload.max_surge or 0, replicas), share(unavailable, replicas)
    if workload.kind == "Deployment":  # the other kinds round it up
        fewer = share_rounded_down(unavailable, replicas)
    return extra, min(replicas, fewer or (0 if extra else 1))


def _fill(stage: Stage, wanted: int) -> None:
    """The new ReplicaSet makes the Pods that it lacks."""
    like = stage.release.like(stage.cluster, "")
    for _ in range(wanted - sum(map(stage.is_new, stage.pods))):
        name = f"{stage.release.workload.name}-new-{stage.made}"
        if not stage.create(replace(like, name=name, uid=name)):
            return


def _first_to_go(stage: Stage, pods: list[Pod], number: int) -> list[Pod]:
    """Among Ready Pods the crowded go first, but a deletion cost or a race can upset that."""
    if number <= 0:
        return []
    crowd = Counter(pod.node for pod in stage.pods)
    by_crowd = not stage.chance.happens()
    shuffled = stage.chance.order(pods, lambda pod: pod.uid)
    ranked = sorted(shuffled, key=lambda pod: (bool(pod.node), pod.ready, -crowd[pod.node] * by_crowd))
    return ranked[:number]


def _rolling_deployment(stage: Stage) -> bool:
    release = stage.release
    replicas, (surge, unavailable) = release.workload.replicas, surge_and_unavailable(release.workload)
    # A ReplicaSet's count may be above its Pods, where a quota refuses them.
    old = {each.uid: each.replicas for each in sorted(release.revisions, key=lambda each: each.created)}
    wanted = min(replicas, old.pop(release.revision_key, 0))

    def shrink(uid: str, number: int) -> int:
        old[uid] -= number
        pods = [pod for pod in stage.cluster.pods.owned_by(uid) if pod.active]
        stage.delete(_first_to_go(stage, pods, len(pods) - old[uid]))
        return number

    while True:
        before = wanted, sum(old.values())
        wanted += max(0, min(replicas + surge - wanted - sum(old.values()), replicas - wanted))
        _fill(stage, wanted)
        ready = Counter(pod.owner.uid for pod in stage.pods if pod.ready and pod.owner)
        spare = sum(old.values()) + ready[release.revision_key] - (replicas - unavailable)
        if spare > 0:
            for uid in old:
                spare -= shrink(uid, min(spare, max(0, old[uid] - ready[uid])))
            spare = ready.total() - (replicas - unavailable)
            for uid in old:
                spare -= shrink(uid, max(0, min(spare, old[uid])))
        if (wanted, sum(old.values())) != before or stage.let_go():
            continue
        if stage.blocked and sum(map(stage.is_new, stage.pods)) < wanted:
            stage.throttled = stage.blocked.refusal
        if not stage.start():
            return not any(old.values()) and ready[release.revision_key] >= replicas


def _recreate(stage: Stage) -> bool:
    old = [pod for pod in stage.release.pods_in(stage.cluster) if not stage.is_new(pod)]
    stage.delete(old)
    stage.let_go()
    if _waits_for_a_node(stage, old):
        stage.start()
        return False
    _fill(stage, stage.release.workload.replicas)
    while stage.start():
        pass
    return sum(pod.ready for pod in stage.pods) >= stage.release.workload.replicas


def _deployment(stage: Stage) -> bool:
    return _recreate(stage) if stage.release.workload.strategy == "Recreate" else _rolling_deployment(stage)


def _waits_for_a_node(stage: Stage, pods: list[Pod]) -> bool:
    stranded = next((pod for pod in pods if on_node_that_is_down(stage.cluster, pod)), None)
    if stranded:
        stage.doubt = Doubt(Cause.OLD_POD_STRANDED, stranded.name)
    return stranded is not None


def _recreated_set(stage: Stage, names: list[str]) -> bool:
    """Every old Pod goes first. The new ones then come in their order, or all at once if it is Parallel."""
    old = {pod.name: pod for pod in stage.pods if not stage.is_new(pod)}
    like = stage.release.like(stage.cluster, "")
    stage.delete(old.values())
    stage.let_go()
    if _waits_for_a_node(stage, list(old.values())):
        stage.start()
        return False
    kept = {pod.name for pod in stage.pods}
    stage.start()
    for name in (name for name in names if name not in kept):
        made = stage.create(old.get(name) or replace(like, name=name, uid=name))
        if not (stage.release.workload.parallel or (stage.start() and made)):
            return False
    while stage.start():
        pass
    return sum(pod.ready for pod in stage.pods) >= len(names)


def _stateful_set(stage: Stage) -> bool:
    release, workload = stage.release, stage.release.workload
    by_name = {pod.name: pod for pod in stage.pods}
    names = [f"{workload.name}-{workload.first_ordinal + n}" for n in range(workload.replicas)]
    if workload.strategy == "Recreate":
        return _recreated_set(stage, names)
    turns = [
        *release.deleted,
        *(n for n in reversed(names[workload.partition :]) if n not in release.deleted),
    ]
    for name in names:
        pod = by_name.get(name)
        gets_its_turn = name in release.deleted or (workload.parallel and name in turns)
        if pod is None or not (pod.ready or gets_its_turn or stage.is_new(pod)):
            stage.doubt = Doubt(Cause.SIBLING_NOT_READY, name)
            return False
    if surge_and_unavailable(workload)[1] > 1:
        stage.doubt = Doubt(Cause.OTHER_CONTROLLER, "StatefulSet with maxUnavailable")
    stage.start()
    for old in (by_name[name] for name in turns if name in by_name and not stage.is_new(by_name[name])):
        stage.delete([old])
        stage.let_go()
        made = not _waits_for_a_node(stage, [old]) and stage.create(old)
        if not (stage.start() and made):
            return False
    return all(pod.ready for pod in stage.pods)


def _daemon_set(stage: Stage) -> bool:
    workload, spec = stage.release.workload, stage.release.maker.template.spec
    surge, unavailable = surge_and_unavailable(workload)
    now = workload.template.spec
    moves = (spec.node_selector, spec.node_affinity) != (now.node_selector, now.node_affinity)
    if moves or not set(now.tolerations) <= set(spec.tolerations) or len(stage.pods) != workload.replicas:
        stage.doubt = Doubt(Cause.OTHER_NODES)
    old = stage.chance.order((pod for pod in stage.pods if not stage.is_new(pod)), lambda pod: pod.uid)
    old.sort(key=lambda pod: pod.ready)
    _waits_for_a_node(stage, old)
    begun: list[Pod] = []  # old Pods whose successors are not Ready yet
    while True:
        while old and (
            not old[0].ready or sum(pod.ready or not surge for pod in begun) < (surge or unavailable)
        ):
            begun.append(pod := old.pop(0))
            if not (surge and pod.ready):
                stage.delete([pod])
        stage.let_go()
        for pod in begun:
            if stage.cluster.pods.named(pod.namespace, pod.name + NEW_POD_SUFFIX) is None:
                stage.create(pod)
        if not stage.start():
            return not begun and all(pod.ready for pod in stage.pods)
        ready = {pod.name for pod in stage.pods if pod.ready}
        stage.delete(pod for pod in begun if pod.name + NEW_POD_SUFFIX in ready and pod.name in ready)
        begun = [pod for pod in begun if pod.name + NEW_POD_SUFFIX not in ready]


CONTROLLERS: dict[str, Callable[[Stage], bool]] = {
    "Deployment": _deployment,
    "StatefulSet": _stateful_set,
    "DaemonSet": _daemon_set,
}
