"""Says which machine a cluster address is on, and which local socket answers there."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from cockpit.lab.net.addresses import KUBELET_PORT, MACHINES, LabMachine

Target = Path | int  # a Pod's Unix socket, or a port of 127.0.0.1
PortLookup = Callable[[int], Path | None]


class Host:
    """A host knows whether its machine has power, and which Pods have an address on it."""

    def __init__(self, machine: LabMachine, changed: Callable[[], None]) -> None:
        self.machine = machine
        self.changed = changed  # to be called whenever a port opens or closes
        self.powered = False
        self.power_change: asyncio.Future[None] = asyncio.Future()
        self.pods: dict[str, PortLookup] = {}
        self.pod_addresses = [str(address) for address in machine.pod_range.hosts()][1:]
        # In rotation, so that a stale endpoint does not lead to a newer Pod.
        self._rotation = cycle(self.pod_addresses)

    def set_power(self, on: bool) -> None:
        self.powered = on
        self.power_change.set_result(None)
        self.power_change = asyncio.Future()
        self.changed()

    def attach(self, ports: PortLookup, preferred: str | None) -> str | None:
        """Give a Pod an address and return it, or return None if all are taken."""
        if preferred in self.pod_addresses and preferred not in self.pods:
            address: str | None = preferred
        else:
            one_round = islice(self._rotation, len(self.pod_addresses))
            address = next((candidate for candidate in one_round if candidate not in self.pods), None)
        if address:
            self.pods[address] = ports
        return address


@dataclass(frozen=True)
class Destination:
    host: Host | None = None
    target: Target | None = None

    @property
    def silent(self) -> bool:
        return self.host is not None and not self.host.powered

    @property
    def refused(self) -> bool:
        return self.target is None and not self.silent


class Network:
    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.hosts = {machine.name: Host(machine, lambda: self.on_change()) for machine in MACHINES}
        self.kubelet_port: int | None = None
        self._owners = {
            address: host
            for host in self.hosts.values()
            for address in (host.machine.address, *host.pod_addresses)
        }

    def route(self, address: str, port: int) -> Destination:
        if (host := self._owners.get(address)) is None:
            return Destination()
        if address == host.machine.address:
            return Destination(host, self.kubelet_port if port == KUBELET_PORT else None)
        ports = host.pods.get(address)
        return Destination(host, ports(port) if ports else None)
