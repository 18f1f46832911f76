"""Operations share these steps: they pick a subject, preview a plan, and confirm and perform it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from rich.text import Text

from cockpit.engine import LiveEngine, Plan
from cockpit.model.errors import BadInput
from cockpit.probe.settings import TrafficOptions
from cockpit.system.progress import end_progress, progress_hidden
from widgets.app import Cockpit
from widgets.dialogs.base import Dialog
from widgets.pane import Pane

if TYPE_CHECKING:
    from cockpit.drill.scenario import Scenario

T = TypeVar("T")

_LOOK_SECONDS = 0.1

Row = tuple[Sequence[str | Text], T]  # the cells to show, and what choosing them gives


class Cancelled(Exception):
    """The user pressed Esc."""


class Conversation:
    def __init__(
        self, app: Cockpit, engine: LiveEngine, traffic: TrafficOptions, teach: Callable[["Scenario"], object]
    ) -> None:
        self.app, self.engine = app, engine
        self.asking: object = None  # the operation that is fetching or showing its preview; one at a time
        self.traffic = traffic  # from the command line
        self.teach = teach  # starts a lesson, which goes on beside the other operations
        self.in_overview = self.came_from_overview = False
        self._kept: dict[object, Any] = {}

    def kept(self, kind: Callable[["Conversation"], T]) -> T:
        """Returns the one object of this class, in which a key keeps its state from press to press."""
        if kind not in self._kept:
            self._kept[kind] = kind(self)
        return cast(T, self._kept[kind])

    def take_turn(self) -> object:
        """Returns a token for `end_turn`, or None while another operation is asking."""
        if self.asking:
            return None
        self.asking = object()
        return self.asking

    async def until_nobody_asks(self) -> None:
        while self.asking:
            await asyncio.sleep(_LOOK_SECONDS)

    def end_turn(self, turn: object) -> None:
        if self.asking is turn:
            self.asking = None

    async def ask(self, dialog: Dialog[T]) -> T:
        if (answer := await self.show(dialog)) is None:
            raise Cancelled
        return answer

    async def show(self, dialog: Dialog[T]) -> T | None:
        """Returns the dialog's answer, or None after Esc."""
        with progress_hidden():
            return await self.app.push_screen_wait(dialog)

    async def pick(
        self, title: str, rows: Sequence[Row[T]], empty: str, first: int = 0, columns: Sequence[str] = ()
    ) -> T:
        from widgets.dialogs.picker import Picker  # text fields and lists stay off the start-up path

        if not rows:
            raise BadInput(empty)
        return await self.ask(Picker(title, rows, first, columns))

    def selected_in(self, pane: str) -> str | None:
        return self.app.screen_stack[0].query_one(f"#{pane}", Pane).selection

    async def confirm(self, plan: Plan, options: Mapping[str, str] | None = None) -> str:
        from widgets.dialogs.ask import Confirm

        if plan.run is None:
            self.app.notify(plan.done, markup=False)
            raise Cancelled
        return await self.ask(Confirm(plan, self.engine.context, options or {}, self.engine.readonly))

    def release(self) -> None:
        """Lets other keys in, while this operation goes on in the background and shows its own progress."""
        self.asking = None
        end_progress()

    async def perform(self, plan: Plan) -> str:
        self.asking = None  # other keys need not wait for the write
        return await self.engine.perform(plan)
