"""The gate of --gate: each of the user's own checks must exit 0 before a node is begun.

The checks run in order. One that hangs is ended only when the window stops at --timeout. They are not run for
a resumed node whose work has begun, or whose Pods are waiting for its return.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from cockpit.actions.maintenance.command import NodeCommand
from cockpit.actions.maintenance.gate import Gate, Turn, wait_for
from cockpit.actions.maintenance.work import Attendant
from cockpit.analysis.window.obstacles import GateCommandFails, GateCommandRuns, Obstacle
from cockpit.model.errors import Refused
from cockpit.model.window import Awaited
from cockpit.system.tasks import to_the_end

_RETRY_SECONDS = 5
_QUICK_SECONDS = 2  # A check that passes within this time does not count as a hold.
_LOOK_SECONDS = 0.05


async def pass_gate_commands(turn: Turn, attendant: Attendant) -> None:
    gate = GateCommandsPass(turn, attendant)
    try:
        await wait_for(gate)
    finally:
        await to_the_end(gate.end_command())


async def _end(command: NodeCommand) -> None:
    """A process that a check has detached changes nothing, so it is no reason to stop the window."""
    with suppress(Refused):
        await command.end()


class GateCommandsPass(Gate):
    """All the checks must pass in one round, so that none has passed long before the others."""

    awaited = Awaited.GATE_COMMANDS
    needs_cluster = False

    def __init__(self, turn: Turn, attendant: Attendant) -> None:
        super().__init__(turn)
        self._attendant = attendant
        numbers = range(1, len(turn.progress.options.gates) + 1)
        self._round = [(node, number) for node in turn.nodes for number in numbers]
        self._left = self._round.copy()
        self._command: NodeCommand | None = None
        self._failure: GateCommandFails | None = None
        self._retry_at = 0.0

    async def obstacles(self) -> Sequence[Obstacle]:
        patience = time.monotonic() + _QUICK_SECONDS
        while self._left and time.monotonic() >= self._retry_at:
            node, number = self._left[0]
            self._command = self._command or await self._start(node, number)
            if self._command.exit_code is not None or not self._command.running:
                await self._take_result(self._command, number)
            elif time.monotonic() < patience:
                await asyncio.sleep(_LOOK_SECONDS)
            else:
                return [*filter(None, [self._failure]), GateCommandRuns(node, number)]
        return [self._failure] if self._left and self._failure else []

    async def end_command(self) -> None:
        if self._command:
            await _end(self._command)
        self._command = None

    async def _start(self, node: str, number: int) -> NodeCommand:
        progress = self.turn.progress
        command = NodeCommand(progress.store.work_folder, node, f"gate{number}")
        await _end(command)  # A window that was killed may have left it running.
        command.forget_outcome()
        command.start(progress.options.gates[number - 1], progress.options.folder)
        return command

    async def _take_result(self, command: NodeCommand, number: int) -> None:
        code, lines = command.exit_code, command.last_lines()
        await self.end_command()
        if code == 0:
            del self._left[0]
            return
        failure = GateCommandFails(command.node, number, code, lines)
        for line in lines if failure != self._failure else ():
            self._attendant.command_printed(f"gate {number}", line)
        self._failure, self.output = failure, lines
        self._left, self._retry_at = self._round.copy(), time.monotonic() + _RETRY_SECONDS
