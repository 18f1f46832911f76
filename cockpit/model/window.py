"""A maintenance window as it runs. Its file and its recordings hold these records. Times are on our clock."""

from dataclasses import field, replace
from enum import StrEnum

from cockpit.model.availability import Availability
from cockpit.model.probing import Counts
from cockpit.model.record import record
from cockpit.model.workload import Ref

DEFAULT_TIMEOUT = 1800
DEFAULT_MAX_LOSS = 0.01
BALANCER_SECONDS = 15  # A cloud's load balancers get this long to drop a node before its work begins.


@record
class WindowRules:
    """What a plan depends on."""

    force: bool = False
    delete_emptydir_data: bool = False
    fix: bool = False
    parallel: int = 1
    allowed_outages: tuple[str, ...] = ()  # NAMESPACE/NAME or NAMESPACE/*

    def allows_outage(self, workload: Ref) -> bool:
        return workload.path in self.allowed_outages or f"{workload.namespace}/*" in self.allowed_outages


class Work(StrEnum):
    """What is done to a node while it is empty."""

    COMMAND = "command"
    BY_HAND = "by hand"
    NOTHING = "nothing"


@record
class WindowOptions:
    rules: WindowRules = field(default_factory=WindowRules)
    work: Work = Work.BY_HAND
    command: str = ""
    folder: str = ""  # in which the command runs
    timeout: float = DEFAULT_TIMEOUT  # of each wait
    services: tuple[str, ...] = ()  # to probe, as NAMESPACE/svc/NAME
    probe_rate: float = 10
    probe_path: str = ""
    probe_image: str = ""
    probe_labels: dict[str, str] = field(default_factory=dict)
    max_loss: float = DEFAULT_MAX_LOSS  # A Service may lose this share of its requests.


class Phase(StrEnum):
    """In the order in which a node goes through them."""

    NOT_STARTED = "not-started"
    EVICTING = "evicting"
    REPLACING = "replacing"
    WORKING = "working"
    RETURNING = "returning"
    SETTLING = "settling"
    DONE = "done"

    def reached(self, other: "Phase") -> bool:
        return list(Phase).index(self) >= list(Phase).index(other)


@record
class Move:
    """A Pod that has been evicted."""

    namespace: str
    name: str
    workload: Ref | None = None
    gone: bool = False


@record
class Touched:
    """A workload that loses Pods in a step."""

    workload: Ref
    ready_before: int
    may_wait: int = 0  # replacements that need not be Ready before the node is back
    fewest_ready: int = 0
    ready: int = 0  # when last counted
    primary_services: tuple[str, ...] = ()  # These Services reach its primary, which this step moves.

    def counted(self, seen: Availability) -> "Touched":
        # To have no Ready Pod counts only once the observer has found that the workload should have one.
        fewest = min(self.fewest_ready, seen.ready) if seen.ready or seen.is_down else self.fewest_ready
        return replace(self, ready=seen.ready, fewest_ready=fewest)


class Awaited(StrEnum):
    """What a gate waits for."""

    CHECK = "check"
    EXTRA_REPLICA = "extra replica"
    EVICTIONS = "evictions"
    REPLACEMENTS = "replacements"
    COMMAND = "command"
    OPERATOR = "operator"
    NODE = "node"
    DAEMON_SETS = "DaemonSets"
    PENDING_PODS = "Pending Pods"
    NEW_NODE = "new node"
    OPERATOR_HEALTH = "operator health"
    LOAD_BALANCERS = "load balancers"


@record
class GateState:
    """A gate that is closed, or that was closed for a time."""

    awaited: Awaited
    nodes: tuple[str, ...]
    since: float
    reasons: tuple[str, ...] = ()  # These sentences say why it is closed, or last was. They are only shown.
    opened: float | None = None


@record
class NodeStep:
    node: str
    uid: str = ""
    group: int = 0  # nodes of one group are out together
    phase: Phase = Phase.NOT_STARTED
    verdict: str = ""  # as first planned, like the next three
    planned_pods: int = 0
    planned_down: tuple[Ref, ...] = ()
    planned_pending: tuple[Ref, ...] = ()
    failed: bool = False
    stays_cordoned: bool = False  # as we found it
    deleted: bool = False
    uncordoned_early: bool = False  # Someone else uncordoned it before it was back from the work.
    moves: tuple[Move, ...] = ()
    touched: tuple[Touched, ...] = ()
    residents: tuple[Ref, ...] = ()  # the DaemonSets and static Pods that were Ready on it
    pending: tuple[Ref, ...] = ()  # workloads that were short of a Pod while the node was out
    gates: tuple[GateState, ...] = ()  # These held the step up for long, and have opened since.
    began: float | None = None
    emptied: float | None = None
    work_began: float | None = None
    work_ended: float | None = None
    ended: float | None = None

    @property
    def down(self) -> tuple[Ref, ...]:
        return tuple(each.workload for each in self.touched if each.ready_before and not each.fewest_ready)


