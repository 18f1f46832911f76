"""The maintain key: a window's plan and options, and the window as it runs."""

import asyncio
import os
from collections.abc import Coroutine, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rich.text import Text

from cockpit.analysis.window.outcome import is_ok
from cockpit.engine import Maintenance, Proposal, UnfinishedWindow
from cockpit.model.errors import BadInput, CockpitError, Refused
from cockpit.model.quantity import seconds, typed_count
from cockpit.model.window import Ending, Window, WindowOptions, Work
from cockpit.model.window_options import checked_rules, service_path
from cockpit.present.layout import notes
from cockpit.present.window_plan import window_plan_lines
from cockpit.present.window_report import unfinished_lines
from cockpit.present.words import window_run as words
from cockpit.system.tasks import background
from widgets.dialogs.ask import ABORT, CONFIRMED, Form, Question
from widgets.dialogs.rehearsal import RehearsalPage
from widgets.operations.conversation import Cancelled, Conversation
from widgets.operations.overview import OverviewKey

_ANSWER_SECONDS = 2
_NOTE = (
    "Your shell runs the command for each empty node, whose name is in $COCKPIT_NODE; "
    "with none, you are asked. Name Services like shop/svc/web, and outages like shop/api or shop/*, "
    "with spaces between them."
)


async def maintain(talk: Conversation, chosen: Sequence[str]) -> None:
    key = talk.kept(MaintainKey)
    if talk.in_overview or await key.is_wanted():
        await key.press(chosen)
    else:  # the nodes are chosen in the overview
        overview = talk.kept(OverviewKey)
        overview.place.on_nodes = True
        await overview.press()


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

    async def is_wanted(self) -> bool:
        """True if there may be a window to go back to, so that no nodes need be chosen first."""
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                return self._running is not None or await self._maintenance.unfinished() is not None
        except (TimeoutError, CockpitError):
            return True  # `press` asks again, and shows the error.

    async def press(self, nodes: Sequence[str] = ()) -> None:
        if self._running:
            self._show_pane()
        elif unfinished := await self._maintenance.unfinished():
            await self._resume_or_abort(unfinished)
        elif nodes:
            await self._run(self._maintenance.start(await self._confirmed(nodes), self))
        else:
            raise BadInput("Choose the nodes first: Tab goes to them, and Space marks one.")

    async def _confirmed(self, nodes: Sequence[str]) -> Proposal:
        while True:
            proposal = await self._maintenance.propose(nodes, "", self._options)
            answer = await self._talk.ask(plan_dialog(proposal, self._engine.context, self._engine.readonly))
            rules = self._options.rules
            if answer == CONFIRMED:
                await self._maintenance.require_startable(proposal)
                return proposal
            if answer == "o":
                await self._edit_options()
                continue
            if answer == "r":
                await self._talk.show(RehearsalPage(self._engine, nodes, self._options))
                continue
            flag = {"f": "fix", "F": "force", "e": "delete_emptydir_data"}[answer]
            toggled: dict[str, Any] = {flag: not getattr(rules, flag)}
            self._options = replace(self._options, rules=replace(rules, **toggled))

    async def _edit_options(self) -> None:
        options = self._options

        async def accept(typed: dict[str, str]) -> WindowOptions:
            rules = replace(
                options.rules,
                parallel=typed_count(typed["nodes at once"]),
                allowed_outages=tuple(typed["allowed outages"].split()),
            )
            return replace(
                options,
                rules=checked_rules(rules),
                work=Work.COMMAND if typed["command"] else Work.BY_HAND,
                command=typed["command"],
                timeout=seconds(typed["longest wait"]),
                services=tuple(
                    service_path(s, self._engine.namespace) for s in typed["Services to probe"].split()
                ),
            )

        values = {
            "command": options.command,
            "Services to probe": " ".join(options.services),
            "allowed outages": " ".join(options.rules.allowed_outages),
            "nodes at once": str(options.rules.parallel),
            "longest wait": f"{options.timeout / 60:g}m",
        }
        try:
            self._options = await self._talk.ask(Form("The window's options", _NOTE, values, accept))
        except Cancelled:
            return  # to the plan

    async def _resume_or_abort(self, stored: UnfinishedWindow) -> None:
        maintenance = self._maintenance

        def lines(width: int) -> list[Text]:
            state = unfinished_lines(stored.window, self._engine.context, self._engine.now(), width)
            choices = [words.resume_text(stored.options), words.abort_text(stored.options)]
            return [*state, *notes(stored.work_notes, width), Text(), *notes(choices, width, "", "· ")]

        question = Question("An unfinished window", {CONFIRMED: "resume", ABORT: "abort"}, lines)
        answer = await self._talk.ask(question)
        await self._run(maintenance.resume(self) if answer == CONFIRMED else maintenance.abort())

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
        if running.cancelled() or (window := running.result()).ending is Ending.STOPPED:
            raise Refused("The window has stopped. Press m to resume or abort it.")
        if not is_ok(window):
            raise Refused(words.headline(window, self._engine.now()))
        self._talk.app.notify(words.headline(window, self._engine.now()), markup=False)

    def _show_pane(self) -> None:
        overview = self._talk.kept(OverviewKey)
        overview.close()
        overview.place.marked.clear()
        self._talk.app.clear_notifications()
        self._talk.app.show_window()

    def stop(self) -> None:
        if self._running:
            self._running.cancel()

    def say_work_is_done(self) -> None:
        self._work_done.set()

    async def work_is_done(self, nodes: Sequence[str]) -> None:
        self._work_done.clear()
        await self._work_done.wait()

    def command_printed(self, node: str, line: str) -> None:
        self._pane.printed.append(f"{node} | {line}")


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
