"""Rules about HorizontalPodAutoscalers."""

from collections.abc import Iterator
from dataclasses import replace

from cockpit.analysis.audit.scope import ERROR, INFO, WARNING, Finding, Note, Scope
from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.hpa.pods import MetricFailure, request
from cockpit.analysis.placement import Placement, summarise
from cockpit.model.autoscaler import Autoscaler, ControllerSettings
from cockpit.model.pod import Pod
from cockpit.model.text import listing, span
from cockpit.model.workload import Workload

_HIGH_TARGET = 90
_LOW_TARGET = 10
_SHORT_WINDOW = 30
_MOST_PLACED = 500


def check(scope: Scope, placement: Placement, settings: ControllerSettings) -> Iterator[Finding]:
    for autoscaler in scope.autoscalers:
        if scope.target and not autoscaler.scales(scope.target):
            continue
        target, notes = autoscaler.target, list(_tuning(autoscaler, settings))
        workload = next((w for w in scope.workloads if autoscaler.scales(w.ref)), None)
        if autoscaler is (sharing := scope.autoscalers_of(target))[0]:
            yield from scope.about(target.kind, target.name, _ownership(sharing, workload))
        if workload:
            # A real Pod also has what admission adds: default requests, injected sidecars.
            pods = scope.pods_of(workload)
            newest = max(pods, key=lambda pod: pod.created, default=scope.next_pod(workload))
            notes += _requests(autoscaler, newest, settings)
            if not {"Node", "Pod"} & scope.survey.unseen.keys():
                notes += _ceiling(autoscaler, newest, sum(bool(pod.node) for pod in pods), placement)
        yield from scope.about("HorizontalPodAutoscaler", autoscaler.name, notes)


def _ownership(sharing: list[Autoscaler], workload: Workload | None) -> Iterator[Note]:
    if len(sharing) > 1:
        message = f"HPAs {listing(a.name for a in sharing)} share this target, so none of them scales it."
        yield "hpa-duplicate", ERROR, message, "Keep one HPA and give it all the metrics."
    if workload and workload.applied_replicas:
        message = f"HPA {sharing[0].name} owns the count, but {workload.applied_replicas}."
        fix = (
            "Remove replicas from the applied copy (kubectl apply edit-last-applied), then from the manifest."
        )
        yield "replicas-under-hpa", WARNING, message, fix


def _tuning(autoscaler: Autoscaler, settings: ControllerSettings) -> Iterator[Note]:
    for metric in autoscaler.metrics:
        if metric.target_type == "Utilization" and metric.target >= _HIGH_TARGET:
            message = f"A {metric.label} target of {metric.target}% leaves little room while new Pods start."
            yield "hpa-high-target", WARNING, message, "Aim for 50% to 80%, or raise the request."
        elif metric.target_type == "Utilization" and metric.target <= _LOW_TARGET:
            message = f"At a {metric.label} target of {metric.target}%, idle noise moves the replica count."
            yield "hpa-flapping", WARNING, message, "Aim for 50% to 80%, and lower the request."
    if (window := windows(autoscaler, settings)[1]) < _SHORT_WINDOW:
        own = autoscaler.behavior is not None and autoscaler.behavior.down.window is not None
        whose = "a" if own else "the cluster's"
        message = f"With {whose} scale-down window of {span(window)}, every dip in load removes Pods."
        fix = "Set behavior.scaleDown.stabilizationWindowSeconds to 60 or more."
        yield "hpa-flapping", WARNING if own else INFO, message, fix


def _requests(autoscaler: Autoscaler, pod: Pod, settings: ControllerSettings) -> Iterator[Note]:
    for metric in autoscaler.metrics:
        try:
            if metric.target_type == "Utilization":
                request(pod if pod.uid else replace(pod, name="template"), metric, settings.minor)
        except MetricFailure as failure:
            fix = f"Set resources.requests.{metric.name} on every container."
            yield "hpa-missing-request", ERROR, f"{metric.label} stays <unknown>: {failure}.", fix


def _ceiling(autoscaler: Autoscaler, pod: Pod, placed: int, placement: Placement) -> list[Note]:
    added, notes = [], []
    for number in range(placed, min(autoscaler.maximum, placed + _MOST_PLACED)):
        added.append(replace(pod, name=f"+{number}", node=""))
        node, reasons = placement.place(added[-1])
        if not node:
            why = summarise(reasons) or "there are no nodes"
            message = f"Only {number} of maxReplicas {autoscaler.maximum} can be scheduled ({why})."
            fix = f"Add room, relax that rule, or set maxReplicas to {max(number, 1)}."
            notes.append(("hpa-max-unschedulable", WARNING, message, fix))
            break
    for imagined in added:  # each HPA is judged alone
        placement.remove(imagined)
    return notes
