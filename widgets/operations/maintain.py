"""The maintain key: a window's plan and options, and the window as it runs."""

import asyncio
import os
from collections.abc import Coroutine, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from cockpit.analysis.window.outcome import is_ok
from cockpit.engine import Maintenance, Proposal, pause_window, read_window_status, window_for_banner
from cockpit.model.errors import BadInput, CockpitError, Refused
from cockpit.model.window import Ending, Window, WindowOptions, WindowStatus
from cockpit.present.layout import notes
from cockpit.present.window_plan import window_plan_lines
from cockpit.present.window_report import spreading_lines
from cockpit.present.window_status import status_lines
from cockpit.present.words import handover
from cockpit.present.words import window_run as words
from cockpit.present.words.night import STOP_TEXTS
from cockpit.system.tasks import background
from widgets.dialogs.ask import CONFIRMED, Question
from widgets.dialogs.base import Page
from widgets.dialogs.rehearsal import RehearsalPage
from widgets.operations.conversation import Conversation
from widgets.operations.overview import OverviewKey
from widgets.operations.resuming import ask_how_to_go_on
from widgets.operations.window_forms import options_form

_ANSWER_SECONDS = 2
_CLOSING_LOOK_SECONDS = 0.1
_PAUSE = "p"


async def maintain(talk: Conversation, chosen: Sequence[str]) -> None:
    key = talk.kept(MaintainKey)
    if talk.in_overview or await key.is_wanted():
        await key.press(chosen)
    else:  # the nodes are chosen in the overview
        overview = talk.kept(OverviewKey)
        overview.place.on_nodes = True
        await overview.press()


async def show_status(talk: Conversation) -> None:
    await talk.kept(MaintainKey).show_status(await read_window_status(talk.engine.connection))


async def pause(talk: Conversation) -> None:
    if (key := talk.kept(MaintainKey)).is_running:
        key.pause()
    else:  # The user sees whose window it is before pausing it.
        await show_status(talk)


async def stop(talk: Conversation) -> None:
    await talk.kept(MaintainKey).ask_to_stop()


async def rebalance(talk: Conversation) -> None:
    await talk.kept(MaintainKey).rebalance()


