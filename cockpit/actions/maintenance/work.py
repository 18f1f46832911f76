"""What is done to empty nodes: a command, the operator's own work, or nothing."""

import time
from collections.abc import Sequence
from typing import Protocol

from cockpit.actions.maintenance.command import NodeCommand
from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.maintenance.waiting import Waiting
from cockpit.model.cluster import Cluster
from cockpit.model.errors import Refused
from cockpit.model.window import Awaited, Phase, Work
from cockpit.present.words import window_run as words
from cockpit.system.tasks import background


class Attendant(Protocol):
    """Whoever watches the window."""

    async def work_is_done(self, nodes: Sequence[str]) -> None:
        """Returns once they say so."""

    def command_printed(self, node: str, line: str) -> None: ...


class NodeWork:
    def __init__(self, progress: Progress, waiting: Waiting, attendant: Attendant) -> None:
        self._progress, self._waiting, self._attendant = progress, waiting, attendant

    async def collect(self, nodes: Sequence[str]) -> None:
        """Of commands that an earlier run started. Those that did not succeed are to be run again."""
        steps = map(self._progress.window.step, nodes)
        begun = [step.node for step in steps if step.work_began and not step.work_ended]
        if self._progress.options.work is Work.COMMAND and begun:
            await self._await_commands([self._command(node) for node in begun], with_leftovers=True)

    async def do(self, nodes: Sequence[str]) -> None:
        options = self._progress.options
        commands = [self._command(node) for node in nodes]
        for command in commands:
            command.forget_outcome()
            self._progress.save_step(command.node, phase=Phase.WORKING, work_began=time.time())
            if options.work is Work.COMMAND:
                command.start(options.command, options.folder)
        if options.work is Work.COMMAND:
            if failed := await self._await_commands(commands):
                raise Refused(words.command_failed_text(failed.node, failed.exit_code, str(failed.log)))
            return
        if options.work is Work.BY_HAND:
            await self._await_operator(nodes)
        for node in nodes:
            self._note_done(node)

    def _command(self, node: str) -> NodeCommand:
        return NodeCommand(self._progress.store.work_folder, node)

    async def _await_commands(
        self, commands: list[NodeCommand], with_leftovers: bool = False
    ) -> NodeCommand | None:
        """Returns the first that failed. `with_leftovers` also awaits what a failed command left running."""

        def still_running(_: Cluster) -> list[str]:
            running = [
                each for each in commands if each.running and (with_leftovers or each.exit_code is None)
            ]
            for command in commands:
                for line in command.new_lines():
                    self._attendant.command_printed(command.node, line)
                if command not in running and command.exit_code == 0:
                    self._note_done(command.node)
            return [words.command_runs_text(command.node, str(command.log)) for command in running]

        nodes = [command.node for command in commands]
        await self._waiting.until(Awaited.COMMAND, nodes, still_running, needs_cluster=False)
        return next((command for command in commands if command.exit_code != 0), None)

    async def _await_operator(self, nodes: Sequence[str]) -> None:
        async with background() as tasks:
            answer = tasks.start(self._attendant.work_is_done(nodes))
            await self._waiting.until(
                Awaited.OPERATOR,
                nodes,
                lambda _: [] if answer.done() else [words.your_turn_text(nodes)],
                needs_cluster=False,
            )

    def _note_done(self, node: str) -> None:
        if not self._progress.window.step(node).work_ended:
            self._progress.save_step(node, phase=Phase.RETURNING, work_ended=time.time())
