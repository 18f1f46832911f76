"""Holds everything that is known about one workload at one moment."""

from collections.abc import Iterable
from dataclasses import field
from operator import attrgetter

from cockpit.model.action import Verb
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.copy import Copy
from cockpit.model.history import Change, Entry, Eviction, Milestones, Scaling, StuckCause, Write
from cockpit.model.objects import Budget, Endpoint, Node, Notice, Service
from cockpit.model.pod import Pod
from cockpit.model.probing import Load, NodeTest, Tally
from cockpit.model.record import record
from cockpit.model.scaling import ChartPoint, HpaInputs, HpaMemory, Rescale
from cockpit.model.usage import UsageState
from cockpit.model.watch import Watch
from cockpit.model.window import Window
from cockpit.model.workload import Ref, Workload


@record
class ClusterInfo:
    context: str = ""
    lab: bool = False
    readonly: bool = False
    settings: ControllerSettings = field(default_factory=ControllerSettings)
    clock_offset: float = 0  # the cluster's clock minus ours
    copy: Copy | None = None
    flags: tuple[str, ...] = ()  # with these, a pasted command reaches this cluster


@record
class Problem:
    """Says why one source of data is missing or old."""

    since: float
    message: str
    forbidden: bool = False


@record
class Sources:
    loaded: frozenset[str] = frozenset()
    problems: dict[str, Problem] = field(default_factory=dict)

    @property
    def stale_since(self) -> float | None:
        lost = (p.since for source, p in self.problems.items() if source in self.loaded and not p.forbidden)
        return min(lost, default=None)

    def shows(self, source: str) -> bool:
        """True if the source has given data that may still be read. The data may be stale."""
        return source in self.loaded and not (source in self.problems and self.problems[source].forbidden)

    def answered(self, *sources: str) -> bool:
        """True if each of these sources has given either data or a problem."""
        return all(source in self.loaded or source in self.problems for source in sources)


@record
class Objects:
    """Holds the workload and the objects that bear on it."""

    workload: Workload | None = None
    revisions: tuple[Workload, ...] = ()
    pods: tuple[Pod, ...] = ()
    neighbours: tuple[Pod, ...] = ()  # other Pods that its placement rules count
    nodes: tuple[Node, ...] = ()
    budgets: tuple[Budget, ...] = ()
    services: tuple[Service, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()
    warnings: tuple[Notice, ...] = ()
    pod_warnings: tuple[Notice, ...] = ()  # about the one Pod that holds the rollout up


@record
class HpaState:
    inputs: HpaInputs | None = None  # None when no HPA scales the workload
    memory: HpaMemory | None = None
    chart: tuple[ChartPoint, ...] = ()
    peak: ChartPoint | None = None  # of the whole run, which the chart may no longer hold
    rescale: Rescale | None = None  # the latest that we saw the controller make


@record
class TrafficState:
    tally: Tally | None = None
    load: Load | None = None
    node_tests: tuple[NodeTest, ...] = ()
    last_load: Load | None = None  # also once it has ended


@record
class History:
    opened: float = 0
    timeline: tuple[Entry, ...] = ()
    writes: tuple[Write, ...] = ()  # ours, and those that were made elsewhere
    evictions: tuple[Eviction, ...] = ()  # of the latest drain
    scalings: tuple[Scaling, ...] = ()
    milestones: Milestones | None = None
    failed_templates: dict[str, StuckCause] = field(default_factory=dict)  # by digest
    change: Change | None = None  # our latest to the workload

    @property
    def running_drain(self) -> Write | None:
        return next((w for w in self.writes if w.ok is None and w.action.verb is Verb.DRAIN), None)


@record
class Guide:
    """Holds what a scenario is saying at the moment."""

    text: str
    step: int
    steps: int
    question: bool = False
    panes: tuple[str, ...] = ()  # Only these get room, if any is named. The names are in lower case.
    rounds: tuple[str, ...] = ()  # The Probe pane shows only a total for each of these labels.
    decision: bool = False  # The HPA pane shows the latest rescale in place of the next.


@record
class Check:
    """Holds an assertion of a scenario, with what was measured."""

    text: str
    ok: bool


@record
class ScenarioState:
    guide: Guide | None = None
    checks: tuple[Check, ...] = ()


@record
class Snapshot:
    at: float
    target: Ref
    cluster: ClusterInfo = field(default_factory=ClusterInfo)
    sources: Sources = field(default_factory=Sources)
    objects: Objects = field(default_factory=Objects)
    hpa: HpaState = field(default_factory=HpaState)
    traffic: TrafficState = field(default_factory=TrafficState)
    history: History = field(default_factory=History)
    scenario: ScenarioState = field(default_factory=ScenarioState)
    usage: UsageState = field(default_factory=UsageState)
    window: Window | None = None  # the latest maintenance window, which is of no one workload
    watch: Watch | None = None

    def same_facts(self, other: "Snapshot") -> bool:
        """True if only time has passed between the two Snapshots."""
        return bool(_FACTS(self) == _FACTS(other))

    @property
    def probes_another(self) -> bool:
        """True if the tally is still that of a workload that was followed before this one."""
        tally = self.traffic.tally
        return tally is not None and tally.workload not in (None, self.target)

    @property
    def silent_nodes(self) -> set[str]:
        """Names the nodes that have stopped reporting, so that their Pods' status is out of date."""
        stopped = {test.node for test in self.traffic.node_tests if test.still_stopped}
        return stopped | {node.name for node in self.objects.nodes if node.readiness == "Unknown"}

    def unconfirmed(self, pods: Iterable[Pod]) -> int:
        """Counts the Pods that Kubernetes still calls Ready although their node has stopped reporting."""
        silent = self.silent_nodes
        return sum(pod.healthy and pod.node in silent for pod in pods)


_FACTS = attrgetter(
    "target",
    "cluster",
    "sources",
    "objects",
    "hpa.inputs",
    "traffic",
    "history",
    "scenario",
    "usage",
    "window",
)
