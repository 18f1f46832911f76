"""Describes the HorizontalPodAutoscaler, its metrics, and the settings of the controller that runs it."""

from collections.abc import Iterable
from dataclasses import field, replace
from enum import StrEnum
from itertools import pairwise
from typing import Self

from cockpit.model.errors import BadInput
from cockpit.model.expiry import Expiry
from cockpit.model.quantity import canonical, seconds, show
from cockpit.model.record import record
from cockpit.model.workload import Condition, Ref

TARGET_FIELDS = {"Utilization": "averageUtilization", "AverageValue": "averageValue", "Value": "value"}


@record
class Metric:
    source: str  # Resource, ContainerResource, Pods, Object or External
    name: str
    target_type: str  # Utilization, AverageValue or Value
    target: int  # whole percent for Utilization, else thousandths
    container: str = ""
    selector: str = ""
    subject: Ref | None = None

    @property
    def per_pod(self) -> bool:
        return self.source not in ("Object", "External")

    @property
    def from_resource(self) -> bool:
        return self.source in ("Resource", "ContainerResource")

    @property
    def key(self) -> str:
        """Names what is measured, whatever the target."""
        return f"{self.source}|{self.name}|{self.container}|{self.selector}|{self.subject or ''}"

    @property
    def label(self) -> str:
        detail = self.container or (self.subject and str(self.subject))
        return f"{self.name} ({detail})" if detail else self.name

    def target_field(self, index: int) -> tuple[str, int | str]:
        """Returns the target's path below an HPA's `spec`, and its value as the API server stores it."""
        source = self.source[0].lower() + self.source[1:]
        value = self.target if self.target_type == "Utilization" else canonical(self.target)
        return f"metrics/{index}/{source}/target/{TARGET_FIELDS[self.target_type]}", value

    def show(self, value: int | None) -> str:
        if value is None:
            return "<unknown>"
        return f"{value}%" if self.target_type == "Utilization" else self.amount(value)

    def amount(self, thousandths: int) -> str:
        return show(thousandths, self.name if self.from_resource else "")


@record
class ScalingPolicy:
    unit: str  # Pods or Percent
    value: int
    period: int


@record
class Rules:
    policies: tuple[ScalingPolicy, ...]
    select: str = "Max"
    window: float | None = None
    tolerance: float | None = None


@record
class Behavior:
    up: Rules = Rules((ScalingPolicy("Pods", 4, 15), ScalingPolicy("Percent", 100, 15)), window=0)
    down: Rules = Rules((ScalingPolicy("Percent", 100, 15),))


@record
class AutoscalerStatus:
    current: int = 0
    desired: int = 0
    values: tuple[int | None, ...] = ()  # in the order of the metrics
    conditions: dict[str, Condition] = field(default_factory=dict)
    last_scale: float | None = None
    written: float | None = None
    digest: str = ""  # changes with any write, also one to fields that are not kept here
    observed_generation: int = 0

    def reason(self, condition: str) -> str:
        return self.conditions[condition].reason if condition in self.conditions else ""

    def holds(self, condition: str) -> bool:
        return condition in self.conditions and self.conditions[condition].status == "True"


@record
class Autoscaler:
    name: str
    target: Ref
    minimum: int
    maximum: int
    metrics: tuple[Metric, ...]
    behavior: Behavior | None = None
    status: AutoscalerStatus | None = None
    uid: str = ""
    created: float = 0
    keda: str = ""  # the ScaledObject that made it
    generation: int = 0  # counts the edits of the spec, from Kubernetes 1.37
    window_note: str = ""  # what a maintenance window wrote when it changed the bounds
    expiry: Expiry | None = None

    def scales(self, ref: Ref) -> bool:
        target = self.target
        # Operators have kinds of the same name. An old HPA may give no group, or "extensions" for "apps".
        same_group = target.group in ("", "extensions", ref.group)
        return same_group and (target.kind, target.namespace, target.name) == (
            ref.kind,
            ref.namespace,
            ref.name,
        )


@record
class Sample:
    value: int
    at: float = 0
    window: float = 0


class MetricProblem(StrEnum):
    NONE = ""
    ABSENT = "absent"  # the API is not installed
    UNAVAILABLE = "unavailable"
    FORBIDDEN = "forbidden"
    EMPTY = "empty"


@record
class Reading:
    """Holds one answer of a metrics API."""

    samples: dict[str, Sample] = field(default_factory=dict)  # by Pod name
    total: int | None = None  # Object and External metrics
    without_container: tuple[str, ...] = ()
    problem: MetricProblem = MetricProblem.NONE
    detail: str = ""

    @property
    def sum(self) -> int | None:
        return sum(sample.value for sample in self.samples.values()) if self.samples else self.total


_FLAGS = {
    "horizontal-pod-autoscaler-sync-period": "sync_period",
    "horizontal-pod-autoscaler-tolerance": "tolerance",
    "horizontal-pod-autoscaler-downscale-stabilization": "downscale_window",
    "horizontal-pod-autoscaler-cpu-initialization-period": "cpu_initialization",
    "horizontal-pod-autoscaler-initial-readiness-delay": "readiness_delay",
    "node-monitor-grace-period": "node_grace",
}


@record
class ControllerSettings:
    minor: int = 34  # of the server's version
    sync_period: float = 15
    tolerance: float = 0.1
    downscale_window: float = 300
    cpu_initialization: float = 300
    readiness_delay: float = 30
    node_grace: float = 50
    source: str = "assumed defaults"

    @property
    def reconciles_at_once(self) -> bool:
        """True if an HPA that is new to the controller, or was edited, skips the wait for a tick."""
        return self.minor >= 37

    @property
    def first_wait(self) -> float:
        """Gives the seconds from when the controller meets an HPA to its first reconcile."""
        return 0 if self.reconciles_at_once else self.sync_period

    def with_flags(self, command_line: Iterable[str], source: str) -> Self:
        settings = replace(self, source=source)
        for word, following in pairwise([*command_line, ""]):
            flag, _, value = word.lstrip("-").partition("=")
            if word.startswith("-") and flag in _FLAGS:
                try:
                    settings = replace(settings, **{_FLAGS[flag]: seconds(value or following)})  # type: ignore[arg-type]
                except BadInput:
                    settings = replace(settings, source=f"{source}, except an unreadable --{flag}")
        return settings
