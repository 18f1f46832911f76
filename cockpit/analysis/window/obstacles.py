"""The reasons for which a gate of a running window can be closed. `present/words/gates.py` words them."""

from dataclasses import dataclass

from cockpit.analysis.window.consent import PlanDoubt
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.progress import Shortfall
from cockpit.model.history import Eviction
from cockpit.model.record import record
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


@dataclass(frozen=True)
class LastReadyPod:
    """The Pod is the last one of its workload that is Ready."""


@dataclass(frozen=True)
class UncheckedJob:
    """The Job's Pod came between the check and the cordon, so nobody knows if the Job survives it."""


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
    | LastReadyPod
    | UncheckedJob
    | Shortfall
    | CommandRuns
    | WorkIsYours
    | NodeNotBack
    | KubeletSilent
    | ResidentNotBack
)
