"""The reasons for which a gate of a running window can be closed. `present/words/gates.py` words them."""

from dataclasses import dataclass

from cockpit.analysis.disruption.harm import Down
from cockpit.analysis.disruption.operator_health import Unhealthy
from cockpit.analysis.disruption.pace import PaceLimit
from cockpit.analysis.rollout import Stuck
from cockpit.analysis.window.consent import PlanDoubt
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.progress import Shortfall
from cockpit.model.availability import Availability
from cockpit.model.history import Eviction
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.window import RecentLoss
from cockpit.model.workload import Ref


@record
class ClusterOutOfReach:
    error: str


@record
class StepRefused:
    """The step, planned afresh, is blocked or has an outage that is not allowed."""

    check: WindowPlan


@record
class NewDoubt:
    """The step, planned afresh, has a doubt that the user has not agreed to."""

    doubt: PlanDoubt
    check: WindowPlan


@record
class UnlistedSurge:
    workload: Ref


@record
class OtherNodeFell:
    node: str


@record
class PodStays:
    eviction: Eviction


@dataclass(frozen=True)
class ReplacementsUnseen:
    """The Pods have left, and the window waits to see where their replacements go."""


@record
class CannotBeSpared:
    """The Pod's eviction would do this harm."""

    down: Down


@record
class SpareHasFailed:
    """The watch shows a sibling as Ready, but the API server says that it no longer is."""

    sibling: str


@record
class AwaitsSibling:
    """As many of the workload's Pods are unavailable as its pace allows."""

    group: Ref
    limit: PaceLimit
    sibling: Pod | None = None  # This is None while the replacement has not been created.


@dataclass(frozen=True)
class PrimaryGoesLast:
    """The Pod is a primary, and a replica on the same node has yet to move."""


@dataclass(frozen=True)
class WorkMustEnd:
    """The Pod runs once, and its work is not known to survive an eviction."""


@record
class NoEndpoint:
    service: Ref


@record
class EndpointUnread:
    service: Ref


@record
class StillInBalancers:
    nodes: tuple[str, ...]


@record
class StillHarmed:
    """A workload or a Service has gone down since the window began, or a set has lost its majority."""

    seen: Availability


@record
class RolloutIsStuck:
    workload: Ref
    stuck: Stuck


@record
class ServiceIsFailing:
    service: str
    loss: RecentLoss
    limit: float


@record
class GateCommandRuns:
    node: str
    number: int


@record
class GateCommandFails:
    node: str
    number: int
    exit_code: int | None
    output: tuple[str, ...]


@record
class NoRestartYet:
    node: str


@record
class WatchingForRestart:
    node: str
    until: float


@record
class CommandRuns:
    node: str
    log: str


@record
class WorkIsYours:
    nodes: tuple[str, ...]


@record
class NodeNotBack:
    node: str


@record
class KubeletSilent:
    """The node reads Ready, but its kubelet has not renewed its lease since the work ended."""

    node: str


@record
class HeartbeatUnread:
    """The node reads Ready, as a silent one still would, and the user may not read its lease."""

    node: str
    until: float


@record
class ResidentNotBack:
    """A DaemonSet's Pod or a static Pod was Ready on the node before the work, and is not now."""

    workload: Ref
    node: str


Obstacle = (
    ClusterOutOfReach
    | StepRefused
    | NewDoubt
    | UnlistedSurge
    | OtherNodeFell
    | PodStays
    | ReplacementsUnseen
    | CannotBeSpared
    | SpareHasFailed
    | AwaitsSibling
    | PrimaryGoesLast
    | WorkMustEnd
    | NoEndpoint
    | EndpointUnread
    | Unhealthy
    | Shortfall
    | StillInBalancers
    | StillHarmed
    | RolloutIsStuck
    | ServiceIsFailing
    | GateCommandRuns
    | GateCommandFails
    | NoRestartYet
    | WatchingForRestart
    | CommandRuns
    | WorkIsYours
    | NodeNotBack
    | KubeletSilent
    | HeartbeatUnread
    | ResidentNotBack
)
