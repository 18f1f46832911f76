"""Stops and starts the nodes of the built-in cluster."""

import shlex
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from cockpit.actions.containers import Machine
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.model.errors import BadInput
from cockpit.model.history import NodeChange
from cockpit.model.objects import Node


class NodePower(Protocol):
    async def stop_node(self, name: str) -> None: ...

    async def start_node(self, name: str) -> None: ...


@dataclass(frozen=True)
class LabDriver:
    lab: NodePower
    changed_nodes: ChangedNodeList

    async def machine(self, name: str, node: Node | None, kill: bool = False) -> Machine:
        """The lab's stop is always a kill."""
        if node and not node.provider_id.startswith("lab://"):
            raise BadInput(f"{name} is not one of the lab's own nodes, so there is nothing to stop or start")
        stopped = name in await self.changed_nodes.names(NodeChange.STOPPED)
        return Machine(
            running=False if stopped else (node and node.ready) or None,
            control_plane=False,
            stop_command=shlex.join(["cockpit", "--lab", "stop-node", name]),
            start_command=shlex.join(["cockpit", "--lab", "start-node", name]),
            stop=partial(self.lab.stop_node, name),
            start=partial(self.lab.start_node, name),
        )
