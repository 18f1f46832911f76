"""Everything known about one workload at one moment, and the wider survey that some plans need."""

from dataclasses import field, fields
from operator import attrgetter

from cockpit.model.autoscaler import Autoscaler, ControllerSettings
from cockpit.model.cluster import Budget, Endpoint, Node, Notice, Service
from cockpit.model.pod import Pod
from cockpit.model.probing import Load, Outage, Tally
from cockpit.model.record import record
from cockpit.model.scaling import Memory, Point, Situation
from cockpit.model.workload import Ref, Workload

HPA_MANAGER = "kube-controller-manager"


@record
class Problem:
    """Why one source of data is missing or old."""

    since: float
    message: str
    forbidden: bool = False


@record
class Entry:
    """One line of the timeline."""

    at: float
    topic: str  # pod, endpoint, node, hpa, rollout, action, loss or note
    text: str
    suspect: str = ""  # how to name this as the cause of lost requests, if it can be one
    suspect_for: float = 0  # and for how many seconds
    suspect_before: float = 0  # for news that comes long after the harm began


@record
class Write:
    at: float
    label: str
    command: str
    outcome: str = ""
    ok: bool | None = None  # None while it runs


@record
class Eviction:
    """The live state of one Pod in a drain."""

    pod: str  # namespace/name
    state: str  # evicting, waiting, terminating, gone or failed
    detail: str = ""


@record
class Scaling:
    at: float
    before: int
    after: int
    by: str  # the field manager, where one is known


@record
class Guide:
    """What a scenario is saying."""

    text: str
    step: int
    steps: int
    question: bool = False


@record
class Check:
    """An assertion of a scenario, with what was measured."""

    text: str
    ok: bool


@record
class Milestones:
    started: float
    available: float | None = None
    old_gone: float | None = None


@record
class Snapshot:
    at: float
    context: str
    target: Ref
    lab: bool = False
    readonly: bool = False
    settings: ControllerSettings = field(default_factory=ControllerSettings)
    clock_offset: float = 0  # the cluster's clock minus ours
    loaded: frozenset[str] = frozenset()
    problems: dict[str, Problem] = field(default_factory=dict)
    workload: Workload | None = None
    revisions: tuple[Workload, ...] = ()
    pods: tuple[Pod, ...] = ()
    neighbours: tuple[Pod, ...] = ()  # other Pods that its placement rules count
    nodes: tuple[Node, ...] = ()
    budgets: tuple[Budget, ...] = ()
    services: tuple[Service, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()
    warnings: tuple[Notice, ...] = ()
    situation: Situation | None = None
    memory: Memory | None = None
    chart: tuple[Point, ...] = ()
    peak: Point | None = None  # of the whole run, which the chart may no longer hold
    milestones: Milestones | None = None
    failed_templates: dict[str, str] = field(default_factory=dict)  # digest -> how it was seen failing
    tally: Tally | None = None
    load: Load | None = None
    outages: tuple[Outage, ...] = ()
    timeline: tuple[Entry, ...] = ()
    writes: tuple[Write, ...] = ()
    evictions: tuple[Eviction, ...] = ()  # of the latest drain
    opened: float = 0
    scalings: tuple[Scaling, ...] = ()
    guide: Guide | None = None
    checks: tuple[Check, ...] = ()

    def same_facts(self, other: "Snapshot") -> bool:
        """Whether only time has passed between the two."""
        return bool(_FACTS(self) == _FACTS(other))

    @property
    def stale_since(self) -> float | None:
        lost = (p.since for source, p in self.problems.items() if source in self.loaded and not p.forbidden)
        return min(lost, default=None)

    @property
    def silent_nodes(self) -> set[str]:
        """Nodes whose word about their Pods is out of date."""
        stopped = {outage.node for outage in self.outages if outage.started is None and outage.back is None}
        return stopped | {node.name for node in self.nodes if node.readiness == "Unknown"}


_FACTS = attrgetter(*(f.name for f in fields(Snapshot) if f.name not in ("at", "memory", "chart", "peak")))


@record
class Survey:
    nodes: tuple[Node, ...] = ()
    pods: tuple[Pod, ...] = ()
    workloads: tuple[Workload, ...] = ()
    budgets: tuple[Budget, ...] = ()
    autoscalers: tuple[Autoscaler, ...] = ()
    services: tuple[Service, ...] = ()
    unseen: dict[str, str] = field(default_factory=dict)  # kind -> what could not be read
