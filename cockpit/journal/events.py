"""Defines every event. A Snapshot is a fold of events, which come live or from a recording."""

from dataclasses import field
from enum import StrEnum

from cockpit.model.action import Action
from cockpit.model.autoscaler import Autoscaler, ControllerSettings, Reading
from cockpit.model.copy import Copy
from cockpit.model.history import Change, Eviction
from cockpit.model.objects import Budget, EndpointSlice, Lease, Node, Notice, Service
from cockpit.model.pod import Pod
from cockpit.model.probing import Load, Result, VantagePoint
from cockpit.model.record import record
from cockpit.model.snapshot import Check, Guide
from cockpit.model.usage import PodUsage, Requests
from cockpit.model.watch import Watch
from cockpit.model.window import Window
from cockpit.model.workload import Ref, Workload

Item = Pod | Workload | Node | Budget | Service | EndpointSlice | Autoscaler | Lease | Notice


class Family(StrEnum):
    """These sources come and go. There is one for each stopped node, and for each selector of other Pods."""

    LEASE = "lease"
    NEIGHBOURS = "neighbours"


_FAMILIES = {family.value: family for family in Family}


def source_of(family: Family, member: str) -> str:
    return f"{family} {member}"


def family_of(source: str) -> Family | None:
    return _FAMILIES.get(source.partition(" ")[0])


@record
class Opened:
    """The cockpit turns to a workload. What was known of another is dropped, unless it `continues`."""

    context: str
    target: Ref
    lab: bool = False
    readonly: bool = False
    continues: bool = False  # the timeline, the traffic and any running write carry over
    copy: Copy | None = None
    flags: tuple[str, ...] = ()  # with these, a pasted command reaches this cluster


@record
class Configured:
    settings: ControllerSettings


@record
class Listed:
    source: str
    items: tuple[Item, ...]


@record
class Changed:
    source: str
    item: Item


@record
class Removed:
    source: str
    name: str


@record
class Lost:
    source: str
    message: str
    forbidden: bool = False
    silence: float = 0  # how long the source had already said nothing


@record
class Measured:
    readings: dict[str, Reading]


@record
class PodsMeasured:
    pods: dict[str, PodUsage]


@record
class RequestsCounted:
    """Other workloads' requests were counted on some nodes. A problem makes every node's unknown again."""

    nodes: dict[str, Requests]
    problem: str = ""


@record
class Pulse:
    """Time passed, and the metrics are as before."""

    clock_offset: float = 0


@record
class ProbeStarted:
    vantage: VantagePoint
    rate: float


@record
class Probed:
    results: tuple[Result, ...]


@record
class ProbeStopped:
    problem: str = ""


@record
class LoadChanged:
    load: Load | None


@record
class WriteBegan:
    label: str
    command: str
    opens_round: bool = True
    action: Action = field(default_factory=Action)


@record
class Wrote:
    change: Change


@record
class WriteEnded:
    label: str
    outcome: str
    ok: bool


@record
class Draining:
    evictions: tuple[Eviction, ...]


@record
class NodeSwitched:
    node: str
    running: bool
    since: float = 0  # when it was last known to be otherwise


@record
class Noted:
    text: str
    checking: bool | None = None  # True as an exercise's check begins, and False as it ends


@record
class Narrated:
    guide: Guide | None


@record
class Checked:
    check: Check


@record
class WindowChanged:
    window: Window  # unless it is `whole`, with only the steps and workloads that have changed
    whole: bool = False


@record
class WatchChanged:
    watch: Watch  # Unless it is `whole`, its lists hold only the records that have changed.
    whole: bool = False


AboutSource = Listed | Changed | Removed | Lost

Event = (
    Opened
    | Configured
    | Listed
    | Changed
    | Removed
    | Lost
    | Measured
    | PodsMeasured
    | RequestsCounted
    | Pulse
    | ProbeStarted
    | Probed
    | ProbeStopped
    | LoadChanged
    | WriteBegan
    | Wrote
    | WriteEnded
    | Draining
    | NodeSwitched
    | Noted
    | Narrated
    | Checked
    | WindowChanged
    | WatchChanged
)
