"""These dialogs ask for a confirmation, or for a few values."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.events import Key
from textual.widget import Widget
from textual.widgets import Input, Label

from cockpit.engine import Plan
from cockpit.model.errors import CockpitError
from cockpit.present.layout import BAD, FAINT, wrapped
from cockpit.present.plans import plan_lines
from widgets.dialogs.base import Dialog, Lines
from widgets.progress_line import showing_progress

T = TypeVar("T")

CONFIRMED, ABORT = "y", "A"


class Question(Dialog[str]):
    """Its result is the key of the answer that was chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("n", "leave")]

    def __init__(self, title: str, answers: Mapping[str, str], lines: Lines, classes: str = "danger") -> None:
        hints = [f"{key} {text}" for key, text in answers.items()]
        hints += ["↑↓ scroll"] if "large" in classes else []
        super().__init__(title, " · ".join([*hints, "Esc cancel"]), lines, classes)
        self._answers = answers

    def answer(self, event: Key) -> bool:
        if event.key not in self._answers:
            return False
        typed_ahead = self.shown_at is None or event.time < self.shown_at
        if not (event.key in (CONFIRMED, ABORT) and typed_ahead):
            self.leave(event.key)
        return True


class Confirm(Question):
    """Shows a plan. Its result is CONFIRMED, or the key of one of the `options`."""

    def __init__(self, plan: Plan, context: str, options: Mapping[str, str], readonly: bool) -> None:
        super().__init__(
            plan.label[0].upper() + plan.label[1:],
            {CONFIRMED: "confirm", **options},
            lambda width: plan_lines(plan, context, width, self.filter),
            "danger large" if plan.drain else "danger",
        )
        self.filters = plan.drain is not None
        consent = "y confirm the outage" if plan.drain and plan.drain.down else "y confirm"
        hints = ["--readonly: preview only" if readonly else consent, *map(" ".join, options.items())]
        hints += ["↑↓ scroll", "/ filter"] if self.filters and not options else []
        self.hint = " · ".join([*hints, "Esc cancel"])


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
            async with showing_progress(self.app):
                accepted = await self._accept(self.values)
        except CockpitError as error:
            self._message = (str(error), BAD)
            self.redraw()
        else:
            self.leave(accepted)
