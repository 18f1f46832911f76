"""A maintenance window as it runs. Its file and its recordings hold these records. Times are on our clock."""

from dataclasses import field, replace
from enum import StrEnum

from cockpit.model.availability import Availability
from cockpit.model.probing import Counts
from cockpit.model.record import record
from cockpit.model.window_picture import WindowPicture
from cockpit.model.workload import Ref

DEFAULT_TIMEOUT = 1800
DEFAULT_MAX_LOSS = 0.01
WATCH_SECONDS = 120  # After a command, a node that shows no sign of a restart stays cordoned for this long.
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


class Expect(StrEnum):
    """Says whether the work restarts the node."""

    UNSURE = "unsure"
    REBOOT = "reboot"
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
    expect: Expect = Expect.UNSURE
    gates: tuple[str, ...] = ()  # Each of these commands must exit 0 before a node is begun.
    until: float | None = None  # No node is begun that is not expected to be done by this time.
    rebalance: bool = False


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
    BRAKES = "brakes"
    GATE_COMMANDS = "gate commands"
    RESTART = "restart"
    REBALANCE = "rebalance"

    @property
    def is_hold(self) -> bool:
        """True if the window waits because something is wrong, and not in the ordinary course of its work."""
        return self in (Awaited.BRAKES, Awaited.GATE_COMMANDS, Awaited.OPERATOR_HEALTH, Awaited.CHECK)


@record
class GateState:
    """A gate that is closed, or that was closed for a time."""

    awaited: Awaited
    nodes: tuple[str, ...]
    since: float
    reasons: tuple[str, ...] = ()  # These sentences say why it is closed, or last was. They are only shown.
    opened: float | None = None
    output: tuple[str, ...] = ()  # These are the last lines of a gate command that failed.


@record
class Versions:
    kernel: str = ""
    kubelet: str = ""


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
    planned_seconds: float = 0  # for emptying the node
    work_ran_for: str = ""  # This is the custodian on whose machine the work began.
    exit_code: int | None = None  # This and the next are of a command that has failed.
    last_lines: tuple[str, ...] = ()
    boot_id: str = ""  # This and the next are from just before the work.
    kubelet_starts: tuple[str, ...] | None = None
    rebooted: bool | None = None  # It is None if no restart was seen, and none was watched for.
    watched_until: float | None = None
    versions_before: Versions | None = None
    versions_after: Versions | None = None
    skipped: bool = False  # This and the next are the user's word, given with --resume.
    marked_done: bool = False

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
class RecentLoss:
    lost: int
    requests: int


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
    lost_in_failover: int = 0  # These are among the `counts`, but belong to no node's turn.
    failing: RecentLoss | None = None  # This is the loss for which the window holds now.
    path: str = ""  # The requests to a Service ask for this. It has no query, which may hold a secret.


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
class Stop:
    """A time in which no cockpit was running the window."""

    began: float
    resumed: float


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
    owners: tuple[str, ...] = ()  # These users have run it, and the first of them began it.
    stops: tuple[Stop, ...] = ()
    last_seen: float | None = None  # This is the time of its owner's latest heartbeat.
    pause_asked_by: str = ""
    paused: bool = False  # It has stopped between two nodes because it was asked to, or for lack of time.
    until: float | None = None
    gate_commands: int = 0
    least_work_seconds: float = 0
    unannounced_gaps: tuple[Ref, ...] = ()  # These Services had no primary while no step was moving it.
    stuck_before: tuple[Ref, ...] = ()  # These rollouts were stuck when the window began.
    rebalanced: tuple[Move, ...] = ()
    spreading_gates: tuple[GateState, ...] = ()  # These held --rebalance up, which is no node's step.
    lacks_details: bool = (
        False  # It was taken over from a copy that had no room for its finished nodes' details.
    )
    picture: WindowPicture | None = None  # Only the journal has this, and not the file or the Lease.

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
        picture = self.picture
        if change.picture:
            picture = (picture or WindowPicture()).updated(change.picture)
        return replace(change, steps=steps, workloads=workloads, services=services, picture=picture)

    @property
    def awaits_operator(self) -> bool:
        return self.wait is not None and self.wait.awaited is Awaited.OPERATOR

    @property
    def unfinished(self) -> list[NodeStep]:
        return [step for step in self.steps if step.phase is not Phase.DONE]

    @property
    def under_way(self) -> list[NodeStep]:
        return [step for step in self.unfinished if step.phase is not Phase.NOT_STARTED]


@record
class WindowStatus:
    """A window as its Lease shows it to everyone on the cluster."""

    owner: str
    note: str
    alive: bool | None  # It is None for a window of an earlier release, which has no heartbeat.
    silent_seconds: float | None  # It is None if the owner has said that it stopped.
    pause_asked_by: str = ""
    window: Window | None = None


def _merged(known: tuple[Availability, ...], news: tuple[Availability, ...]) -> tuple[Availability, ...]:
    return tuple({each.workload: each for each in (*known, *news)}.values()) if news else known
