"""Describes nodes, budgets, Services and the other objects around a workload."""

from dataclasses import field

from cockpit.model.pod import Amounts, Owner, Taint
from cockpit.model.record import record
from cockpit.model.selector import Labels, Selector

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
HOSTNAME = "kubernetes.io/hostname"
_ZONE_LABELS = ("topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone")
UNREACHABLE = Taint("node.kubernetes.io/unreachable", "NoExecute")
CORDON = Taint("node.kubernetes.io/unschedulable", "NoSchedule")


@record
class Node:
    name: str
    labels: Labels = field(default_factory=dict)
    readiness: str = "True"
    cordoned: bool = False
    taints: tuple[Taint, ...] = ()
    allocatable: Amounts = field(default_factory=dict)
    provider_id: str = ""
    addresses: tuple[str, ...] = ()
    keep_mark: str = ""  # the annotation that asks a node autoscaler not to remove it
    uid: str = ""
    version: str = ""  # the kubelet's
    window_note: str = ""  # what a maintenance window wrote when it changed the node
    boot_id: str = ""
    kernel: str = ""
    cordoned_by: str = ""  # the field manager

    @property
    def ready(self) -> bool:
        return self.readiness == "True"

    @property
    def zone(self) -> str:
        return next((self.labels[key] for key in _ZONE_LABELS if key in self.labels), "")

    @property
    def control_plane(self) -> bool:
        return CONTROL_PLANE in self.labels or "node-role.kubernetes.io/master" in self.labels


@record
class Budget:
    name: str
    namespace: str = ""
    selector: Selector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    always_allow_unhealthy: bool = False
    expected: int = 0
    healthy: int = 0
    needed: int = 0
    allowed: int = 0
    stale: bool = False
    failure: str = ""
    owner: Owner | None = None  # An operator need not mark itself as the controller.


@record
class ServicePort:
    port: int
    name: str = ""
    target: str = ""


@record
class Service:
    name: str
    namespace: str = ""
    selector: Selector | None = None
    ports: tuple[ServicePort, ...] = ()
    headless: bool = False
    load_balancer: bool = False
    metrics_only: bool = False  # Only a monitoring system reads it, so it has no clients to serve.


@record
class Endpoint:
    pod: str
    node: str
    ready: bool
    serving: bool


@record
class EndpointSlice:
    name: str
    endpoints: tuple[Endpoint, ...] = ()


@record
class Lease:
    name: str
    holder: str = ""
    renewed: float = 0


@record
class Notice:
    """Holds a Kubernetes Event."""

    name: str
    about: str = ""
    reason: str = ""
    message: str = ""
    at: float = 0
    warning: bool = False