class NodeMark(StrEnum):
    """A label or an annotation that a node has during its turn, with the value "true"."""

    OUT_OF_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"
    KEPT_FROM_KARPENTER = "karpenter.sh/do-not-disrupt"
    KEPT_FROM_CLUSTER_AUTOSCALER = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

    @property
    def is_label(self) -> bool:
        return self is NodeMark.OUT_OF_BALANCERS


@record
class Alteration:
    """A change to one object, with the values to put back."""

    target: Ref
    uid: str = ""
    before: dict[str, int] = field(default_factory=dict)  # by field of its spec; none for a cordon
    after: dict[str, int] = field(default_factory=dict)
    mark: NodeMark | None = None
    mark_was: str | None = None  # This is None if the node did not have that label or annotation.

    @property
    def is_cordon(self) -> bool:
        return not (self.before or self.mark)


@record
class ServiceLoss:
    service: str  # NAMESPACE/svc/NAME
    counts: Counts = field(default_factory=Counts)
    lost_by_group: dict[str, int] = field(default_factory=dict)  # by the nodes that were out
    requests_by_group: dict[str, int] = field(default_factory=dict)
    workload: Ref | None = None  # This workload is behind the Service.
    uncounted: int = 0  # requests that the prober itself failed to send or to judge
    proves: str = ""
    problem: str = ""  # why some of the time was not measured


class Ending(StrEnum):
    DONE = "done"
    STOPPED = "stopped"
    ABORTED = "aborted"


@record
class Crowded:
    """A workload that ends with all its Pods on one node."""

    workload: Ref
    node: str
    pods: int
    command: str


@record
class Window:
    id: str
    context: str
    began: float
    steps: tuple[NodeStep, ...]
    work: Work = Work.BY_HAND
    altered: tuple[Alteration, ...] = ()  # and not yet put back
    surged: tuple[Ref, ...] = ()  # every workload that has had an extra replica
    overtaken: tuple[Ref, ...] = ()  # changed by someone else meanwhile, and so not put back
    losses: tuple[ServiceLoss, ...] = ()
    wait: GateState | None = None  # This is the gate that is closed now.
    resumes: int = 0
    ending: Ending | None = None
    ended: float | None = None
    problem: str = ""  # why it stopped
    crowded: tuple[Crowded, ...] = ()
    workloads: tuple[Availability, ...] = ()  # These are all that have served, whether they moved or not.
    services: tuple[Availability, ...] = ()  # These are all that have had an endpoint.
    went_stale: bool = False  # For a time the API server was out of reach, so nothing was observed.
    rules: WindowRules | None = None  # Early recordings lack them.
    max_loss: float = DEFAULT_MAX_LOSS
    # This is what the cluster showed of `altered` when the window stopped. It is None if that was not read.
    left_changed: tuple[Alteration, ...] | None = None

    def step(self, node: str) -> NodeStep:
        return next(step for step in self.steps if step.node == node)

    def has_cordoned(self, node: str) -> bool:
        return any(each.is_cordon and each.target.name == node for each in self.altered)

    def updated(self, change: "Window") -> "Window":
        """Applies a change, which holds only the steps, the workloads and the Services that differ."""
        steps = self.steps
        if change.steps:
            steps = tuple({step.node: step for step in (*steps, *change.steps)}.values())
        workloads, services = (
            _merged(self.workloads, change.workloads),
            _merged(self.services, change.services),
        )
        return replace(change, steps=steps, workloads=workloads, services=services)

    @property
    def awaits_operator(self) -> bool:
        return self.wait is not None and self.wait.awaited is Awaited.OPERATOR

    @property
    def unfinished(self) -> list[NodeStep]:
        return [step for step in self.steps if step.phase is not Phase.DONE]

    @property
    def under_way(self) -> list[NodeStep]:
        return [step for step in self.unfinished if step.phase is not Phase.NOT_STARTED]


def _merged(known: tuple[Availability, ...], news: tuple[Availability, ...]) -> tuple[Availability, ...]:
    return tuple({each.workload: each for each in (*known, *news)}.values()) if news else known
