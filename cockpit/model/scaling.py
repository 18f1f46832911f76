"""Describes what one HPA reconcile looks at, and what the controller remembers between reconciles."""

from dataclasses import field
from enum import Enum, auto

from cockpit.model.autoscaler import Autoscaler, AutoscalerStatus, ControllerSettings, Reading
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Workload


@record
class HpaInputs:
    autoscaler: Autoscaler
    workload: Workload | None  # None when the target cannot be read
    pods: tuple[Pod, ...] = ()
    readings: dict[str, Reading] = field(default_factory=dict)  # by Metric.key
    rivals: tuple[str, ...] = ()  # other HPAs that select some of these Pods
    settings: ControllerSettings = field(default_factory=ControllerSettings)
    clock_offset: float = 0
    leader: str = ""  # the controller manager that holds the lease
    unseen: str = ""  # why the target or its Pods may not be read

    @property
    def measured(self) -> bool:
        return all(metric.key in self.readings for metric in self.autoscaler.metrics)


@record
class TimedCount:
    at: float
    replicas: int
    between_ticks: bool = False


class Uncertainty(Enum):
    """Says why a forecast may be wrong, or why it was."""

    UNSEEN_RECOMMENDATION = auto()
    UNSEEN_RESCALE = auto()
    ESTIMATE = auto()
    LATE_SAMPLE = auto()
    LATE_CHANGE = auto()
    UNSEEN_SAMPLE = auto()
    SILENT_CONTROLLER = auto()
    OTHER_HISTORY_OR_FLAGS = auto()


@record
class ScoredForecast:
    """Compares one forecast with what the controller then did."""

    at: float
    current: int
    predicted: int
    actual: int
    due: float
    lead: float  # how long the forecast had stood
    sample_age: float  # how long we had known the sample that the controller used
    cause: Uncertainty | None = None  # of a miss
    flags_from: str = ""  # where our copy of the controller's flags came from

    @property
    def hit(self) -> bool:
        return self.predicted == self.actual


@record
class Score:
    rescales: int = 0
    rescales_right: int = 0
    holds: int = 0
    holds_right: int = 0
    notable: tuple[ScoredForecast, ...] = ()  # the latest rescales and misses


@record
class HpaMemory:
    """Holds our copy of the controller's memory. Times are on our clock."""

    last_tick: float
    seeded: bool = True
    recommendations: tuple[TimedCount, ...] = ()
    added: tuple[TimedCount, ...] = ()
    removed: tuple[TimedCount, ...] = ()
    guess: TimedCount | None = None  # a recommendation that we did not see, at its latest possible time
    guess_earliest: float = 0
    unsized_rescale: float | None = None  # a rescale before we watched, of unknown size
    score: Score = field(default_factory=Score)
    edited: bool = False  # the next reconcile answers an edit, between two ticks


@record
class Rescale:
    """Holds what the controller knew when it changed the replica count, and the status that it wrote."""

    at: float
    inputs: HpaInputs
    memory: HpaMemory
    status: AutoscalerStatus


@record
class ChartPoint:
    at: float
    load: int | None
    replicas: int
    asked: int | None = None  # the raw recommendation
    total: int | None = None  # of the metric, over all Pods
