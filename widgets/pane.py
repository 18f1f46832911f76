"""One bordered pane. What it says comes from its viewer."""

import math
from itertools import zip_longest
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.events import MouseScrollDown, MouseScrollUp
from textual.geometry import Region, Size
from textual.strip import Strip

from cockpit.model.snapshot import Snapshot
from cockpit.present.layout import BAD, WARN, line, wrapped
from cockpit.present.panes import Viewer
from cockpit.present.panes.digits import large
from cockpit.present.panes.view import Frame, View
from widgets.canvas import Canvas


class Pane(Canvas, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
    ]

    def __init__(self, name: str, viewer: Viewer) -> None:
        super().__init__(id=name.lower())
        self._title, self._viewer = name, viewer
        self._view = View("")
        self._selected, self._top, self._follow_cursor = "", 0, False
        self._shown: tuple[Snapshot, float, bool] | None = None
        self._border: tuple[str, str] = ("", "")
        self._drawn, self._drawn_size, self._redraw_due = math.inf, Size(), False

    @property
    def keeps(self) -> float:
        return self._view.keeps

    @property
    def selection(self) -> str | None:
        """The node or Pod under the cursor, while this pane has the focus."""
        choices = self._view.choices
        if self.screen.focused is not self or not choices:
            return None
        return self._selected if self._selected in choices else choices[0]

    def draw(self, snapshot: Snapshot, now: float, projector: bool) -> None:
        before, self._shown = self._shown, (snapshot, now, projector)
        same = before and projector == before[2] and snapshot.same_facts(before[0])
        if not (same and 0 <= now - self._drawn < self.keeps - 0.5):
            self.redraw()

    def redraw(self) -> None:
        self._redraw_due = False
        if not (self._shown and self.is_attached):
            return
        snapshot, now, projector = self._shown
        (width, height), full = self.size, self.has_class("full")
        if not (width and height and self.display):
            self._drawn = math.inf  # so that it is drawn as soon as it shows
            return
        focused = self.screen.focused is self
        self._view = view = self._viewer(
            snapshot, Frame(now, width, height, full, self._selected if focused else None)
        )
        self._drawn = now
        self._selected = self.selection or self._selected  # hold on to it while the list reorders
        enlarged = projector and view.figure and not full
        lines = self._large(view, width, height) if enlarged else view.lines
        if self._follow_cursor and view.cursor is not None:
            self._top = min(max(self._top, view.cursor - height + 1), view.cursor if view.cursor > 3 else 0)
        self._top, self._follow_cursor = max(0, min(self._top, len(lines) - height)) if focused else 0, False
        self.show(lines[self._top :])
        more = len(lines) - self._top - height
        hint = f"+{more} {'↓' if full else 'f'}" if more > 0 and not enlarged else ""
        stale = "stale" if snapshot.sources.stale_since and self.id not in ("probe", "timeline") else ""
        title = " ─ ".join(filter(None, [self._title, stale, view.answer]))
        note = Text("" if enlarged else view.footnote)
        note.truncate(max(1, width - 4 - (len(hint) + 1 if hint else 0)), overflow="ellipsis")
        footnote = f"{note.plain} {hint}".strip()
        if (title, footnote) != self._border:
            self._border = (title, footnote)
            self.border_title, self.border_subtitle = Content(title), Content(footnote)
        self.set_class(view.tone == WARN, "warn")
        self.set_class(view.tone == BAD or bool(stale), "bad")

    def _large(self, view: View, width: int, height: int) -> list[Text]:
        digits = large(view.figure, width // 2, height)
        size = len(digits[0])
        words = [row for text in view.caption.split("\n") for row in wrapped(text, width - size - 3, "bold")]
        rows = [
            line(" ", (figure or " " * size, view.tone), "  ", word or "")
            for figure, word in zip_longest(digits, words[:height])
        ]
        return [Text()] * ((height - len(rows)) // 2) + rows

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.size != self._drawn_size:  # the Resize event comes only after a blank frame
            self._drawn_size, self._follow_cursor = self.size, True
            self.redraw()
        return super().render_lines(crop)

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    def on_mouse_scroll_down(self, _: MouseScrollDown) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self, _: MouseScrollUp) -> None:
        self.action_move(-1)

    def action_move(self, step: int) -> None:
        choices, current = self._view.choices, self.selection
        if current and 0 <= (index := choices.index(current) + step) < len(choices):
            self._selected, self._follow_cursor = choices[index], True
        else:
            self._top += step
        self._redraw_soon()

    def action_page(self, step: int) -> None:
        self._top += step * (self.size.height - 1)
        self._redraw_soon()

    def _redraw_soon(self) -> None:
        """Once for all the keys that are waiting: a held arrow repeats faster than 1,000 Pods are drawn."""
        if not self._redraw_due:
            self._redraw_due = True
            self.set_timer(0.01, self.redraw)
