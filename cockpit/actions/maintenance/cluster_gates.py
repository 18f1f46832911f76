"""The gates that wait for Pods to be Ready and for nodes to be back."""

import time
from collections.abc import Sequence
from functools import partial

from cockpit.actions.maintenance.gate import Gate, Turn
from cockpit.analysis.window.obstacles import (
    EndpointUnread,
    HeartbeatUnread,
    KubeletSilent,
    NodeNotBack,
    NoEndpoint,
    Obstacle,
    ResidentNotBack,
    StillInBalancers,
)
from cockpit.analysis.window.progress import (
    missing_residents,
    services_without_endpoint,
    shortfalls,
)
from cockpit.decode.objects import node as decode_node
from cockpit.kube.lists import heard_since
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.model.objects import Node
from cockpit.model.window import BALANCER_SECONDS, Awaited, GateState, Work
from cockpit.model.workload import Ref

_CREATION_SECONDS = 1  # An owner makes a replacement sooner than this, if it makes one at all.
_REPORT_SECONDS = 2  # A kubelet that has just come back takes this long to say how its Pods are.
_SILENCE_SECONDS = 60  # By default, Kubernetes marks a silent node NotReady sooner than this.


async def look_up_node(turn: Turn, name: str) -> Node | None:
    """Returns whichever node has this name now, and notes it in the step if the step's own node has gone."""
    raw = await retry(partial(turn.client.find, path("Node", None, name)))
    node, step = decode_node(raw) if raw else None, turn.progress.window.step(name)
    if node and not step.uid:  # The cluster's copy of a very large window has no room for the UIDs.
        turn.progress.save_step(name, uid=node.uid)
    elif not step.deleted and not (node and node.uid == step.uid):
        await turn.progress.publish()  # Another cluster would lack the node too, but also our Lease.
        turn.progress.save_step(name, deleted=True)
    return node


class PodsReadyAgain(Gate):
    """Each workload that lost a Pod has as many Ready as before, less those that must wait for the node."""

    def __init__(self, turn: Turn, awaited: Awaited, node_is_out: bool) -> None:
        super().__init__(turn)
        self.awaited, self._node_is_out = awaited, node_is_out
        self._touched = [each for step in turn.steps for each in step.touched]
        # A replacement that has not been created yet looks like one that must wait.
        if node_is_out and any(each.may_wait for each in self._touched):
            self.steady_seconds = _CREATION_SECONDS

    async def obstacles(self) -> Sequence[Obstacle]:
        cluster = self.turn.live.cluster
        short = shortfalls(cluster, self._touched, self.turn.cluster_time, self._node_is_out)
        if "Service" in cluster.unread:  # The step began with a user who could read them.
            names = ((t.workload.namespace, name) for t in self._touched for name in t.primary_services)
            return [*short, *(EndpointUnread(Ref("Service", space, name, "v1")) for space, name in names)]
        return [*short, *map(NoEndpoint, services_without_endpoint(cluster, self._touched))]


class BalancersMovedOn(Gate):
    """Kubernetes does not tell when a cloud's load balancer has dropped a node, so this only allows time."""

    awaited = Awaited.LOAD_BALANCERS
    needs_cluster = False

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._open_at = time.monotonic() + BALANCER_SECONDS

    async def obstacles(self) -> Sequence[Obstacle]:
        return [StillInBalancers(self.turn.nodes)] if time.monotonic() < self._open_at else []

    def give_up_if_due(self, state: GateState, found: list[Obstacle], waited: float) -> None:
        """This wait ends by itself."""


class NodesBack(Gate):
    awaited = Awaited.NODE

    async def obstacles(self) -> Sequence[Obstacle]:
        turn, found = self.turn, list[Obstacle]()
        was_worked_on = turn.progress.options.work is not Work.NOTHING
        for name in turn.nodes:
            fresh = await look_up_node(turn, name)
            step, watched = turn.progress.window.step(name), turn.live.cluster.node(name)
            if fresh is None:  # It has been deleted. A new node with its name is waited for in its place.
                continue
            if not (fresh.ready and watched and watched.ready):
                found.append(NodeNotBack(name))
            elif was_worked_on:
                since = step.watched_until or step.work_ended or 0
                was_heard = await heard_since(turn.client, name, since)
                if was_heard is False:
                    found.append(KubeletSilent(name))
                elif was_heard is None and time.time() < since + _SILENCE_SECONDS:
                    found.append(HeartbeatUnread(name, since + _SILENCE_SECONDS))
        return found


class ResidentsBack(Gate):
    """The DaemonSets' Pods and the static Pods that were Ready on the nodes are Ready again."""

    awaited = Awaited.DAEMON_SETS

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        if turn.progress.options.work is not Work.NOTHING and any(step.residents for step in turn.steps):
            self.steady_seconds = _REPORT_SECONDS

    async def obstacles(self) -> Sequence[Obstacle]:
        return [
            ResidentNotBack(workload, step.node)
            for step in self.turn.steps
            if not step.deleted
            for workload in missing_residents(
                self.turn.live.cluster, step.node, step.residents, self.turn.cluster_time
            )
        ]
