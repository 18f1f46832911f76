"""Checks how HorizontalPodAutoscalers are set up."""

from collections.abc import Iterator
from dataclasses import replace

from cockpit.analysis.audit import scaling
from cockpit.analysis.audit.finding import Evidence, Finding, Severity
from cockpit.analysis.audit.scaling import MissingRequest
from cockpit.analysis.audit.subjects import AuditSubjects
from cockpit.analysis.disruption.changes import place_replicas
from cockpit.analysis.doubts import Cause, Doubt, filters_in_doubt, unjudged_need
from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.hpa.pods import MetricFailure, request
from cockpit.analysis.owners import Landing, replaced_only_once_gone
from cockpit.analysis.placement import Obstacles
from cockpit.kinds import is_revision, kind_of
from cockpit.model.autoscaler import Autoscaler, ControllerSettings, Metric
from cockpit.model.cluster import Cluster
from cockpit.model.live_state import LiveState
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Workload

_HIGH_TARGET = 90
_LOW_TARGET = 10
_SHORT_WINDOW = 30
_MOST_PLACED = 500
# Only some Pods need these to be placed, so it is a gap only for them if these may not be read.
FOR_PLACEMENT = ("PersistentVolumeClaim", "PersistentVolume", "CSINode", "Namespace", "ResourceQuota")


@record
class DuplicateHpas(Evidence):
    rule = "hpa-duplicate"
    severity = Severity.ERROR
    names: tuple[str, ...]


@record
class ReplicasUnderHpa(Evidence):
    rule = "replicas-under-hpa"
    autoscaler: str
    workload: Workload


@record
class HighTarget(Evidence):
    rule = "hpa-high-target"
    metric: Metric


@record
class LowTarget(Evidence):
    rule = "hpa-flapping"
    metric: Metric


@record
class ShortWindow(Evidence):
    rule = "hpa-flapping"
    seconds: float


@record
class ShortClusterWindow(Evidence):
    rule = "hpa-flapping"
    severity = Severity.INFO
    seconds: float


@record
class MaxUnschedulable(Evidence):
    rule = "hpa-max-unschedulable"
    fitting: int
    maximum: int
    obstacles: Obstacles


@record
class MaxNotChecked(Evidence):
    rule = "not-checked"
    severity = Severity.INFO
    fitting: int
    maximum: int
    doubt: Doubt | None  # None when no more were tried


def check(subjects: AuditSubjects, settings: ControllerSettings, live: LiveState | None) -> Iterator[Finding]:
    cluster = subjects.cluster
    hpas = {inputs.autoscaler.uid: inputs for inputs in live.hpas} if live else {}
    for autoscaler in subjects.autoscalers:
        target, workload, inputs = autoscaler.target, cluster.target_of(autoscaler), hpas.get(autoscaler.uid)
        running = list(scaling.check(subjects, inputs, live.now)) if live and inputs else []
        if subjects.target and not autoscaler.scales(subjects.target):
            found: list[Evidence] = [each for each in running if isinstance(each, scaling.TargetMissing)]
        else:
            sharing = cluster.autoscalers_of(workload.ref if workload else target)
            if autoscaler is sharing[0]:
                for evidence in _ownership(sharing, workload):
                    yield Finding.about(target, evidence)
            found = [*_tuning(autoscaler, settings), *_of_pods(subjects, autoscaler, workload, settings)]
            told = {each.metric for each in found if isinstance(each, MissingRequest)}
            found += (e for e in running if not (isinstance(e, MissingRequest) and e.metric in told))
        for evidence in found:
            yield Finding(target.namespace, "HorizontalPodAutoscaler", autoscaler.name, evidence)


def _of_pods(
    subjects: AuditSubjects, autoscaler: Autoscaler, workload: Workload | None, settings: ControllerSettings
) -> Iterator[Evidence]:
    if workload is None or is_revision(workload) or kind_of(workload).one_pod_per_node:
        return
    # A real Pod also has what admission adds: default requests, injected sidecars.
    pods = subjects.pods_of(workload)
    newest = max(pods, key=lambda pod: pod.created, default=subjects.next_pod(workload))
    yield from _requests(autoscaler, newest, settings)
    if not {"Node", "Pod"} & subjects.cluster.unread.keys():
        yield from _ceiling(subjects.cluster, autoscaler, newest, sum(bool(pod.node) for pod in pods))


def _ownership(sharing: list[Autoscaler], workload: Workload | None) -> Iterator[Evidence]:
    if len(sharing) > 1:
        yield DuplicateHpas(tuple(autoscaler.name for autoscaler in sharing))
    if workload and workload.applied_replicas:
        yield ReplicasUnderHpa(sharing[0].name, workload)


def _tuning(autoscaler: Autoscaler, settings: ControllerSettings) -> Iterator[Evidence]:
    for metric in autoscaler.metrics:
        if metric.target_type == "Utilization" and metric.target >= _HIGH_TARGET:
            yield HighTarget(metric)
        elif metric.target_type == "Utilization" and metric.target <= _LOW_TARGET:
            yield LowTarget(metric)
    if (window := windows(autoscaler, settings)[1]) < _SHORT_WINDOW:
        own = autoscaler.behavior is not None and autoscaler.behavior.down.window is not None
        yield ShortWindow(window) if own else ShortClusterWindow(window)


def _requests(autoscaler: Autoscaler, pod: Pod, settings: ControllerSettings) -> Iterator[Evidence]:
    for metric in autoscaler.metrics:
        try:
            if metric.target_type == "Utilization":
                request(pod if pod.uid else replace(pod, name="template"), metric, settings.minor)
        except MetricFailure as failure:
            yield MissingRequest(metric, str(failure))


def _ceiling(cluster: Cluster, autoscaler: Autoscaler, pod: Pod, placed: int) -> Iterator[Evidence]:
    """Checks that the HPA's maximum fits on the nodes, if no other workload grows."""
    if placed >= autoscaler.maximum:
        return
    if doubt := filters_in_doubt(cluster, pod):
        yield MaxNotChecked(placed, autoscaler.maximum, doubt)
        return
    new_pods = place_replicas(cluster, pod, min(autoscaler.maximum - placed, _MOST_PLACED))
    fitting = placed + sum(new.landing is Landing.PLACED for new in new_pods)
    # A StatefulSet's new replicas get volumes of their own, wherever those can be made.
    own_volumes = replaced_only_once_gone(pod) and pod.spec.claims
    if new_pods[-1].landing is Landing.PENDING:
        yield MaxUnschedulable(fitting, autoscaler.maximum, new_pods[-1].obstacles)
    elif doubt := Doubt(Cause.NEW_VOLUME) if own_volumes else unjudged_need(cluster, pod):
        yield MaxNotChecked(placed, autoscaler.maximum, doubt)
    elif fitting < autoscaler.maximum:
        yield MaxNotChecked(fitting, autoscaler.maximum, new_pods[-1].doubt)
