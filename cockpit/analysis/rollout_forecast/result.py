"""What is foreseen of a new Pod template, or of more replicas."""

from enum import Enum, StrEnum, auto

from cockpit.analysis.admission import Refusal
from cockpit.analysis.doubts import Doubt
from cockpit.analysis.owners import NewPod
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref, Workload


class RolloutVerdict(StrEnum):
    COMPLETES = "completes"
    STUCK = "stuck"
    UNKNOWN = "unknown"


class RolloutHold(Enum):
    """Why the controller replaces no Pod by itself."""

    PAUSED = auto()
    ON_DELETE = auto()
    NEVER_ROLLS = auto()


@record
class WorkingStrategy:
    """A strategy with which the same rollout completes."""

    strategy: str
    max_surge: int | None = None
    max_unavailable: int | None = None
    min_ready: int = 0


@record
class PodsAhead:
    """Pods of one workload that have no node yet, or do not exist yet, and that will take room."""

    ref: Ref
    pods: int


@record
class RolloutForecast:
    workload: Workload
    verdict: RolloutVerdict
    min_ready: int | None = None
    max_pods: int | None = None  # less those that are terminating
    waves: tuple[int, int] = (0, 0)  # the fewest and the most; a wave's Pods start side by side
    updated: int = 0  # Ready Pods of the new template, where it ends
    hold: RolloutHold | None = None
    blocked: NewPod | None = None  # the new Pod that it waits for
    doubt: Doubt | None = None
    victims: tuple[Pod, ...] = ()
    cure: WorkingStrategy | None = None
    throttled: Refusal | None = None  # it finishes, but a quota refuses Pods all the way
    ahead: tuple[PodsAhead, ...] = ()  # It is given only if the rollout may not finish.


@record
class Growth:
    ref: Ref
    replicas: int
    new_pods: int


@record
class Room:
    """How many more replicas the nodes and the quotas have room for."""

    growths: tuple[Growth, ...]
    fit: int = 0  # Where the runs differ, it is the least.
    blocked: NewPod | None = None  # the first that does not fit
    doubt: Doubt | None = None
    required: bool = True  # not if this is only an HPA's maximum
    blocked_workload: Ref | None = None
    ahead: tuple[PodsAhead, ...] = ()

    @property
    def replicas(self) -> int:
        return sum(growth.replicas for growth in self.growths)

    @property
    def new_pods(self) -> int:
        return sum(growth.new_pods for growth in self.growths)

    @property
    def verdict(self) -> RolloutVerdict:
        if self.doubt:
            return RolloutVerdict.UNKNOWN
        return RolloutVerdict.STUCK if self.blocked else RolloutVerdict.COMPLETES
