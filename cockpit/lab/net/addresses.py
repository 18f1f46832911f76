"""Defines the lab's machines and their addresses.

EndpointSlices refuse loopback addresses, so nodes and Pods get ones from the ranges reserved for
documentation. They are only names: nothing ever dials them.
"""

from dataclasses import dataclass
from ipaddress import IPv4Network

LOOPBACK = "127.0.0.1"
SERVICE_RANGE = "10.96.0.0/16"
KUBELET_PORT = 10250


@dataclass(frozen=True)
class LabMachine:
    name: str
    address: str
    pod_range: IPv4Network
    control_plane: bool = False


MACHINES = (
    LabMachine("lab-control-plane", "192.0.2.10", IPv4Network("192.0.2.128/25"), control_plane=True),
    LabMachine("lab-worker", "192.0.2.11", IPv4Network("198.51.100.0/24")),
    LabMachine("lab-worker2", "192.0.2.12", IPv4Network("203.0.113.0/24")),
)
