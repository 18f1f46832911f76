"""Assembles what one reconcile looks at. The panes and `predict` both come through here."""

from cockpit.kinds import kind_of
from cockpit.model.action import Verb
from cockpit.model.autoscaler import Autoscaler, ControllerSettings, Reading
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.scaling import HpaInputs
from cockpit.model.selector import Selector
from cockpit.model.workload import Workload

_BEFORE_METRICS = ("", "ScalingDisabled", "InvalidSelector")


def _scaled_pods(cluster: Cluster, autoscaler: Autoscaler) -> list[Pod]:
    target = cluster.target_of(autoscaler)
    return cluster.pods.matching(target.selector, target.namespace) if target else []


def hpa_inputs(
    cluster: Cluster,
    autoscaler: Autoscaler,
    readings: dict[str, Reading],
    settings: ControllerSettings,
    clock_offset: float,
    leader: str,
) -> HpaInputs:
    workload, pods, target = (
        cluster.target_of(autoscaler),
        _scaled_pods(cluster, autoscaler),
        autoscaler.target,
    )
    unseen = "Pods" if "Pod" in cluster.unread else ""
    if workload and Verb.SCALE not in kind_of(workload).verbs:
        workload = None  # the controller finds no /scale
    if target in cluster.unread_targets:  # the HPA's own status stands in for it
        replicas = autoscaler.status.desired if autoscaler.status else autoscaler.minimum
        workload, unseen = (
            Workload(target.kind, target.name, selector=Selector(), replicas=replicas),
            str(target),
        )
    rivals = _rivals(cluster, autoscaler, pods)
    return HpaInputs(
        autoscaler, workload, tuple(pods), readings, rivals, settings, clock_offset, leader, unseen
    )


def _rivals(cluster: Cluster, autoscaler: Autoscaler, pods: list[Pod]) -> tuple[str, ...]:
    """Returns the names of the other HPAs that make this one's selector ambiguous."""
    if len(cluster.autoscalers) < 2:
        return ()
    others = {other.name: other for pod in pods for other in cluster.autoscalers_selecting(pod)}
    if _activity(autoscaler) == "AmbiguousSelector":  # those whose Pods we cannot tell say so themselves
        for other in cluster.autoscalers_without_selector:
            if (
                other.target.namespace == autoscaler.target.namespace
                and _activity(other) == "AmbiguousSelector"
            ):
                others[other.name] = other
    # The controller learns an HPA's selector only once a reconcile gets as far as its metrics.
    known = (name for name, other in others.items() if _activity(other) not in _BEFORE_METRICS)
    return tuple(sorted(name for name in known if name != autoscaler.name))


def _activity(autoscaler: Autoscaler) -> str:
    return autoscaler.status.reason("ScalingActive") if autoscaler.status else ""
