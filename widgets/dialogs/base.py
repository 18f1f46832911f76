"""Every dialog shares this frame and its filter."""

from collections.abc import Callable, Iterable
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.events import Key
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from cockpit.present.layout import FAINT

T = TypeVar("T")

Lines = Callable[[int], list[Text]]  # given the width
Search = Callable[[int, str], list[Text]]  # given the width, and what was typed after /

_LONGEST_QUERY = 60


class Dialog(ModalScreen[T | None]):
    """Esc clears the filter if there is one, and otherwise leaves with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave")]
    filters = False

    def __init__(self, title: str, hint: str, lines: Lines | None = None, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.heading, self.hint, self._lines = title, hint, lines
        self._body = Static()
        self._drawn: list[Text] | None = None
        self.shown_at: float | None = None  # when it was first sent to the terminal, on the clock of keys
        self.box = VerticalScroll(id="box")
        self.filter, self.typing = "", False

    def compose(self) -> ComposeResult:
        self.label_edges()
        with self.box:
            yield from self.controls()
            yield self._body

    def controls(self) -> Iterable[Widget]:
        return ()

    def label_edges(self) -> None:
        hint = self.hint
        if self.typing:
            hint = f"Filter /{self.filter}_ · Enter keep · Esc clear"
        elif self.filter:
            hint = f"Filter /{self.filter} · Esc clear"
        self.box.border_title, self.box.border_subtitle = Content(self.heading), Content(hint)

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_mount(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        width = (self.box.size.width or min(self.app.size.width, 104) - 6) - 1
        lines = self.lines(width)
        if lines != self._drawn:
            self._drawn = lines
            self._body.display = bool(lines)
            self._body.update(Text("\n").join(lines))

    def lines(self, width: int) -> list[Text]:
        return self._lines(width) if self._lines else []

    def on_key(self, event: Key) -> None:
        if self.edit_filter(event) or self.answer(event):
            event.stop()

    def answer(self, event: Key) -> bool:
        """Returns True if the dialog took the key as its answer."""
        return False

    def edit_filter(self, event: Key) -> bool:
        """Returns True if the key was for the filter."""
        before = self.filter
        if event.key == "escape" and (self.typing or self.filter):
            self.filter, self.typing = "", False
        elif not self.typing:
            if not (self.filters and event.key == "slash"):
                return False
            self.typing = True
        elif event.key == "enter":
            self.typing = False
        elif (edited := typed(self.filter, event)) is not None:
            self.filter = edited
        else:
            return False
        self.label_edges()
        if self.filter != before:
            self.apply_filter()
        return True

    def apply_filter(self) -> None:
        self.redraw()
        self.box.scroll_home(animate=False)

    def leave(self, answer: T | None) -> None:
        if self.is_active:  # a second key press may already be on its way
            self.dismiss(answer)

    def action_leave(self) -> None:
        self.leave(None)


def typed(text: str, event: Key) -> str | None:
    """The text after a key, or None for a key that does not edit."""
    if event.key == "backspace":
        return text[:-1]
    if event.key == "ctrl+u":
        return ""
    return (text + event.character)[:_LONGEST_QUERY] if event.is_printable and event.character else None


class Page(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,enter,question_mark", "leave")]
    AUTO_FOCUS = "#box"  # which has the keys that scroll
    filters = True

    def __init__(self, title: str, lines: Lines, search: Search | None = None) -> None:
        """Without a `search` of its own, the filter keeps the lines that hold its text."""
        super().__init__(title, "↑↓ scroll · / filter · Esc close", lines)
        self._search = search

    def lines(self, width: int) -> list[Text]:
        if not self.filter:
            return super().lines(width)
        if self._search:
            found = self._search(width, self.filter)
        else:
            found = [row for row in super().lines(width) if self.filter.casefold() in row.plain.casefold()]
        return found or [Text("Nothing matches the filter.", FAINT)]
