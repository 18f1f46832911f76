"""Describes what has happened while a workload was followed. Times are on our clock."""

from dataclasses import field
from enum import Enum, StrEnum, auto

from cockpit.model.action import Action
from cockpit.model.record import record
from cockpit.model.workload import Ref, Writer

HPA_MANAGER = "kube-controller-manager"


class Happened(Enum):
    """The comment beside a member says what `Entry.about` holds, for it and for those below it."""

    POD_CREATED = auto()  # the Pod
    POD_READY = auto()
    POD_UNREADY = auto()
    POD_RESTARTED = auto()
    POD_TROUBLED = auto()
    POD_UNSCHEDULABLE = auto()
    POD_TERMINATING = auto()
    POD_GONE = auto()
    POD_ORPHANED = auto()
    POD_ADOPTED = auto()
    ENDPOINT_READY = auto()  # the Pod's name
    ENDPOINT_UNREADY = auto()
    LAST_ENDPOINT_UNREADY = auto()
    NODE_READY = auto()  # the node's name
    NODE_NOT_READY = auto()
    NODE_CORDONED = auto()
    NODE_UNCORDONED = auto()
    NODE_STARTED = auto()
    NODE_TAINTED = auto()  # the node's name and the Taint
    NODE_STOPPED = auto()  # the NodeTest
    WORKLOAD_DELETED = auto()  # its Ref
    SCALED = auto()  # the Scaling
    FORECAST_MISSED = auto()  # the ScoredForecast
    ROLLOUT_BEGAN = auto()  # the images
    ROLLOUT_STUCK = auto()  # the StuckCause
    NEW_PODS_AVAILABLE = auto()  # the seconds since the rollout began
    OLD_PODS_GONE = auto()
    OVERWRITTEN = auto()  # the Overwrite
    WRITE_BEGAN = auto()  # the Write
    WRITE_FAILED = auto()
    DONE_ELSEWHERE = auto()
    SWITCHED = auto()  # the Ref of the workload that is followed from here on
    PROBER_STARTED = auto()  # the VantagePoint
    PROBER_STOPPED = auto()  # its problem, or ""
    LOAD_CHANGED = auto()  # the Load, or None
    REQUESTS_LOST = auto()  # the Burst
    CHECKED = auto()  # the Check
    NOTED = auto()  # the text


@record
class Entry:
    """Holds one line of the timeline."""

    at: float
    happened: Happened
    about: object = None


@record
class Write:
    at: float
    action: Action
    label: str
    command: str
    outcome: str = ""
    ok: bool | None = None  # None while it runs
    elsewhere: bool = False  # another terminal or program made it, and we only saw its effect
    stuck: "StuckCause | None" = None  # of the rollout that it began
    rolled_out: bool | None = None  # None if it began no rollout


@record
class Change:
    """Holds what we wrote to a workload. The change stands for as long as the workload matches all of it."""

    uid: str
    replicas: int | None = None
    images: dict[str, str] = field(default_factory=dict)  # by container
    template: str = ""  # its digest, where the whole template was the point
    replaced: str = ""  # the digest of the template before
    writer: Writer = field(default_factory=Writer)
    earlier_writers: tuple[Writer, ...] = ()
    written: str = ""  # the digest of the template that came of it


@record
class Overwrite:
    """Holds what another writer put in the place of our Change."""

    by: str  # the field manager, where one is known
    replicas: int | None = None
    images: str = ""
    reverted: bool = False  # to the very template that we had replaced


class EvictionState(StrEnum):
    """The states are in order, with the worst first."""

    FAILED = "failed"
    WAITING = "waiting"
    EVICTING = "evicting"
    TERMINATING = "terminating"
    GONE = "gone"


@record
class Eviction:
    """Holds the live state of one Pod in a drain."""

    pod: str  # namespace/name
    state: EvictionState
    detail: str = ""
    workload: Ref | None = None
    blocked: bool = False  # waiting will not help
    fix: str = ""


@record
class Scaling:
    at: float
    before: int
    after: int
    by: str  # the field manager, where one is known


@record
class Milestones:
    started: float
    available: float | None = None
    old_gone: float | None = None


class StuckCause(StrEnum):
    IMAGE_PULL = "image pull"
    CRASH_LOOP = "crash loop"
    CONTAINER_CONFIG = "container config"
    UNSCHEDULABLE = "unschedulable"
    READINESS = "readiness"
    SLOW_START = "slow start"
    QUOTA = "quota"
    CREATION_REFUSED = "Pod creation refused"
    DEADLINE = "deadline"
    TERMINATING = "terminating"
    DEGRADED = "degraded"


class NodeChange(StrEnum):
    CORDONED = "cordoned"
    STOPPED = "stopped"


@record
class ChangedNode:
    """Names a node that we left cordoned or stopped."""

    node: str
    state: NodeChange
    since: float
    restore: str  # the command that puts it back
