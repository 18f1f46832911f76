"""The steps that operations share: pick, preview, confirm, perform."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeVar

from rich.text import Text
from textual.app import App

from cockpit.actions.plan import Outdated, Plan
from cockpit.engine.live import LiveEngine
from cockpit.model.errors import BadInput
from widgets.dialogs.ask import CONFIRMED, Confirm, Picker
from widgets.dialogs.base import Dialog
from widgets.pane import Pane
from widgets.views.common import table

T = TypeVar("T")

Row = tuple[Sequence[str | Text], T]  # the cells to show, and what choosing them gives


class Cancelled(Exception):
    """The user pressed Esc."""


class Conversation:
    def __init__(self, app: App[Any], engine: LiveEngine) -> None:
        self.app, self.engine = app, engine
        self.site, self.client = engine.site, engine.site.client
        self.asking: object = None  # the operation that is fetching or showing its preview; one at a time

    async def ask(self, dialog: Dialog[T]) -> T:
        if (answer := await self.app.push_screen_wait(dialog)) is None:
            raise Cancelled
        return answer

    async def pick(self, title: str, rows: Sequence[Row[T]], empty: str, first: int = 0) -> T:
        if not rows:
            raise BadInput(empty)
        labels = table([cells for cells, _ in rows])
        return await self.ask(
            Picker(title, [(label, row[1]) for label, row in zip(labels, rows, strict=True)], first)
        )

    def selected_in(self, pane: str) -> str | None:
        return self.app.screen_stack[0].query_one(f"#{pane}", Pane).selection

    async def confirm(self, plan: Plan, options: Mapping[str, str] | None = None) -> str:
        if plan.run is None:
            self.app.notify(plan.effects[0], markup=False)
            raise Cancelled
        return await self.ask(Confirm(plan, self.site.context, options or {}, self.client.readonly))

    def release(self) -> None:
        """Lets other operation keys in, while this one goes on in the background."""
        self.asking = None

    async def perform(self, plan: Plan) -> str:
        self.release()
        return await self.engine.perform(plan)

    async def carry_out(self, planner: Callable[[], Awaitable[Plan]], plan: Plan | None = None) -> None:
        """Confirms and performs. If the object changed meanwhile, shows the new plan."""
        while await self.confirm(plan := plan or await planner()) == CONFIRMED:
            try:
                await self.perform(plan)
                return
            except Outdated as error:
                self.app.notify(f"{error}. Here is the plan again.", severity="warning", markup=False)
                plan, self.asking = None, asyncio.current_task()
