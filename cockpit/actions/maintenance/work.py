"""What is done to empty nodes: a command, the operator's own work, or nothing."""

import asyncio
import time
from collections.abc import Sequence
from typing import Protocol

from cockpit.actions.maintenance.command import NodeCommand
from cockpit.actions.maintenance.gate import Gate, Turn, wait_for
from cockpit.actions.maintenance.progress import Progress
from cockpit.analysis.window.obstacles import CommandRuns, Obstacle, WorkIsYours
from cockpit.model.errors import Refused
from cockpit.model.window import Awaited, GateState, Phase, Work
from cockpit.present.words import window_run as words
from cockpit.system.tasks import background


class Attendant(Protocol):
    """Whoever watches the window."""

    async def work_is_done(self, nodes: Sequence[str]) -> None:
        """Returns once the user says that their own work on these nodes is done."""

    def command_printed(self, node: str, line: str) -> None: ...


async def await_earlier_work(turn: Turn, attendant: Attendant) -> None:
    """Waits for the commands that an earlier run started, and notes those that succeeded."""
    begun = [step.node for step in turn.steps if step.work_began and not step.work_ended]
    if turn.progress.options.work is Work.COMMAND and begun:
        await wait_for(CommandsEnded(turn.of(begun), attendant, with_leftovers=True))


async def do_work(turn: Turn, attendant: Attendant) -> None:
    progress, options = turn.progress, turn.progress.options
    if options.work is Work.COMMAND:
        ended = CommandsEnded(turn, attendant, with_leftovers=False)
        for command in ended.commands:
            command.forget_outcome()
            progress.save_step(command.node, phase=Phase.WORKING, failed=False, work_began=time.time())
            command.start(options.command, options.folder)
        await wait_for(ended)
        for command in ended.commands:
            if command.exit_code != 0:
                raise Refused(words.command_failed_text(command.node, command.exit_code, str(command.log)))
    else:
        for node in turn.nodes:
            progress.save_step(node, phase=Phase.WORKING, failed=False, work_began=time.time())
        if options.work is Work.BY_HAND:
            async with background() as tasks:
                await wait_for(OperatorSaysDone(turn, tasks.start(attendant.work_is_done(turn.nodes))))
    for node in turn.nodes:
        _note_done(progress, node)


def _note_done(progress: Progress, node: str) -> None:
    if not progress.window.step(node).work_ended:
        progress.save_step(node, phase=Phase.RETURNING, work_ended=time.time())


class CommandsEnded(Gate):
    awaited = Awaited.COMMAND
    needs_cluster = False

    def __init__(self, turn: Turn, attendant: Attendant, with_leftovers: bool) -> None:
        """With `with_leftovers`, it also waits for whatever a failed command has left running."""
        super().__init__(turn)
        self._attendant, self._with_leftovers = attendant, with_leftovers
        self.commands = [NodeCommand(turn.progress.store.work_folder, node) for node in turn.nodes]

    async def obstacles(self) -> Sequence[Obstacle]:
        found = []
        for command in self.commands:
            if command.running and (self._with_leftovers or command.exit_code is None):
                found.append(CommandRuns(command.node, str(command.log)))
            elif command.exit_code == 0:
                _note_done(self.turn.progress, command.node)
            for line in command.new_lines():
                self._attendant.command_printed(command.node, line)
        return found


class OperatorSaysDone(Gate):
    awaited = Awaited.OPERATOR
    needs_cluster = False

    def __init__(self, turn: Turn, answer: asyncio.Future[None]) -> None:
        super().__init__(turn)
        self._answer = answer

    async def obstacles(self) -> Sequence[Obstacle]:
        return [] if self._answer.done() else [WorkIsYours(self.turn.nodes)]

    def give_up_if_due(self, state: GateState, found: list[Obstacle], waited: float) -> None:
        """Work by hand has no time limit."""
