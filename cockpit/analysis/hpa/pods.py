"""Sorts an HPA's Pods into those that count and those that are set aside."""

from enum import Enum, auto

from cockpit.model.autoscaler import ControllerSettings, Metric, Sample
from cockpit.model.pod import Pod
from cockpit.model.record import record


class PodCategory(Enum):
    READY = auto()
    MISSING = auto()
    UNREADY = auto()
    IGNORED = auto()


class Lack(Enum):
    """Names what is missing while a metric reads <unknown>."""

    TARGET = auto()
    API = auto()
    ANSWER = auto()
    PERMISSION = auto()
    PODS = auto()
    REQUEST = auto()
    SAMPLE = auto()


@record
class PodRow:
    name: str
    group: PodCategory
    why: str
    usage: int | None
    request: int | None


class MetricFailure(Exception):
    def __init__(self, lack: Lack, message: str) -> None:
        super().__init__(message)
        self.lack = lack


def group(
    pod: Pod, sample: Sample | None, metric: Metric, settings: ControllerSettings, now: float
) -> tuple[PodCategory, str]:
    """Returns the Pod's category, and the reason for it. `now` is on the cluster's clock."""
    if pod.terminating or pod.phase == "Failed":
        return PodCategory.IGNORED, "terminating" if pod.terminating else "failed"
    if pod.phase == "Pending":
        return PodCategory.UNREADY, "Pending"
    if sample is None:
        return PodCategory.MISSING, "no sample"
    if not (metric.from_resource and metric.name == "cpu"):
        return PodCategory.READY, ""
    if not pod.readiness or pod.started is None:
        return PodCategory.UNREADY, "not started"
    if pod.started + settings.cpu_initialization > now:
        if pod.readiness == "False":
            return PodCategory.UNREADY, "starting, not Ready"
        if sample.at < pod.readiness_since + sample.window:
            return PodCategory.UNREADY, "its sample began before it was Ready"
    elif pod.readiness == "False" and pod.started + settings.readiness_delay > pod.readiness_since:
        return PodCategory.UNREADY, "has never been Ready"
    return PodCategory.READY, ""


def request(pod: Pod, metric: Metric, minor: int) -> int:
    spec = pod.spec
    if minor >= 34 and spec.pod_requests and not metric.container:
        if metric.name not in (demand := spec.demand()):
            raise MetricFailure(Lack.REQUEST, f"Pod {pod.name} has no {metric.name} request at any level")
        return demand[metric.name]
    containers = [c for c in spec.containers if c.role != "init" and metric.container in ("", c.name)]
    if not containers and minor >= 35:
        raise MetricFailure(Lack.REQUEST, f"Pod {pod.name} has no container {metric.container}")
    for container in containers:
        if metric.name not in container.requests:
            message = f"container {container.name} of Pod {pod.name} has no {metric.name} request"
            raise MetricFailure(Lack.REQUEST, message)
    return sum(container.requests[metric.name] for container in containers)