class MaintainKey:
    def __init__(self, talk: Conversation) -> None:
        self._talk, self._engine, self._pane = talk, talk.engine, talk.app.window_pane
        probing = talk.traffic.settings
        self._maintenance = Maintenance(talk.engine)
        self._options = WindowOptions(
            folder=os.getcwd(), probe_image=probing.image, probe_labels=dict(probing.labels)
        )
        self._running: asyncio.Future[Window] | None = None
        self._work_done = asyncio.Event()

    @property
    def is_running(self) -> bool:
        return self._running is not None

    async def is_wanted(self) -> bool:
        """True if there may be a window to go back to, so that no nodes need be chosen first."""
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                return self._running is not None or await self._maintenance.unfinished() is not None
        except (TimeoutError, CockpitError):
            return True  # `press` asks again, and shows the error.

    async def press(self, nodes: Sequence[str] = ()) -> None:
        await self._let_ended_window_close()
        if self._running and not self._running.done():
            self._show_pane()
        elif (status := await window_for_banner(self._engine.connection)) and status.alive:
            await self.show_status(status)
        elif unfinished := await self._maintenance.unfinished():
            resumption = await ask_how_to_go_on(self._talk, self._maintenance, unfinished)
            await self._run(
                self._maintenance.resume(self, resumption) if resumption else self._maintenance.abort()
            )
        elif nodes:
            proposal = await self._confirmed(nodes)
            self._options = replace(self._options, until=None)  # That time was meant for this window alone.
            await self._run(self._maintenance.start(proposal, self))
        elif status:
            await self.show_status(status)
        else:
            raise BadInput("Choose the nodes first: Tab goes to them, and Space marks one.")

    async def _let_ended_window_close(self) -> None:
        """The pane offers to resume a stopped window while its run is still handing the Lease back."""
        while self._running and not self._running.done():
            window = self._engine.snapshot.window
            if window is None or window.ending is None:
                return
            await asyncio.wait([self._running], timeout=_CLOSING_LOOK_SECONDS)

    async def _confirmed(self, nodes: Sequence[str]) -> Proposal:
        while True:
            proposal = await self._maintenance.propose(nodes, "", self._options)
            answer = await self._talk.ask(plan_dialog(proposal, self._engine.context, self._engine.readonly))
            rules = self._options.rules
            if answer == CONFIRMED:
                await self._maintenance.require_startable(proposal)
                return proposal
            if answer == "o":
                edited = await self._talk.show(options_form(self._options, self._engine.namespace))
                self._options = edited or self._options
                continue
            if answer == "r":
                await self._talk.show(RehearsalPage(self._engine, nodes, self._options))
                continue
            flag = {"f": "fix", "F": "force", "e": "delete_emptydir_data"}[answer]
            toggled: dict[str, Any] = {flag: not getattr(rules, flag)}
            self._options = replace(self._options, rules=replace(rules, **toggled))

    async def show_status(self, status: WindowStatus | None) -> None:
        talk, dialog = self._talk, status_dialog(status, self._maintenance.command, self._engine.readonly)
        talk.app.note_cluster_window(status)
        if isinstance(dialog, Page):
            await talk.show(dialog)
            return
        await talk.ask(dialog)
        status = await pause_window(self._engine.connection)
        talk.app.note_cluster_window(status)
        talk.app.notify(handover.pause_text(status) if status else handover.NO_WINDOW, markup=False)

    async def rebalance(self) -> None:
        maintenance, options = self._maintenance, WindowOptions(self._options.rules)
        await maintenance.require_no_other_window()
        plans = await maintenance.propose_spreading(options)
        lines = partial(spreading_lines, plans, self._engine.context)
        if not plans or self._engine.readonly:
            await self._talk.show(Page("Rebalance", lines))
            return
        await self._talk.ask(Question("Rebalance", {CONFIRMED: "start"}, lines))
        await maintenance.require_rights(plans[0].node, [pod for plan in plans for pod in plan.to_move])
        await self._run(maintenance.start_spreading(replace(options, rebalance=True), self))

    async def _run(self, work: Coroutine[Any, Any, Window]) -> None:
        self._talk.release()
        self._pane.printed.clear()
        self._show_pane()
        async with background() as tasks:
            running = self._running = tasks.start(work)
            try:
                await asyncio.wait([running])
            finally:
                self._running = None
        if running.cancelled():
            raise Refused("The window has stopped. Press m to resume or abort it.")
        if (window := running.result()).ending is Ending.STOPPED:
            raise Refused(
                f"The window has {'paused' if window.paused else 'stopped'}. Press m to resume or abort it."
            )
        if not is_ok(window):
            raise Refused(words.headline(window, self._engine.now()))
        self._talk.app.notify(words.headline(window, self._engine.now()), markup=False)

    def _show_pane(self) -> None:
        overview = self._talk.kept(OverviewKey)
        overview.close()
        overview.place.marked.clear()
        self._talk.app.clear_notifications()
        self._talk.app.show_window()

    def pause(self) -> None:
        self._maintenance.pause()

    async def ask_to_stop(self) -> None:
        answer = await self._talk.ask(stop_dialog())
        if answer == _PAUSE:
            self.pause()
        elif self._running:
            self._running.cancel()

    def say_work_is_done(self) -> None:
        self._work_done.set()

    async def work_is_done(self, nodes: Sequence[str]) -> None:
        self._work_done.clear()
        await self._work_done.wait()

    def command_printed(self, node: str, line: str) -> None:
        self._pane.printed.append(f"{node} | {line}")


def stop_dialog() -> Question:
    answers = {CONFIRMED: "stop now", _PAUSE: "pause after this node"}
    return Question("Stop the window now?", answers, lambda width: notes(STOP_TEXTS, width, "", "· "))


def status_dialog(status: WindowStatus | None, command: str, readonly: bool) -> Question | Page:
    lines = partial(status_lines, status, command)
    if status and status.alive and not (status.pause_asked_by or readonly):
        return Question("This cluster's window", {_PAUSE: "pause it after its present node"}, lines, "large")
    return Page("This cluster's window", lines)


def plan_dialog(proposal: Proposal, context: str, readonly: bool) -> Question:
    plan, rules = proposal.plan, proposal.options.rules
    missing = {flag for step in plan.steps for planned in step.pods for flag in planned.missing_flags}
    answers = {CONFIRMED: "start"} if plan.may_start and not readonly else {}
    for key, flag, is_on, would_help in (
        ("f", "--fix", rules.fix, any(step.fixable for step in plan.steps)),
        ("F", "--force", rules.force, "--force" in missing),
        ("e", "--delete-emptydir-data", rules.delete_emptydir_data, "--delete-emptydir-data" in missing),
    ):
        if is_on or would_help:
            answers[key] = f"drop {flag}" if is_on else flag
    lines = partial(window_plan_lines, plan, proposal.options, context)
    return Question("Maintenance window", answers | {"r": "rehearse", "o": "options"}, lines, "danger large")
