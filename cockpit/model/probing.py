"""Describes probe results and their running totals. Times are on our clock."""

from dataclasses import field
from enum import StrEnum

from cockpit.model.action import Action
from cockpit.model.history import Entry
from cockpit.model.record import record
from cockpit.model.workload import Ref

LATENCY_STEP = 1.02


class Outcome(StrEnum):
    """Says how a request ended. A status other than 2xx is an outcome too, and is spelled like http_503."""

    OK = "ok"
    REFUSED = "refused"
    TIMEOUT = "timeout"
    RESET = "reset"
    DNS = "dns"
    TLS = "tls"
    PROTOCOL = "protocol"
    UNREACHABLE = "unreachable"
    NO_ENDPOINTS = "no_endpoints"
    CLIENT_FAULT = "client_fault"  # the prober failed, not the service


class Via(StrEnum):
    THIS_MACHINE = "this machine"
    POD = "pod"
    LAB_PROXY = "lab proxy"
    API_PROXY = "api proxy"


@record
class Result:
    sent: float
    outcome: str  # an Outcome, or http_ and the status
    latency: float = 0
    detail: str = ""  # the version of a reply, or what the client's fault was
    retrying: bool = False  # belongs to the retrying stream


@record
class VantagePoint:
    name: str
    proves: str
    sees_routing: bool = True
    node: str = ""  # the node that hosts the probe
    via: Via = Via.THIS_MACHINE
    route: str = ""  # the URL, or the Service and path
    pod: str = ""


@record
class Counts:
    outcomes: dict[str, int] = field(default_factory=dict)
    versions: dict[str, int] = field(default_factory=dict)

    @property
    def requests(self) -> int:
        return sum(self.outcomes.values())

    @property
    def lost(self) -> int:
        return self.requests - self.outcomes.get(Outcome.OK, 0)


@record
class Round:
    label: str
    start: float
    end: float | None = None
    plain: Counts = field(default_factory=Counts)
    retrying: Counts = field(default_factory=Counts)
    action: Action | None = None  # the write that opened it; None for the baseline
    elsewhere: bool = False  # it was measured from an earlier vantage point


@record
class BurstCause:
    """If neither field is set, the burst is unexplained."""

    stopped_node: str = ""
    entry: Entry | None = None


@record
class Burst:
    start: float
    end: float
    counts: Counts
    cause: BurstCause | None = None  # None until it has been looked for


@record
class Tally:
    vantage: VantagePoint
    rate: float
    started: float
    stopped: float | None = None
    problem: str = ""
    plain: Counts = field(default_factory=Counts)
    retrying: Counts = field(default_factory=Counts)
    faults: dict[str, int] = field(default_factory=dict)
    latencies: dict[int, int] = field(default_factory=dict)  # bucket n holds LATENCY_STEP ** n seconds
    seconds: dict[int, Counts] = field(default_factory=dict)
    rounds: tuple[Round, ...] = ()  # the first is the baseline: all the time outside the others
    bursts: tuple[Burst, ...] = ()
    workload: Ref | None = None  # that was followed when the prober started


@record
class Load:
    rate: float
    path: str
    until: float
    since: float = 0


@record
class NodeTest:
    """Holds the time at which each phase of one node test was seen."""

    node: str
    stopped: float
    pods: tuple[str, ...] = ()
    healthy_before: int = 0
    dead_endpoints: int = 0
    all_endpoints: int = 0
    toleration: float | None = None  # the shortest among its Pods; None when they stay for ever
    last_lease: float | None = None
    not_ready: float | None = None
    unrouted: float | None = None
    tainted: float | None = None
    replaced: float | None = None
    started: float | None = None
    back: float | None = None
    plain: Counts = field(default_factory=Counts)  # requests sent in the failure window
    retrying: Counts = field(default_factory=Counts)
    tolerations: dict[str, float | None] = field(default_factory=dict)  # each Pod's own
    elsewhere: bool = False  # we did not stop it, so `stopped` is an estimate, and it may only be cut off

    @property
    def still_stopped(self) -> bool:
        return self.started is None and self.back is None and not self.elsewhere

    @property
    def ended(self) -> float | None:
        """A node that we did not stop may never come back, so its test ends once its Pods are replaced."""
        return self.back or (self.replaced if self.elsewhere else None)

    @property
    def expected_loss(self) -> float:
        return self.dead_endpoints / max(self.all_endpoints, 1)

    @property
    def failure_end(self) -> float | None:
        return min((at for at in (self.unrouted, self.back) if at is not None), default=None)
