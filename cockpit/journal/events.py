"""Everything that can happen. A Snapshot is a fold of these, live or from a recording."""

from dataclasses import dataclass

from cockpit.model.autoscaler import Autoscaler, ControllerSettings, Reading
from cockpit.model.cluster import Budget, EndpointSlice, Lease, Node, Notice, Service
from cockpit.model.pod import Pod
from cockpit.model.probing import Load, Result, VantagePoint
from cockpit.model.snapshot import Check, Eviction, Guide
from cockpit.model.workload import Ref, Workload

Item = Pod | Workload | Node | Budget | Service | EndpointSlice | Autoscaler | Lease | Notice


@dataclass(frozen=True, slots=True)
class Opened:
    """The cockpit turns to a workload. Whatever was known of another is dropped."""

    context: str
    target: Ref
    lab: bool = False
    readonly: bool = False


@dataclass(frozen=True, slots=True)
class Configured:
    settings: ControllerSettings


@dataclass(frozen=True, slots=True)
class Listed:
    source: str
    items: tuple[Item, ...]


@dataclass(frozen=True, slots=True)
class Changed:
    source: str
    item: Item


@dataclass(frozen=True, slots=True)
class Removed:
    source: str
    name: str


@dataclass(frozen=True, slots=True)
class Lost:
    source: str
    message: str
    forbidden: bool = False
    silence: float = 0  # how long the source had already said nothing


@dataclass(frozen=True, slots=True)
class Measured:
    readings: dict[str, Reading]


@dataclass(frozen=True, slots=True)
class Pulse:
    """Time passed, and the metrics are as before."""

    clock_offset: float = 0


@dataclass(frozen=True, slots=True)
class ProbeStarted:
    vantage: VantagePoint
    rate: float


@dataclass(frozen=True, slots=True)
class Probed:
    results: tuple[Result, ...]


@dataclass(frozen=True, slots=True)
class ProbeStopped:
    problem: str = ""


@dataclass(frozen=True, slots=True)
class LoadChanged:
    load: Load | None


@dataclass(frozen=True, slots=True)
class WriteBegan:
    label: str
    command: str
    opens_round: bool = True


@dataclass(frozen=True, slots=True)
class WriteEnded:
    label: str
    outcome: str
    ok: bool


@dataclass(frozen=True, slots=True)
class Draining:
    evictions: tuple[Eviction, ...]


@dataclass(frozen=True, slots=True)
class NodeSwitched:
    node: str
    running: bool
    since: float = 0  # when it was last known to be otherwise


@dataclass(frozen=True, slots=True)
class Noted:
    text: str


@dataclass(frozen=True, slots=True)
class Narrated:
    guide: Guide | None


@dataclass(frozen=True, slots=True)
class Checked:
    check: Check


Event = (
    Opened
    | Configured
    | Listed
    | Changed
    | Removed
    | Lost
    | Measured
    | Pulse
    | ProbeStarted
    | Probed
    | ProbeStopped
    | LoadChanged
    | WriteBegan
    | WriteEnded
    | Draining
    | NodeSwitched
    | Noted
    | Narrated
    | Checked
)
