"""Finds out whether a node has restarted. A command such as `ssh NODE reboot` returns before it does."""

import time
from collections.abc import Sequence
from functools import partial

from cockpit.actions.maintenance.cluster_gates import look_up_node
from cockpit.actions.maintenance.gate import Gate, Turn
from cockpit.analysis.window.obstacles import NoRestartYet, Obstacle, WatchingForRestart
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.model.errors import ApiError
from cockpit.model.objects import Node
from cockpit.model.window import WATCH_SECONDS, Awaited, Expect, GateState, NodeStep, Versions, Work

_ASK_GAP = 1


async def note_state_before_work(turn: Turn, name: str) -> None:
    """Each try of the work has to show a restart of its own, but the report wants the first versions."""
    if node := await look_up_node(turn, name):
        step = turn.progress.window.step(name)
        turn.progress.save_step(
            name,
            boot_id=node.boot_id,
            kubelet_starts=await _kubelet_starts(turn.client, name),
            versions_before=step.versions_before or _versions(node),
            rebooted=None,
            watched_until=None,
        )


async def note_restart(turn: Turn, name: str) -> bool:
    """Looks for a sign that the node has restarted since its work began, and notes what it finds."""
    node, step = await look_up_node(turn, name), turn.progress.window.step(name)
    if node is None or not step.work_began:
        return False
    rebooted = step.rebooted or await _has_restarted(turn.client, node, step)
    turn.progress.save_step(name, rebooted=rebooted or step.rebooted, versions_after=_versions(node))
    return rebooted


async def _has_restarted(client: Client, node: Node, step: NodeStep) -> bool:
    """A node that is a container may keep its host's boot ID, so its kubelet's restart counts too."""
    if node.uid != step.uid or (step.boot_id and node.boot_id not in ("", step.boot_id)):
        return True
    if step.kubelet_starts is None:
        return False
    return not set(await _kubelet_starts(client, node.name) or ()) <= set(step.kubelet_starts)


async def _kubelet_starts(client: Client, node: str) -> tuple[str, ...] | None:
    """Names the Events in which the kubelet told of its starts. It returns None if they may not be read."""
    fields = f"involvedObject.kind=Node,involvedObject.name={node},reason=Starting"
    try:
        events = await retry(partial(client.list, path("Event", "default"), fieldSelector=fields))
    except ApiError as error:
        if error.code != 403:
            raise
        return None
    return tuple(
        f"{raw['metadata']['name']}/{raw.get('count') or 1}"
        for raw in events
        if "kubelet" in ((raw.get("source") or {}).get("component"), raw.get("reportingComponent"))
    )


def _versions(node: Node) -> Versions:
    return Versions(node.kernel, node.version)


class NodesRestarted(Gate):
    """Under --expect reboot it waits for a restart. By default it allows a late restart some time to show."""

    awaited = Awaited.RESTART

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._asked_at = 0.0
        self._found: list[Obstacle] = []

    async def obstacles(self) -> Sequence[Obstacle]:
        if time.monotonic() - self._asked_at >= _ASK_GAP:
            self._found = [found for name in self.turn.nodes if (found := await self._obstacle(name))]
            self._asked_at = time.monotonic()
        return self._found

    async def _obstacle(self, name: str) -> Obstacle | None:
        progress = self.turn.progress
        has_restarted, step = await note_restart(self.turn, name), progress.window.step(name)
        if has_restarted or not step.work_began:
            return None
        # A cloud deletes the Node of a machine that stays off, so a deletion is no sign of a reboot.
        if progress.options.expect is Expect.REBOOT and not step.marked_done:
            return NoRestartYet(name)
        if progress.options.expect is Expect.NOTHING or progress.options.work is not Work.COMMAND:
            return None
        # Work that the user calls done may still be about to restart its node, unless that was waited for.
        if step.deleted or (step.marked_done and step.rebooted is False):
            return None
        until = (step.work_ended or 0) + WATCH_SECONDS
        if time.time() < until:
            return WatchingForRestart(name, until)
        # Kubernetes takes most of a minute to notice a silent node, so it must be heard from once more.
        progress.save_step(name, rebooted=False, watched_until=until)
        return None

    def give_up_if_due(self, state: GateState, found: list[Obstacle], waited: float) -> None:
        if all(isinstance(each, WatchingForRestart) for each in found):
            return  # That wait ends by itself.
        timeout = self.turn.progress.options.timeout
        for each in found if timeout and waited > timeout else ():
            if isinstance(each, NoRestartYet):
                self.turn.progress.save_step(each.node, rebooted=False)
        super().give_up_if_due(state, found, waited)
