"""Dialogs that ask: a confirmation, a choice, or a few values."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.events import Key
from textual.widget import Widget
from textual.widgets import Input, Label, OptionList

from cockpit.actions.plan import Plan
from cockpit.model.errors import CockpitError
from cockpit.present.layout import BAD, FAINT, wrapped
from cockpit.present.plans import plan_lines
from widgets.dialogs.base import Dialog, Lines

T = TypeVar("T")

CONFIRMED = "y"


class Confirm(Dialog[str]):
    """Leaves with CONFIRMED, or with the key of one of the `options`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("n", "leave")]

    def __init__(self, plan: Plan, context: str, options: Mapping[str, str], readonly: bool) -> None:
        hints = [
            "--readonly: preview only" if readonly else "y confirm",
            *(f"{k} {text}" for k, text in options.items()),
        ]
        title = plan.label[0].upper() + plan.label[1:]
        super().__init__(
            title, " · ".join([*hints, "Esc cancel"]), lambda w: plan_lines(plan, context, w), "danger"
        )
        self._answers = (CONFIRMED, *options)

    def on_key(self, event: Key) -> None:
        if event.key not in self._answers:
            return
        event.stop()
        typed_ahead = self.shown_at is None or event.time < self.shown_at
        if not (event.key == CONFIRMED and typed_ahead):
            self.leave(event.key)


class Picker(Dialog[T]):
    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "choose")]

    def __init__(self, title: str, choices: Sequence[tuple[Text, T]], first: int = 0) -> None:
        super().__init__(title, "↑↓ choose · Enter go on · Esc cancel")
        self._choices, self._first = choices, first

    def controls(self) -> Iterable[Widget]:
        options = OptionList(*(label for label, _ in self._choices))
        options.highlighted = self._first
        yield options

    def action_choose(self) -> None:
        self.query_one(OptionList).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.leave(self._choices[event.option_index][1])


class Fields(Dialog[T]):
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]

    def __init__(self, title: str, hint: str, values: Mapping[str, str], lines: Lines) -> None:
        super().__init__(title, hint, lines)
        self.box.can_focus = False
        self.inputs = {name: Input(value) for name, value in values.items()}

    def controls(self) -> Iterable[Widget]:
        for field in self.inputs.values():
            field.cursor_blink = False
        rows = (Horizontal(Label(name), field, classes="field") for name, field in self.inputs.items())
        yield Container(*rows, id="fields")

    @property
    def values(self) -> dict[str, str]:
        return {name: field.value.strip() for name, field in self.inputs.items()}


class Form(Fields[T]):
    """Stays open, with what was typed, until `accept` takes the values without an error."""

    def __init__(
        self,
        title: str,
        note: str,
        values: Mapping[str, str],
        accept: Callable[[dict[str, str]], Awaitable[T]],
    ) -> None:
        super().__init__(title, "Enter preview · Esc cancel", values, self._say)
        self._accept, self._message = accept, (note, FAINT)

    def _say(self, width: int) -> list[Text]:
        return wrapped(self._message[0], width, self._message[1])

    def on_input_submitted(self) -> None:
        self.run_worker(self._submit(), exclusive=True)

    async def _submit(self) -> None:
        try:
            self.leave(await self._accept(self.values))
        except CockpitError as error:
            self._message = (str(error), BAD)
            self.redraw()
