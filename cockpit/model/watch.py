"""What a watch has seen of other tools' changes. Recordings hold these. Times are on our clock."""

from collections.abc import Callable, Hashable
from dataclasses import field, replace
from enum import StrEnum
from operator import attrgetter
from typing import TypeVar

from cockpit.model.availability import Availability
from cockpit.model.cluster import Unread
from cockpit.model.history import StuckCause
from cockpit.model.record import record
from cockpit.model.selector import Selector
from cockpit.model.window import DEFAULT_MAX_LOSS, ServiceLoss
from cockpit.model.workload import Ref

T = TypeVar("T")

MOST_KEPT = 1000  # A watch keeps this many of the latest changes, incidents, absences and blind spells.


@record
class WatchScope:
    namespace: str | None = None  # None stands for the whole cluster.
    targets: tuple[Ref, ...] = ()
    selector: Selector | None = None


class ChangeKind(StrEnum):
    """The comment beside a member says what the subject of such a change is, also for those below it."""

    CREATED = "created"  # a workload
    TEMPLATE = "template"
    RESUMED = "resumed"
    REPLICAS = "replicas"
    DELETED = "deleted"
    SELECTOR = "selector"  # a Service
    SERVICE_DELETED = "service-deleted"
    PRIMARY = "primary"
    POD_EVICTED = "pod-evicted"  # a Pod
    POD_DELETED = "pod-deleted"
    POD_UNREADY = "pod-unready"
    CORDONED = "cordoned"  # a node
    DRAINED = "drained"
    UNCORDONED = "uncordoned"
    NODE_DOWN = "node-down"
    NODE_UP = "node-up"
    NODE_RESTARTED = "node-restarted"
    NODE_DELETED = "node-deleted"


@record
class SeenChange:
    at: float
    kind: ChangeKind
    subject: Ref
    writer: str = ""  # This is the field manager, where Kubernetes names one.
    before: str = ""  # This and the next are images, a count, a selector or the name of a Pod.
    after: str = ""


class IncidentKind(StrEnum):
    DOWN = "down"
    NO_MAJORITY = "majority-lost"
    NO_ENDPOINT = "no-endpoint"
    REQUESTS_LOST = "requests-lost"


@record
class Incident:
    """One stretch of time in which a workload or a Service was harmed."""

    kind: IncidentKind
    subject: Ref  # For lost requests, only the name is set, and it is that of the probed address.
    began: float
    ended: float | None = None
    followed: SeenChange | None = None
    lost: int = 0  # requests


@record
class NodeAbsence:
    """One stretch of time in which a node was cordoned or not Ready."""

    node: str
    began: float
    ended: float | None = None
    was_out_before: bool = False  # It was out already when the watch began.
    writer: str = ""  # of the cordon
    went_down: bool = False
    restarted: bool = False
    deleted: bool = False


@record
class BlindSpell:
    """One stretch of time in which the cluster could not be seen, or an address was not probed."""

    began: float
    reason: str
    ended: float | None = None
    address: str = ""


class Standing(StrEnum):
    """How a workload is doing. The worst comes first."""

    STUCK = "stuck"
    SHORT = "short"
    ROLLING = "rolling"
    SCALING = "scaling"
    HELD = "held"  # It is paused, or waits for someone to promote it or to delete its Pods.
    SETTLED = "settled"
    DELETED = "deleted"


@record
class WorkloadState:
    workload: Ref
    standing: Standing
    ready: int = 0
    wanted: int = 0
    updated: int = 0
    images: str = ""
    was_changed: bool = False  # Someone other than an HPA changed it, or it was rolling out at the start.
    was_troubled_before: bool = False  # It has been stuck or short since before the watch began.
    cause: StuckCause | None = None  # This and the next two say why it is stuck or short.
    pod: str = ""
    detail: str = ""
    is_autoscaling: bool = False  # Its HPA has scaled it since it last settled.
    fewest_ready: int | None = None  # This is for a workload whose Pods the observer does not count.

    @property
    def is_at_rest(self) -> bool:
        return self.standing in (Standing.SETTLED, Standing.DELETED)


