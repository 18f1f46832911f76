"""Pods and the parts of their spec that bear on scaling, placement and shutdown.

Amounts are in thousandths. Times from the cluster are epoch seconds on the cluster's clock.
"""

import re
from dataclasses import field

from cockpit.model.record import record
from cockpit.model.selector import Labels, Selector

Amounts = dict[str, int]

OWN_LABEL = "cockpit.kube/role"  # on the probe and load Pods that the cockpit creates
NEW_POD_SUFFIX = "+"  # keeps the name and uid of a plan's Pod apart from the real ones, which cannot hold it
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,18}")


@record
class Owner:
    kind: str
    name: str
    uid: str = ""
    api_version: str = ""


@record
class Container:
    name: str
    image: str = ""
    requests: Amounts = field(default_factory=dict)
    role: str = "app"  # app, sidecar or init
    ports: dict[str, int] = field(default_factory=dict)
    has_readiness: bool = False
    readiness_path: str = ""
    readiness_port: str = ""
    readiness_tls: bool = False
    has_pre_stop: bool = False
    pre_stop_seconds: float | None = None
    limits: Amounts = field(default_factory=dict)


@record
class Taint:
    key: str
    effect: str
    value: str = ""


@record
class Toleration:
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""
    seconds: int | None = None

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator not in ("Gt", "Lt"):
            return self.operator == "Exists" or self.value == taint.value
        if not (_WHOLE_NUMBER.fullmatch(taint.value) and _WHOLE_NUMBER.fullmatch(self.value)):
            return False
        if self.operator == "Gt":
            return int(taint.value) > int(self.value)
        return int(taint.value) < int(self.value)


@record
class SpreadRule:
    key: str
    max_skew: int
    hard: bool
    selector: Selector | None
    min_domains: int = 1
    honor_affinity: bool = True
    honor_taints: bool = False
    match_label_keys: tuple[str, ...] = ()


@record
class NodeTerm:
    labels: Selector
    fields: Selector


@record
class PodTerm:
    """A term of Pod affinity or anti-affinity."""

    key: str
    selector: Selector | None
    namespaces: tuple[str, ...] = ()
    any_namespace: bool = False
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()
    namespace_selector: Selector | None = None


@record
class HostPort:
    port: int
    protocol: str = "TCP"
    address: str = ""  # none is all of the node's

    def clashes(self, other: "HostPort") -> bool:
        same_address = self.address == other.address or not (self.address and other.address)
        return same_address and (self.port, self.protocol) == (other.port, other.protocol)


class _WeaklyReferable:
    __slots__ = ("__weakref__",)


@record
class PodSpec(_WeaklyReferable):
    containers: tuple[Container, ...] = ()
    pod_requests: Amounts = field(default_factory=dict)
    overhead: Amounts = field(default_factory=dict)
    grace: int = 30
    tolerations: tuple[Toleration, ...] = ()
    node_selector: Labels = field(default_factory=dict)
    node_affinity: tuple[NodeTerm, ...] | None = None
    anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[SpreadRule, ...] = ()
    empty_dir: bool = False
    affinity: tuple[PodTerm, ...] = ()
    host_ports: tuple[HostPort, ...] = ()
    claims: tuple[str, ...] = ()
    has_ephemeral_volume: bool = False
    has_resource_claims: bool = False
    has_deadline: bool = False
    gates: tuple[str, ...] = ()
    scheduler: str = ""  # unless it is the default one
    priority_class: str = ""
    priority: int = 0
    preempts: bool = True
    runtime_class: str = ""
    pod_limits: Amounts = field(default_factory=dict)
    never_restarts: bool = False  # The kubelet does not restart a container that has succeeded.
    # It asks for these extended resources, and may get them through a claim where a node does not list them.
    device_resources: tuple[str, ...] = ()

    @property
    def apps(self) -> tuple[Container, ...]:
        return tuple(container for container in self.containers if container.role == "app")

    @property
    def images(self) -> str:
        return ", ".join(container.image for container in self.apps)

    @property
    def extended_resources(self) -> list[str]:
        """The resources that it asks for and that Kubernetes does not define, such as GPUs."""
        asked = (resource for container in self.containers for resource in container.requests)
        return sorted({resource for resource in asked if "/" in resource})

    def demand(self) -> Amounts:
        """Adds up the requests as the scheduler does: sidecars always, init containers at their peak."""
        total: Amounts = {}
        peak: Amounts = {}
        for container in self.containers:  # init containers and sidecars come first, in their order
            for resource, amount in container.requests.items():
                if container.role == "init":
                    peak[resource] = max(peak.get(resource, 0), total.get(resource, 0) + amount)
                else:
                    total[resource] = total.get(resource, 0) + amount
        for resource, amount in peak.items():
            total[resource] = max(total.get(resource, 0), amount)
        total.update(self.pod_requests)
        for resource, amount in self.overhead.items():
            total[resource] = total.get(resource, 0) + amount
        return total

    def room_needed(self) -> Amounts:
        """Returns what the Pod takes of a node's allocatable resources, the number of Pods among them."""
        needed = {**self.demand(), "pods": 1000}
        for resource in self.device_resources:
            needed.pop(resource, None)
        return needed


@record
class Pod:
    name: str
    namespace: str = ""
    uid: str = ""
    labels: Labels = field(default_factory=dict)
    owner: Owner | None = None
    spec: PodSpec = field(default_factory=PodSpec)
    node: str = ""
    phase: str = "Running"
    status: str = "Running"  # kubectl's STATUS column
    message: str = ""
    readiness: str = ""  # the Ready condition: True, False, Unknown, or "" when absent
    readiness_since: float = 0
    created: float = 0
    started: float | None = None
    deletion: float | None = None  # deletionTimestamp: the deadline, not the time of the request
    restarts: int = 0
    mirror: bool = False
    adopted: bool = False
    default_container: str = ""  # what its annotation asks exec and logs to use
    finalizers: tuple[str, ...] = ()
    resized: Amounts = field(default_factory=dict)  # the room that it holds, while a resize is unfinished
    keep_mark: str = ""  # the annotation that asks a node autoscaler to leave it alone
    evicted: bool = False  # through the Eviction API, as by a drain
    imagined: bool = False  # a plan has made it, and it has not started yet
    stays_unready: bool = False  # A plan has made it, and does not count on it to become Ready.
    failing_container: str = ""  # While the Pod is not Ready, this container's log is the one to read.
    stands_for: str = ""  # the name of the real Pod that a plan has replaced with this one, once or more

    def room_held(self) -> Amounts:
        return self.resized or self.spec.room_needed()

    @property
    def real_name(self) -> str:
        return self.stands_for or self.name

    @property
    def ready(self) -> bool:
        return self.readiness == "True"

    @property
    def terminating(self) -> bool:
        return self.deletion is not None

    @property
    def finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def active(self) -> bool:
        return not (self.terminating or self.finished)

    @property
    def healthy(self) -> bool:
        return self.ready and not self.terminating
