"""A listing is a bordered table with an answer above it and a cursor in it."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.events import Click, MouseScrollDown, MouseScrollUp

from widgets.canvas import Canvas

EDGE_WIDTH, EDGE_HEIGHT = 4, 2


class Listing(Canvas, can_focus=True):
    DEFAULT_CSS = """
    Listing {
        padding: 0 1;
        border: round $border-blurred;
        border-title-color: $primary;
        border-title-style: bold;
        border-subtitle-color: $foreground 65%;
    }
    Listing:focus { border: heavy $primary; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home,g", "move(-1000000)"),
        Binding("end,G", "move(1000000)"),
    ]

    def __init__(self, title: str, selected: str = "") -> None:
        super().__init__(id=title.lower())
        self.border_title = Content(title)
        self._fixed: list[Text] = []
        self._rows: Sequence[Text] = ()
        self._names: Sequence[str] = ()
        self._selected, self._top = selected, 0

    @property
    def selection(self) -> str | None:
        """Gives the name under the cursor, which stays on that name while the rows change places."""
        return self._selected if self._selected in self._names else next(iter(self._names), None)

    @property
    def wants(self) -> int:
        return len(self._fixed) + len(self._rows) + EDGE_HEIGHT

    def fill(self, fixed: list[Text], rows: Sequence[Text], names: Sequence[str]) -> None:
        """`fixed` stays above the rows as they scroll."""
        self._fixed, self._rows, self._names = fixed, rows, names
        self.redraw()

    def redraw(self) -> None:
        height = max(1, self.size.height - len(self._fixed))
        cursor = self._names.index(name) if (name := self.selection) else 0
        self._top = max(0, min(max(self._top, cursor - height + 1), cursor, len(self._rows) - height))
        rows = list(self._rows[self._top : self._top + height])
        if self.has_focus and rows:
            rows[cursor - self._top] = _highlighted(rows[cursor - self._top], self.size.width)
        self.show([*self._fixed, *rows])
        place = f"{self._top + 1:,} to {self._top + len(rows):,} of {len(self._rows):,}"
        subtitle = place if len(rows) < len(self._rows) else ""
        if subtitle != (self.border_subtitle or ""):
            self.border_subtitle = Content(subtitle)

    def on_resize(self) -> None:
        self.redraw()

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self.redraw()

    def action_move(self, step: int) -> None:
        if name := self.selection:
            self._selected = self._names[max(0, min(self._names.index(name) + step, len(self._names) - 1))]
            self.redraw()

    def action_page(self, step: int) -> None:
        self.action_move(step * max(1, self.size.height - len(self._fixed)))

    async def on_click(self, event: Click) -> None:
        spot = event.get_content_offset(self)
        if (
            spot
            and spot.y >= len(self._fixed)
            and (row := spot.y - len(self._fixed) + self._top) < len(self._names)
        ):
            self._selected = self._names[row]
            self.redraw()
            if event.chain == 2:
                await self.run_action("screen.open")

    def on_mouse_scroll_down(self, _: MouseScrollDown) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self, _: MouseScrollUp) -> None:
        self.action_move(-1)


def _highlighted(row: Text, width: int) -> Text:
    """Reverses the row. Its colours are dropped, because each would become a background."""
    return Text(row.plain.ljust(width), "reverse", no_wrap=True)
