"""A pane has an edge, an answer, and the lines of its viewer, which can be scrolled and chosen from."""

from dataclasses import replace
from enum import Enum
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.events import Click, MouseScrollDown, MouseScrollUp
from textual.geometry import Region, Size
from textual.strip import Strip

from cockpit.model.record import record
from cockpit.model.snapshot import Snapshot
from cockpit.present.arrangement import Need
from cockpit.present.layout import BAD, WARN, cut, wrapped
from cockpit.present.panes import Viewer
from cockpit.present.panes.view import Frame, View, filtered
from widgets.canvas import Canvas

_WHEEL_LINES = 3


class Edge(Enum):
    """Each kind of edge has as its value the columns and lines that it takes."""

    BOX = Size(4, 2)
    RULE = Size(2, 1)  # above the pane, with the answer in it
    NONE = Size(2, 0)


@record
class Scene:
    snapshot: Snapshot
    now: float
    projector: bool


class Pane(Canvas, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
    ]

    def __init__(self, title: str, key: str, viewer: Viewer) -> None:
        super().__init__(id=title.lower())
        self.title, self._key, self._viewer = title, key, viewer
        self.filter = ""
        self._view = View("")
        self._answer: list[Text] = []  # its lines, where it does not stand in the edge
        self._selected, self._top, self._follow_cursor = "", 0, False
        self._scene: Scene | None = None
        self._place, self._edge, self._full = Region(), Edge.NONE, False
        self._border: tuple[str, str] = ("", "")
        self._viewed: tuple[Scene, Frame] | None = None
        self._body: list[Text] = []
        self._redraw_due = False

    @property
    def keeps(self) -> float:
        return self._view.keeps

    @property
    def need(self) -> Need:
        frame, view = self._edge.value.height + len(self._answer), self._view
        return Need(max(1, frame), frame + (view.wants or len(view.lines)), view.more)

    @property
    def selection(self) -> str | None:
        """Gives the node or Pod under the cursor, while this pane has the focus."""
        choices = self._view.choices
        if not (self._has_the_focus and choices):
            return None
        return self._selected if self._selected in choices else choices[0]

    @property
    def _has_the_focus(self) -> bool:
        return self.is_attached and self.screen.focused is self

    def draw(self, scene: Scene, width: int, edge: Edge, full: bool) -> None:
        """Says what to show and how wide. `place` follows, once every pane's need is known."""
        if edge is not self._edge:
            self.remove_class(self._edge.name.lower()).add_class(edge.name.lower())
        self._scene, self._edge, self._full = scene, edge, full
        if width != self._place.width:
            self._place = Region(0, 0, width, 0)
        if not self._still_holds(scene):
            self.redraw()

    def place(self, region: Region) -> None:
        if region != self._place:
            self._place, self._follow_cursor = region, True
            self.styles.offset, self.styles.width, self.styles.height = region.offset, *region.size
            self.redraw()

    def _still_holds(self, scene: Scene) -> bool:
        if self._viewed is None:
            return False
        before, frame = self._viewed
        return (
            scene.projector == before.projector
            and self._frame(before.now) == frame
            and self.keeps_until(scene.now)
            and not scene.projector  # its pictures move with the clock
            and self._same_facts(scene.snapshot, before.snapshot)
        )

    def keeps_until(self, now: float) -> bool:
        return self._viewed is not None and 0 <= now - self._viewed[0].now < self.keeps - 0.5

    def _same_facts(self, snapshot: Snapshot, before: Snapshot) -> bool:
        if self.title != "HPA":  # no other pane shows the HPA's readings, which change with every scrape
            snapshot = replace(snapshot, hpa=before.hpa)
        return snapshot.same_facts(before)

    def _frame(self, now: float) -> Frame:
        width, height = self._place.size - self._edge.value
        selected = self._selected if self._has_the_focus else None
        height = max(0, height - len(self._answer))
        return Frame(now, max(1, width), height, self._full, selected, filter=self.filter)

    def redraw(self) -> None:
        self._redraw_due = False
        if not (scene := self._scene):
            return
        stale = bool(scene.snapshot.sources.stale_since) and self.title not in ("Probe", "Timeline")
        title = f"{self._key} {self.title}" + (" ─ stale" if stale else "")
        frame = self._frame(scene.now)
        view = self._viewer(scene.snapshot, frame)
        in_edge = self._edge is Edge.RULE and len(title) + len(view.answer) + 7 <= frame.width
        self._answer = []
        if view.answer and not in_edge and self._edge is not Edge.NONE:
            self._answer = wrapped(view.answer, frame.width, f"bold {view.tone}")
        if (fitted := self._frame(scene.now)) != frame:  # the answer now takes other lines than before
            frame, view = fitted, self._viewer(scene.snapshot, fitted)
        self._view = view = self._pictured(filtered(view, frame), scene, frame)
        self._selected = self.selection or self._selected  # hold on to it while the list reorders
        self._viewed = scene, self._frame(scene.now)
        self._scroll_to_cursor(frame.height)
        self._body = self._answer + cut(view.lines[self._top :], frame.height)
        self.show(self._body)
        self._label_edge(f"{title} ─ {view.answer}" if in_edge and view.answer else title, frame)
        self.set_class(view.tone == WARN, "warn")
        self.set_class(view.tone == BAD or stale, "bad")

    def _pictured(self, view: View, scene: Scene, frame: Frame) -> View:
        if not scene.projector or self._full:
            return view
        from cockpit.present.projector import pictured

        return pictured(self.title, view, scene.snapshot, frame)

    def _scroll_to_cursor(self, height: int) -> None:
        cursor = self._view.rows.get(self.selection or "")
        if self._follow_cursor and cursor is not None:
            self._top = min(max(self._top, cursor - height + 1), cursor if cursor > 3 else 0)
        last = len(self._view.lines) - height if self._has_the_focus else 0
        self._top, self._follow_cursor = max(0, min(self._top, last)), False

    def _label_edge(self, title: str, frame: Frame) -> None:
        hidden = len(self._view.lines) - self._top - frame.height
        more = f"{hidden:,} more ↓" if self._full else "f shows more"
        footnote, cut = self._view.footnote, hidden > 0 or self._view.abridged
        if cut:
            footnote = f"{footnote} · {more}" if 0 < len(footnote) < frame.width - len(more) - 5 else more
        if self._edge is Edge.RULE:  # it has no foot, and Textual sets no spaces round its title
            title, dashes = f" {title} ", frame.width - len(title) - len(more) - 6
            if cut and dashes > 0:
                title += f"{'─' * dashes} {more} "
        if (title, footnote) != self._border:
            self._border = (title, footnote)
            start = len(title.removesuffix(f"{more} ").rstrip("─ "))
            self.border_title = Content(title).stylize("not bold $border-blurred", start)
            self.border_subtitle = Content(footnote)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.is_resized:  # the Resize event comes only after a blank frame
            self.show(self._body)
        return super().render_lines(crop)

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    async def on_click(self, event: Click) -> None:
        if spot := event.get_content_offset(self):
            clicked = spot.y - len(self._answer) + self._top
            self._selected = next((n for n, row in self._view.rows.items() if row == clicked), self._selected)
        self.redraw()
        if event.chain == 2:
            await self.app.run_action("full_screen")

    def on_mouse_scroll_down(self, _: MouseScrollDown) -> None:
        self._wheel(1)

    def on_mouse_scroll_up(self, _: MouseScrollUp) -> None:
        self._wheel(-1)

    def _wheel(self, step: int) -> None:
        self.screen.set_focus(self)
        if self._full:
            self._top += step * _WHEEL_LINES
            self._redraw_soon()
        else:
            self.action_move(step)

    def action_move(self, step: int) -> None:
        choices, current = self._view.choices, self.selection
        if current and 0 <= (index := choices.index(current) + step) < len(choices):
            self._selected, self._follow_cursor = choices[index], True
        else:
            self._top += step
        self._redraw_soon()

    def action_page(self, step: int) -> None:
        self._top += step * (self.size.height - 2)
        self._redraw_soon()

    def _redraw_soon(self) -> None:
        """Redraws once for all waiting keys, since a held arrow repeats faster than 1,000 Pods are drawn."""
        if not self._redraw_due:
            self._redraw_due = True
            self.set_timer(0.01, self.redraw)
