"""Checks how a workload is running, with the same analysis and Snapshot that `status` uses."""

from collections.abc import Iterator
from dataclasses import replace

from cockpit.analysis.audit.finding import Evidence, Finding, Severity
from cockpit.analysis.audit.subjects import AuditSubjects
from cockpit.analysis.rollout import Stuck, rollout, trouble
from cockpit.analysis.spread import spread
from cockpit.analysis.topology import Skew
from cockpit.kinds import kind_of
from cockpit.model.cluster import Cluster
from cockpit.model.live_state import LiveState
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.snapshot import ClusterInfo, Objects, Snapshot
from cockpit.model.workload import Ref, Workload

_OVERDUE = 60  # seconds past a deletionTimestamp


@record
class NoReadyPod(Evidence):
    rule = "no-ready-pod"
    severity = Severity.ERROR
    workload: Ref
    wanted: int


@record
class RolloutStuck(Evidence):
    rule = "rollout-stuck"
    severity = Severity.ERROR
    workload: Ref
    stuck: Stuck


@record
class RolloutPaused(Evidence):
    rule = "rollout-paused"
    severity = Severity.INFO
    workload: Ref


@record
class PodsNotReady(Evidence):
    rule = "pod-not-ready"
    workload: Ref
    pods: int
    first: Stuck


@record
class StuckTerminating(Evidence):
    rule = "pod-stuck-terminating"
    pod: Pod
    overdue: float


@record
class Skewed(Evidence):
    rule = "spread-skewed"
    workload: Ref
    skew: Skew


@record
class SoftSkewed(Evidence):
    rule = "spread-skewed"
    severity = Severity.INFO
    workload: Ref
    skew: Skew


def check(subjects: AuditSubjects, cluster: Cluster, live: LiveState) -> Iterator[Finding]:
    """Unlike `subjects.cluster`, `cluster` still has its terminating Pods."""
    silent = {node.name for node in cluster.nodes if node.readiness == "Unknown"}
    for workload in (*subjects.workloads, *subjects.among(live.scale_only)):
        if subjects.sees_pods_in(workload.namespace):
            snapshot = _snapshot(cluster, live, workload)
            found = [*_running(snapshot, workload, silent), *_skew(subjects, snapshot, workload)]
        elif workload.replicas and _reports_none_ready(workload):
            found = [NoReadyPod(workload.ref, workload.replicas)]
        else:
            found = []
        for evidence in found:
            yield Finding.about(workload, evidence)


def _reports_none_ready(workload: Workload) -> bool:
    """Goes by the workload's own status, where its Pods cannot be found. A /scale has no ready count."""
    return kind_of(workload).has_template and not workload.ready


def _snapshot(cluster: Cluster, live: LiveState, workload: Workload) -> Snapshot:
    pods = tuple(cluster.pods.matching(workload.selector, workload.namespace))
    pods = tuple(sorted(pods, key=lambda pod: pod.name))
    kind = kind_of(workload)
    if not kind.has_template:  # a /scale has no ready count
        workload = replace(workload, ready=sum(pod.healthy for pod in pods))
    owned = (other for other in cluster.owned_by(workload) if other.kind_key == kind.revision_kind)
    revisions = (*owned, *live.revisions.get(workload.uid, ()))
    objects = Objects(
        workload,
        revisions,
        pods,
        nodes=cluster.nodes,
        warnings=live.warnings.get((workload.namespace, workload.name), ()),
        pod_warnings=tuple(n for pod in pods for n in live.warnings.get((pod.namespace, pod.name), ())),
    )
    return Snapshot(live.now, workload.ref, ClusterInfo(clock_offset=live.clock_offset), objects=objects)


def _running(snapshot: Snapshot, workload: Workload, silent_nodes: set[str]) -> Iterator[Evidence]:
    state, now = rollout(snapshot, snapshot.at), snapshot.at + snapshot.cluster.clock_offset
    pods = [pod for revision in state.revisions for pod in revision.pods]
    none_ready = not any(pod.healthy and pod.node not in silent_nodes for pod in pods)
    if workload.replicas and (none_ready if workload.selector else _reports_none_ready(workload)):
        yield NoReadyPod(workload.ref, workload.replicas)
    if state.stuck:
        yield RolloutStuck(workload.ref, state.stuck)
    elif broken := [found for pod in pods if (found := trouble(pod, now))]:
        yield PodsNotReady(workload.ref, len(broken), broken[0])
    if workload.paused:
        yield RolloutPaused(workload.ref)
    for pod in pods:
        if pod.deletion is not None and now - pod.deletion > _OVERDUE:
            yield StuckTerminating(pod, now - pod.deletion)


def _skew(subjects: AuditSubjects, snapshot: Snapshot, workload: Workload) -> Iterator[Evidence]:
    # The skews are at hand already, and spare most workloads the look at every node.
    if kind_of(workload).one_pod_per_node or not _beyond_limit(subjects.skews_of(workload)):
        return
    own, index = {pod.name for pod in snapshot.objects.pods}, subjects.cluster.pods
    rules = workload.template.spec.spread
    counted = (pod for rule in rules for pod in index.matching(rule.selector, workload.namespace))
    neighbours = tuple(pod for pod in counted if pod.name not in own)
    layout = spread(replace(snapshot, objects=replace(snapshot.objects, neighbours=neighbours)))
    together = len({pod.node for pod in subjects.pods_of(workload)}) == 1  # a rule of its own
    if layout.bunched and not together:
        for skew in _beyond_limit(list(layout.skews)):
            yield (Skewed if skew.rule.hard else SoftSkewed)(workload.ref, skew)


def _beyond_limit(skews: list[Skew]) -> list[Skew]:
    return [skew for skew in skews if skew.skew > skew.rule.max_skew]
