"""The stopwatch of a node test."""

from enum import StrEnum

from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.probing import NodeTest
from cockpit.model.record import record


class NodePhase(StrEnum):
    LAST_LEASE = "last lease renewal"
    STOPPED = "stopped"
    NOT_READY = "NotReady"
    UNROUTED = "endpoints not ready"
    TAINTED = "tainted NoExecute"
    REPLACED = "replacement Ready"
    BACK = "node back"


@record
class Lap:
    phase: NodePhase
    after: float | None  # seconds after the stop; None while it has not come
    due: float | None = None  # when it is expected, while it may still come


def laps(test: NodeTest, settings: ControllerSettings) -> list[Lap]:
    def lap(phase: NodePhase, at: float | None, due: float | None = None) -> Lap:
        if at is None:
            return Lap(phase, None, due if test.back is None else None)
        return Lap(phase, at - test.stopped)

    detection = (test.last_lease or test.stopped) + settings.node_grace
    eviction = test.tainted + test.toleration if test.tainted and test.toleration is not None else None
    listed = [
        lap(NodePhase.LAST_LEASE, test.last_lease),
        lap(NodePhase.STOPPED, test.stopped),
        lap(NodePhase.NOT_READY, test.not_ready, detection),
        lap(NodePhase.UNROUTED, test.unrouted, detection) if test.dead_endpoints else None,
        lap(NodePhase.TAINTED, test.tainted),
        lap(NodePhase.REPLACED, test.replaced, eviction) if test.pods else None,
        lap(NodePhase.BACK, test.back),
    ]
    return [item for item in listed if item]


def windows(test: NodeTest, now: float) -> tuple[float, float]:
    """Returns how long requests went to dead Pods, and how long the workload was short of Pods."""
    failure = (test.failure_end or now) - test.stopped if test.dead_endpoints else 0
    return failure, (test.replaced or now) - test.stopped if test.pods else 0


def has_run_its_course(test: NodeTest) -> bool:
    """True if nothing more will happen until the node is started again."""
    awaits_pods = bool(test.pods) and test.toleration is not None and test.replaced is None
    return test.tainted is not None and not awaits_pods
