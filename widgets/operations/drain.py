"""The drain key shows the plan, offers its flags, and follows the drain as it runs."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from cockpit.analysis.disruption.pod_plan import DrainFlag
from cockpit.engine import Plan
from cockpit.model.action import Verb
from cockpit.model.errors import CockpitError, Refused
from cockpit.present.plans import drain_lines
from cockpit.system.tasks import background
from widgets.dialogs.ask import CONFIRMED
from widgets.dialogs.base import Page
from widgets.dialogs.drain import DrainProgress
from widgets.operations.conversation import Cancelled, Conversation
from widgets.operations.nodes import choose_node

_FLAG_KEYS = {"f": DrainFlag.FORCE, "e": DrainFlag.DELETE_EMPTYDIR_DATA, "o": DrainFlag.ORDERED}


async def drain(talk: Conversation, chosen: Sequence[str]) -> None:
    await talk.kept(DrainKey).press(chosen)


async def show_plan(talk: Conversation, chosen: Sequence[str]) -> None:
    plan = await talk.engine.plan(Verb.DRAIN, chosen[0])
    assert plan.drain
    lines = partial(drain_lines, plan.drain, warnings=plan.warnings)
    await talk.ask(Page(f"If {chosen[0]} were drained now", lines))


class DrainKey:
    def __init__(self, talk: Conversation) -> None:
        self._talk, self._engine = talk, talk.engine
        self._running: tuple[str, asyncio.Future[Any], float] | None = None
        self._in_view = False

    async def press(self, chosen: Sequence[str]) -> None:
        if self._running:
            await self._watch(*self._running)
        else:
            node = await choose_node(self._talk, chosen, "Drain")
            await self._run(node, await self._confirmed_plan(node))

    async def _confirmed_plan(self, node: str) -> Plan:
        given: set[DrainFlag] = set()
        while True:
            force, delete = DrainFlag.FORCE in given, DrainFlag.DELETE_EMPTYDIR_DATA in given
            plan = await self._engine.plan(
                Verb.DRAIN, node, force=force, delete_emptydir_data=delete, ordered=DrainFlag.ORDERED in given
            )
            assert plan.drain
            useful = given | {flag for planned in plan.drain.pods for flag in planned.missing_flags}
            if plan.drain.order_on_offer:
                useful.add(DrainFlag.ORDERED)
            offered = {
                key: f"drop {flag}" if flag in given else flag
                for key, flag in _FLAG_KEYS.items()
                if flag in useful
            }
            if (answer := await self._talk.confirm(plan, offered)) == CONFIRMED:
                self._engine.require_writable(plan)
                return plan
            given ^= {_FLAG_KEYS[answer]}

    async def _run(self, node: str, plan: Plan) -> None:
        async def attempt() -> str | CockpitError:
            try:
                self._talk.release()
                return await self._engine.perform(plan)
            except CockpitError as error:
                return error

        async with background() as tasks:
            running = tasks.start(attempt())
            self._running = (node, running, self._engine.now())
            try:
                await self._watch(*self._running)
                await asyncio.wait([running])
            finally:
                self._running = None
        if running.cancelled():
            await self._offer_uncordon(node, "The drain was cancelled.")
        elif isinstance(outcome := running.result(), CockpitError):
            await self._offer_uncordon(node, str(outcome))
        else:
            self._talk.app.notify(outcome, markup=False)

    async def _offer_uncordon(self, node: str, why: str) -> None:
        if not self._in_view:  # a dialog that opens by itself could catch a y meant for another
            raise Refused(f"{why} Press u to uncordon.")
        offer = await self._engine.plan(Verb.UNCORDON, node)
        if offer.run is None:
            raise Refused(why)
        await self._talk.confirm(
            replace(offer, label=f"uncordon {node}?", warnings=(why, "Esc leaves it cordoned."))
        )
        await self._talk.perform(offer)

    async def _watch(self, node: str, running: asyncio.Future[Any], started: float) -> None:
        self._in_view = True
        try:
            self._in_view = not await self._talk.ask(DrainProgress(node, self._engine, running, started))
        except Cancelled:
            running.cancel()
