"""Finds what is wrong with an HPA. The pane, `predict` and the audit all ask here."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import pairwise

from cockpit.analysis.hpa.decision import Decision
from cockpit.analysis.hpa.pods import Lack
from cockpit.kinds import kind_of
from cockpit.model.action import Verb
from cockpit.model.autoscaler import Metric
from cockpit.model.history import HPA_MANAGER
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs, HpaMemory
from cockpit.model.workload import Condition, Ref, Workload

_FLAP_SECONDS = 600
_WARM_UP_SECONDS = 180  # a sample takes two scrapes, which may be a minute apart
_NO_POD_METRIC = ("FailedGetResourceMetric", "FailedGetContainerResourceMetric", "FailedGetPodsMetric")
# With these words in the controller's message, a request or the metrics API is missing, and no wait helps.
_LASTING_FAULTS = ("missing request", "could not find the requested resource", "unable to handle the request")


class Halt(Enum):
    """Says why a reconcile ends before it reads any metric."""

    NO_TARGET = auto()
    NO_SCALE = auto()
    NO_SELECTOR = auto()
    SHARED_PODS = auto()
    ZERO_REPLICAS = auto()


_HALTS = {
    "FailedGetScale": Halt.NO_TARGET,
    "InvalidSelector": Halt.NO_SELECTOR,
    "AmbiguousSelector": Halt.SHARED_PODS,
    "ScalingDisabled": Halt.ZERO_REPLICAS,
}


@record
class Halted:
    why: Halt
    target: Ref
    rivals: tuple[str, ...] = ()


@record
class MetricUnknown:
    metric: Metric
    lack: Lack
    failure: str
    warming_up: bool  # no Pod has been Ready for long enough to be sure of a sample

    @property
    def passes_by_itself(self) -> bool:
        return self.warming_up and self.lack is Lack.SAMPLE


@record
class ControllerFails:
    """The controller reports a fault in this condition, and its cause cannot be seen from outside."""

    condition: Condition


@record
class PinnedAtMax:
    wanted: int
    maximum: int


@record
class PendingPods:
    pods: int


@record
class Flapping:
    turns: int
    seconds: float


@record
class ManualScale:
    replicas: int


@record
class ManifestFights:
    workload: Workload


Trouble = (
    Halted
    | MetricUnknown
    | ControllerFails
    | PinnedAtMax
    | PendingPods
    | Flapping
    | ManualScale
    | ManifestFights
)


def troubles(inputs: HpaInputs, memory: HpaMemory, decision: Decision, now: float) -> list[Trouble]:
    autoscaler, workload, status = inputs.autoscaler, inputs.workload, inputs.autoscaler.status
    found = list(failures(inputs, decision, now))
    if decision.current == autoscaler.maximum < (wanted := decision.recommendation or 0):
        found.append(PinnedAtMax(wanted, autoscaler.maximum))
    if pending := sum(pod.active and not pod.node and bool(pod.message) for pod in inputs.pods):
        found.append(PendingPods(pending))
    moves = [v for v in memory.score.notable if v.actual != v.current and now - v.at < _FLAP_SECONDS]
    turns = sum((a.actual > a.current) != (b.actual > b.current) for a, b in pairwise(moves))
    if turns >= 3:
        found.append(Flapping(turns, now - moves[0].at))
    by_hand = workload is not None and workload.scaled_by != HPA_MANAGER
    if by_hand and status and status.desired != decision.current != decision.replicas:
        found.append(ManualScale(decision.current))
    if workload and workload.applied_replicas:
        found.append(ManifestFights(workload))
    return found


def failures(inputs: HpaInputs, decision: Decision, now: float) -> Iterator[Trouble]:
    autoscaler, target = inputs.autoscaler, inputs.autoscaler.target
    halt = _HALTS.get(decision.code) if Verb.SCALE in kind_of(target).verbs else Halt.NO_SCALE
    if halt not in (Halt.NO_TARGET, Halt.NO_SCALE) and (unable := _failed(inputs, "AbleToScale")):
        yield ControllerFails(unable)
        return
    if halt:
        if not (halt is Halt.ZERO_REPLICAS and autoscaler.keda):  # KEDA itself wakes it
            yield Halted(halt, target, inputs.rivals)
        return
    young = _are_new(inputs.pods, now + inputs.clock_offset)
    for proposal in decision.proposals:
        if proposal.lack:
            unsampled = proposal.metric.per_pod and proposal.lack in (Lack.SAMPLE, Lack.PODS)
            yield MetricUnknown(proposal.metric, proposal.lack, proposal.failure, unsampled and young)
    explained = any(proposal.lack not in (None, Lack.PERMISSION) for proposal in decision.proposals)
    inactive = _failed(inputs, "ScalingActive")
    if inactive and not explained and inactive.reason != "ScalingDisabled":
        # Samples that we have, of Pods so new, came after the controller's last look.
        sampled = all(p.metric.per_pod and not p.lack for p in decision.proposals)
        awaited = bool(inputs.pods) and awaits_first_sample(inactive, inputs.pods, now + inputs.clock_offset)
        if not (awaited or (young and sampled)):
            yield ControllerFails(inactive)


def awaits_first_sample(failed: Condition, pods: Iterable[Pod], now: float) -> bool:
    """True if the HPA's condition is false only because its Pods are new. `now` is on the cluster's clock."""
    if failed.reason not in _NO_POD_METRIC or any(words in failed.message for words in _LASTING_FAULTS):
        return False
    return _are_new(pods, now)


def _are_new(pods: Iterable[Pod], now: float) -> bool:
    return not any(pod.healthy and pod.readiness_since < now - _WARM_UP_SECONDS for pod in pods)


def _failed(inputs: HpaInputs, name: str) -> Condition | None:
    status = inputs.autoscaler.status
    condition = status.conditions.get(name) if status else None
    return condition if condition and condition.status == "False" else None
