"""What is done to empty nodes: a command, the operator's own work, or nothing."""

import asyncio
import time
from collections.abc import Sequence
from typing import Protocol

from cockpit.actions.maintenance.command import NodeCommand
from cockpit.actions.maintenance.gate import Gate, Turn, wait_for
from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.maintenance.restart import NodesRestarted, note_restart, note_state_before_work
from cockpit.actions.maintenance.resuming import is_at_work_here
from cockpit.analysis.window.obstacles import CommandRuns, Obstacle, WorkIsYours
from cockpit.model.errors import Refused
from cockpit.model.window import Awaited, Expect, GateState, NodeStep, Phase, Work
from cockpit.present.words import window_run as words
from cockpit.present.words.handover import undecided_text
from cockpit.system.tasks import background

_SSH_LOST_ITS_LINK = 255


class Attendant(Protocol):
    """Whoever watches the window."""

    async def work_is_done(self, nodes: Sequence[str]) -> None:
        """Returns once the user says that their own work on these nodes is done."""

    def command_printed(self, node: str, line: str) -> None: ...


async def await_earlier_work(turn: Turn, attendant: Attendant) -> None:
    """Waits for the commands that an earlier run started, and notes those that succeeded."""
    if turn.progress.options.work is not Work.COMMAND:
        return
    ours = [step.node for step in turn.steps if is_at_work_here(turn.progress.stored, step)]
    if ours:
        ended = CommandsEnded(turn.of(ours), attendant, with_leftovers=True)
        await wait_for(ended)
        if undecided := [command.node for command in ended.commands if command.was_cut_off]:
            raise Refused(undecided_text(undecided))
    # A reboot that the window has given up on once may still have come since.
    cut_off = [step for step in turn.steps if _may_have_begun_a_reboot(turn, step)]
    await _await_reboots(
        turn.of([s.node for s in cut_off if s.rebooted is None or await note_restart(turn, s.node)])
    )


async def do_work(turn: Turn, attendant: Attendant) -> None:
    progress, options = turn.progress, turn.progress.options
    commands = [NodeCommand(progress.store.work_folder, node) for node in turn.nodes]
    for command in commands:
        if options.work is not Work.NOTHING:
            await note_state_before_work(turn, command.node)
        command.forget_outcome()
        progress.save_step(
            command.node,
            phase=Phase.WORKING,
            failed=False,
            work_began=time.time(),
            work_ran_for=progress.stored.custodian,
            exit_code=None,
        )
    await progress.publish()  # A colleague must never take work that has begun for work that has not.
    if options.work is Work.COMMAND:
        await _run_commands(turn, attendant)
    elif options.work is Work.BY_HAND:
        async with background() as tasks:
            await wait_for(OperatorSaysDone(turn, tasks.start(attendant.work_is_done(turn.nodes))))
    for node in turn.nodes:
        _note_done(progress, node, time.time())


async def _run_commands(turn: Turn, attendant: Attendant) -> None:
    ended, options = CommandsEnded(turn, attendant, with_leftovers=False), turn.progress.options
    for command in ended.commands:
        command.start(options.command, options.folder)
    await wait_for(ended)
    await _await_reboots(turn.of([step.node for step in turn.steps if _may_have_begun_a_reboot(turn, step)]))
    for command in ended.commands:
        if not turn.progress.window.step(command.node).work_ended:
            raise Refused(words.command_failed_text(command.node, command.exit_code, str(command.log)))


def _may_have_begun_a_reboot(turn: Turn, step: NodeStep) -> bool:
    expects_reboot = turn.progress.options.expect is Expect.REBOOT
    return expects_reboot and step.exit_code == _SSH_LOST_ITS_LINK and step.phase is Phase.WORKING


async def _await_reboots(turn: Turn) -> None:
    """ssh fails when the reboot that it has begun cuts its link. That is no failure if the reboot follows."""
    if turn.nodes:
        await wait_for(NodesRestarted(turn))
    for step in turn.steps:
        # The reboot is part of the work, but the time in which the window then stood still is not.
        stops = (stop.began for stop in turn.progress.window.stops if stop.began >= (step.work_began or 0))
        _note_done(turn.progress, step.node, min(stops, default=time.time()))


def _note_done(progress: Progress, node: str, ended: float) -> None:
    if not progress.window.step(node).work_ended:
        progress.save_step(node, phase=Phase.RETURNING, work_ended=ended, exit_code=None, last_lines=())


class CommandsEnded(Gate):
    awaited = Awaited.COMMAND
    needs_cluster = False

    def __init__(self, turn: Turn, attendant: Attendant, with_leftovers: bool) -> None:
        """With `with_leftovers`, it also waits for whatever a failed command has left running."""
        super().__init__(turn)
        self._attendant, self._with_leftovers = attendant, with_leftovers
        self.commands = [NodeCommand(turn.progress.store.work_folder, node) for node in turn.nodes]

    async def obstacles(self) -> Sequence[Obstacle]:
        found, progress = [], self.turn.progress
        for command in self.commands:
            if command.running and (self._with_leftovers or command.exit_code is None):
                found.append(CommandRuns(command.node, str(command.log)))
            elif command.exit_code == 0:
                _note_done(progress, command.node, command.ended_at)
            else:
                progress.save_step(command.node, exit_code=command.exit_code, last_lines=command.last_lines())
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