@record
class BlockedDrain:
    node: str
    workload: Ref
    since: float
    reason: str = ""  # This sentence and the next are the drain plan's own. They are only shown.
    fix: str = ""
    budgets: tuple[str, ...] = ()
    ended: float | None = None


class WatchEnding(StrEnum):
    SETTLED = "settled"  # The command has ended, and its rollouts have finished or stuck.
    TIME_IS_UP = "time-is-up"  # It has lasted for its duration.
    TIMED_OUT = "timed-out"
    INTERRUPTED = "interrupted"


@record
class GuardNote:
    at: float
    text: str


@record
class GuardAccount:
    """Holds what the guard of a watch has said. Its sentences are only shown."""

    notes: tuple[GuardNote, ...] = ()
    headline: str = ""  # This and the following are set with its verdict.
    text: str = ""
    kept: bool = False
    cleared: tuple[str, ...] = ()  # It found that the new Pods kept these addresses within the limit.


@record
class Watch:
    id: str
    context: str
    began: float
    scope: WatchScope = field(default_factory=WatchScope)
    max_loss: float = DEFAULT_MAX_LOSS
    found_no_workload: bool = False  # This and the next are set at the end.
    left_empty: tuple[Ref, ...] = ()  # These Services have no endpoint, though that is not counted as harm.
    has_command: bool = False  # The command's text and its output may hold secrets, so neither is kept.
    command_ended: float | None = None
    exit_code: int | None = None
    ending: WatchEnding | None = None
    ended: float | None = None
    unread: tuple[Unread, ...] = ()  # Without these, harm may have gone unseen.
    sees_nodes: bool = True
    losses: tuple[ServiceLoss, ...] = ()  # `failing` is the first loss that was credibly above the limit.
    guard: GuardAccount | None = None
    # A change to a watch holds only those of the following that differ.
    workloads: tuple[Availability, ...] = ()
    services: tuple[Availability, ...] = ()
    states: tuple[WorkloadState, ...] = ()  # Only a workload that has changed or been in trouble has one.
    changes: tuple[SeenChange, ...] = ()
    incidents: tuple[Incident, ...] = ()
    absences: tuple[NodeAbsence, ...] = ()
    blind_spells: tuple[BlindSpell, ...] = ()
    blocked_drains: tuple[BlockedDrain, ...] = ()

    def without_lists(self) -> "Watch":
        """Returns a change that changes nothing."""
        empty: dict[str, object] = dict.fromkeys(_KEYS, ())
        return replace(self, **empty)  # type: ignore[arg-type]

    def updated(self, change: "Watch") -> "Watch":
        lists = {
            name: _merged(getattr(self, name), getattr(change, name), key) for name, key in _KEYS.items()
        }
        return replace(change, **{**lists, **{name: lists[name][-MOST_KEPT:] for name in _BOUNDED}})  # type: ignore[arg-type]


# A new record takes the place of the one that has the same key.
_KEYS: dict[str, Callable[[object], Hashable]] = {
    "workloads": attrgetter("workload"),
    "services": attrgetter("workload"),
    "states": attrgetter("workload"),
    "changes": attrgetter("at", "kind", "subject"),
    "incidents": attrgetter("began", "kind", "subject"),
    "absences": attrgetter("began", "node"),
    "blind_spells": attrgetter("began", "address"),
    "blocked_drains": attrgetter("since", "node", "workload"),
}
_BOUNDED = ("changes", "incidents", "absences", "blind_spells", "blocked_drains")


def _merged(known: tuple[T, ...], news: tuple[T, ...], key: Callable[[T], Hashable]) -> tuple[T, ...]:
    return tuple({key(each): each for each in (*known, *news)}.values()) if news else known
