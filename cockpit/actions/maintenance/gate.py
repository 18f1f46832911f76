"""Whatever a window waits for is a Gate, and `wait_for` is the one loop that waits."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cockpit.actions.maintenance.progress import Progress
from cockpit.analysis.window.obstacles import ClusterOutOfReach, Obstacle
from cockpit.kube.client import Client
from cockpit.kube.retry import is_temporary
from cockpit.model.errors import CockpitError, NotAllowed, Refused
from cockpit.model.window import Awaited, GateState, NodeStep
from cockpit.present.words import gates as words
from cockpit.sources.live_cluster import LiveCluster

_LEAST_GAP, _LONGEST_GAP = 0.05, 0.5
_MOST_CAUSES = 12


@dataclass(frozen=True)
class Turn:
    """The nodes that a window takes out together, and all that their gates may look at."""

    client: Client
    live: LiveCluster
    progress: Progress
    nodes: tuple[str, ...]

    def of(self, nodes: Sequence[str]) -> "Turn":
        return replace(self, nodes=tuple(nodes))

    @property
    def steps(self) -> list[NodeStep]:
        return [self.progress.window.step(node) for node in self.nodes]

    @property
    def cluster_time(self) -> float:
        return time.time() + self.client.clock_offset


class Gate(ABC):
    awaited: Awaited
    needs_cluster = True  # While the API server is out of reach, such a gate is closed and is not asked.
    steady_seconds: float = 0  # The gate opens only once it has found no obstacle for this long.
    output: tuple[str, ...] = ()  # These are the last lines of a command that keeps the gate closed.

    def __init__(self, turn: Turn) -> None:
        self.turn = turn

    @abstractmethod
    async def obstacles(self) -> Sequence[Obstacle]:
        """Returns what keeps the gate closed right now. To stop the window at once, it raises Refused."""

    def give_up_if_due(self, state: GateState, found: list[Obstacle], waited: float) -> None:
        """Raises Refused if the gate has been closed for too long."""
        timeout = self.turn.progress.options.timeout
        if timeout and waited > timeout:
            raise Refused(words.timed_out_text(state, timeout))


async def wait_for(gate: Gate) -> bool:
    """Returns once the gate is open, and says whether it was closed at first.

    Meanwhile the window's record says why it is closed, and since when.
    """
    live, progress = gate.turn.live, gate.turn.progress
    since, clear_since = time.time(), None
    state: GateState | None = None
    causes: tuple[str, ...] = ()  # These are all the reasons that a hold has had so far.
    try:
        while True:
            began, changes = time.time(), live.changes
            if found := await _ask(gate):
                closed_since = state.since if state else since
                if state and state.awaited is not gate.awaited:
                    _keep(progress, state, causes)
                    closed_since, causes = began, ()
                reasons, clear_since = words.reason_texts(found), None
                state = GateState(gate.awaited, gate.turn.nodes, closed_since, reasons, None, gate.output)
                causes = tuple(dict.fromkeys([*causes, *reasons]))[:_MOST_CAUSES]
                progress.tell(wait=state)
                if not progress.window.under_way:
                    progress.pause_if_due(gate.turn.nodes)
                gate.give_up_if_due(state, found, began - since)
            else:
                clear_since = clear_since or began
                if began - clear_since >= gate.steady_seconds:
                    break
            await asyncio.sleep(max(_LEAST_GAP, min(_LONGEST_GAP, time.time() - began)))
            if changes == live.changes:
                await live.next_change(_LONGEST_GAP)
    except (CockpitError, asyncio.CancelledError):
        if state and state.awaited.is_hold:  # The hold in which a window stops is the one that matters most.
            with suppress(NotAllowed):
                _keep(progress, state, causes)
        raise
    progress.tell(wait=None)
    if state:
        _keep(progress, state, causes)
    return state is not None


def _keep(progress: Progress, state: GateState, causes: tuple[str, ...]) -> None:
    progress.keep_gate(replace(state, reasons=causes) if state.awaited.is_hold else state)


async def _ask(gate: Gate) -> list[Obstacle]:
    if gate.needs_cluster and (lost := gate.turn.live.lost):
        return [ClusterOutOfReach(str(lost[1]))]
    try:
        return list(await gate.obstacles())
    except CockpitError as error:
        if not is_temporary(error):
            raise
        return [ClusterOutOfReach(str(error))]  # A control plane may be restarting.
