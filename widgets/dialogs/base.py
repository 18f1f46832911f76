"""The frame that every dialog shares."""

from collections.abc import Callable, Iterable
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

T = TypeVar("T")

Lines = Callable[[int], list[Text]]  # given the width


class Dialog(ModalScreen[T | None]):
    """Esc always leaves with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave")]

    def __init__(self, title: str, hint: str, lines: Lines | None = None, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._heading, self._hint, self._lines = title, hint, lines
        self._body = Static()
        self._drawn: list[Text] | None = None
        self.shown_at: float | None = None  # when it was first sent to the terminal, on the clock of keys
        self.box = VerticalScroll(id="box")

    def compose(self) -> ComposeResult:
        self.box.border_title, self.box.border_subtitle = Content(self._heading), Content(self._hint)
        with self.box:
            yield from self.controls()
            yield self._body

    def controls(self) -> Iterable[Widget]:
        return ()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_mount(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        width = (self.box.size.width or min(self.app.size.width, 104) - 6) - 1
        lines = self._lines(width) if self._lines else []
        if lines != self._drawn:
            self._drawn = lines
            self._body.display = bool(lines)
            self._body.update(Text("\n").join(lines))

    def leave(self, answer: T | None) -> None:
        if self.is_active:  # a second key press may already be on its way
            self.dismiss(answer)

    def action_leave(self) -> None:
        self.leave(None)


class Page(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,enter,question_mark", "leave")]

    def __init__(self, title: str, lines: Lines, from_end: bool = False) -> None:
        super().__init__(title, "↑↓ scroll · Esc close", lines)
        self._from_end = from_end

    def on_mount(self) -> None:
        if self._from_end:
            self.box.anchor()
