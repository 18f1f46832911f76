"""Describes what is simulated: an HPA with one metric, and the Pods that it scales."""

import math
from dataclasses import field, replace
from fractions import Fraction
from statistics import median

from cockpit.analysis.hpa.pods import MetricFailure, request
from cockpit.analysis.hpa.whatif import MOST_REPLICAS, Changes, with_changes
from cockpit.analysis.start_up import start_up_times
from cockpit.model.autoscaler import Autoscaler, ControllerSettings, Metric
from cockpit.model.errors import BadInput
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs
from cockpit.model.workload import NO_WORKLOAD

STARTUP, METRIC_DELAY = 30.0, 15.0
_DEFAULT_TARGET = 80  # as for an HPA that gives no metric
_FINE_REQUEST = 1_000_000  # where none is known: so large that rounding a sample up changes nothing


@record
class Choices:
    """The settings that the user gave. Where one is None, the HPA's own value or a default applies."""

    per_pod: Fraction | float | None = None
    target: Fraction | None = None
    minimum: int | None = None
    maximum: int | None = None
    startup: float | None = None
    metric_delay: float | None = None


@record
class Setup:
    autoscaler: Autoscaler
    per_pod: float  # the load that puts one Pod at 100% of its request
    startup: float = STARTUP
    metric_delay: float = METRIC_DELAY
    settings: ControllerSettings = field(default_factory=ControllerSettings)
    request: int = _FINE_REQUEST
    real: Autoscaler | None = None  # as it was read, with all its metrics
    startup_measured: bool = False

    @property
    def metric(self) -> Metric:
        return self.autoscaler.metrics[0]

    @property
    def target_percent(self) -> float:
        """The target, as a percentage of the load that one Pod can carry."""
        if self.metric.target_type == "Utilization":
            return self.metric.target
        return self.metric.target / 10 / self.per_pod

    def with_target_percent(self, percent: float) -> "Setup":
        utilization = self.metric.target_type == "Utilization"
        target = max(1, round(percent if utilization else percent * 10 * self.per_pod))
        return self.with_spec(metrics=(replace(self.metric, target=target),))

    def with_spec(self, **fields: object) -> "Setup":
        return replace(self, autoscaler=replace(self.autoscaler, **fields))  # type: ignore[arg-type]

    def needs(self, load: float) -> int:
        """Gives the number of replicas that puts this load at the target, within the HPA's bounds."""
        exact = round(load / self.per_pod * 100 / self.target_percent, 9)
        return min(max(math.ceil(exact), self.autoscaler.minimum), self.autoscaler.maximum)


def simulated_metric(autoscaler: Autoscaler) -> Metric:
    """Picks CPU if the HPA scales on it, or else another metric that the Pods share.

    A `Value` target is never picked, since a trace does not say how that metric would move.
    """
    shared = [metric for metric in autoscaler.metrics if metric.target_type != "Value" and metric.target > 0]
    if not shared:
        raise BadInput(
            f"HPA {autoscaler.name} has no Utilization or AverageValue target, "
            "so a load does not say what its metric would read"
        )
    return next((metric for metric in shared if metric.from_resource and metric.name == "cpu"), shared[0])


def pod_request(inputs: HpaInputs, metric: Metric) -> int | None:
    """Gives the newest Pod's request for the metric's resource, in thousandths."""
    if not (metric.from_resource and inputs.pods):
        return None
    try:
        return request(max(inputs.pods, key=lambda pod: pod.created), metric, inputs.settings.minor) or None
    except MetricFailure:
        return None


def imagined(settings: ControllerSettings) -> HpaInputs:
    metric = Metric("Resource", "cpu", "Utilization", _DEFAULT_TARGET)
    return HpaInputs(Autoscaler("", NO_WORKLOAD, 1, MOST_REPLICAS, (metric,)), None, settings=settings)


def set_up(inputs: HpaInputs, choices: Choices) -> Setup:
    real, metric = inputs.autoscaler, simulated_metric(inputs.autoscaler)
    if not choices.per_pod:
        raise BadInput(
            "give the load per Pod (--per-pod) as a number above zero. It is the load that puts one Pod "
            "at 100% of its request, in the trace's own unit"
        )
    if choices.minimum == 0:
        raise BadInput("min must be at least 1, since scaling to zero is not simulated")
    asked = pod_request(inputs, metric)
    if metric.target_type == "Utilization" and inputs.pods and asked is None:
        raise BadInput(
            f"HPA {real.name} cannot scale on {metric.label}, as its Pods do not all request it. "
            "Give them requests, or leave the HPA's name out and simulate with --target"
        )
    alone = replace(inputs, autoscaler=replace(real, metrics=(metric,), minimum=max(1, real.minimum)))
    changes = Changes(target=choices.target, minimum=choices.minimum, maximum=choices.maximum)
    measured = _measured_startup(inputs) if choices.startup is None else None
    startup = next(seconds for seconds in (choices.startup, measured, STARTUP) if seconds is not None)
    return Setup(
        with_changes(alone, changes).autoscaler,
        float(choices.per_pod),
        startup,
        METRIC_DELAY if choices.metric_delay is None else choices.metric_delay,
        inputs.settings,
        asked or _FINE_REQUEST,
        real if real.name else None,
        measured is not None,
    )


def _measured_startup(inputs: HpaInputs) -> float | None:
    plausible = start_up_times(inputs.pods)
    return median(plausible) if plausible else None
