"""The steps that operations share: pick, preview, confirm, perform."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from rich.text import Text
from textual.app import App

from cockpit.actions.plan import Plan
from cockpit.engine.live import LiveEngine
from cockpit.engine.operations import OPERATIONS, Operation, ValueType
from cockpit.model.action import Verb
from cockpit.model.errors import BadInput, Outdated
from cockpit.model.quantity import seconds, typed_count, typed_number
from cockpit.model.workload import Ref
from cockpit.probe.settings import TrafficOptions
from widgets.dialogs.base import Dialog
from widgets.pane import Pane

T = TypeVar("T")

Row = tuple[Sequence[str | Text], T]  # the cells to show, and what choosing them gives

_PARSERS: dict[ValueType, Callable[[str], object]] = {
    ValueType.COUNT: typed_count,
    ValueType.NUMBER: typed_number,
    ValueType.DURATION: seconds,
    ValueType.IMAGES: str,
}


class Cancelled(Exception):
    """The user pressed Esc."""


class Conversation:
    def __init__(self, app: App[Any], engine: LiveEngine) -> None:
        self.app, self.engine = app, engine
        self.asking: object = None  # the operation that is fetching or showing its preview; one at a time
        self.traffic = TrafficOptions()  # from the command line
        self.in_overview = self.came_from_overview = False

    def take_turn(self) -> object:
        """A token for `end_turn`, or None while another operation is asking."""
        if self.asking:
            return None
        self.asking = object()
        return self.asking

    def end_turn(self, turn: object) -> None:
        if self.asking is turn:
            self.asking = None

    async def ask(self, dialog: Dialog[T]) -> T:
        if (answer := await self.app.push_screen_wait(dialog)) is None:
            raise Cancelled
        return answer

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
        """Lets other operation keys in, while this one goes on in the background."""
        self.asking = None

    async def perform(self, plan: Plan) -> str:
        self.release()
        return await self.engine.perform(plan)

    async def confirm_and_perform(self, plan: Plan) -> None:
        if plan.run and plan.action.verb in OPERATIONS and OPERATIONS[plan.action.verb].can_be_guarded:
            from widgets.operations.guard import confirm_release

            return await confirm_release(self, plan)
        if plan.writes:
            await self.confirm(plan)
        await self.perform(plan)
        return None

    async def carry_out(
        self, verb: Verb, subject: Ref | str, plan: Plan | None = None, **values: object
    ) -> None:
        """Plans, confirms and performs. If the object changed meanwhile, shows the new plan."""
        turn = self.asking
        while True:
            try:
                return await self.confirm_and_perform(plan or await self.engine.plan(verb, subject, **values))
            except Outdated as error:
                self.app.notify(f"{error}. Here is the plan again.", severity="warning", markup=False)
                plan, self.asking = None, turn

    async def fill_in(
        self, operation: Operation, subject: Ref | str, title: str, note: str, fields: Mapping[str, str]
    ) -> None:
        """Asks for an operation's parameters until they give a plan, and carries it out."""
        from widgets.dialogs.ask import Form

        async def accept(typed: dict[str, str]) -> tuple[Plan, dict[str, object]]:
            asked = (parameter for parameter in operation.parameters if parameter.name in typed)
            values = {p.keyword: _PARSERS[p.type](typed[p.name]) for p in asked}
            return await self.engine.plan(operation.verb, subject, **values), values

        plan, values = await self.ask(Form(title, note, fields, accept))
        await self.carry_out(operation.verb, subject, plan, **values)
