"""The board is the area that holds the panes, and gives each its place."""

from collections.abc import Sequence
from dataclasses import replace

from textual.geometry import Region, Size
from textual.widget import Widget

from cockpit.present.arrangement import Need, Row, heights, rows_for, rows_of, widths
from cockpit.present.panes.view import ENDLESS
from widgets.pane import Edge, Pane, Scene
from widgets.terminal_app import TALL, WIDE

_SHRINK_AFTER = 10  # seconds, so that the panes do not jump with every Pod of a rollout


def _lessons_panes(scene: Scene) -> tuple[str, ...]:
    guide = scene.snapshot.scenario.guide
    return guide.panes if guide else ()


class Board(Widget):
    BLANK = True

    def __init__(self, panes: Sequence[Pane]) -> None:
        super().__init__(*panes)
        self.panes = {pane.title: pane for pane in panes}
        self.zoomed: Pane | None = None
        self._most_wanted: dict[str, tuple[int, float]] = {}  # by pane: lines, and when they were last wanted
        self._shape: object = None
        self._shrink_due = False

    def draw(self, scene: Scene, size: Size) -> None:
        rows = self._rows(scene, size)
        across = [widths(row, size.width) for row in rows]
        if (shape := (across, size, scene.projector, scene.snapshot.target)) != self._shape:
            self._shape, self._most_wanted = shape, {}
        needs, self._shrink_due = {}, False
        for row in across:
            for name, width in row.items():
                pane = self.panes[name]
                pane.draw(scene, width, self._edge(pane, scene, len(row) > 1), full=pane is self.zoomed)
                needs[name] = self._need(pane, scene)
        top = 0
        for row, height in zip(across, heights(rows, needs, size.height), strict=True):
            left = 0
            for name, width in row.items():
                self.panes[name].place(Region(left, top, width, height))
                left += width
            top += height
        for name, pane in self.panes.items():
            pane.display = name in needs

    def keeps_until(self, now: float) -> bool:
        """Says whether the board would still look the same at that time, if no fact changes."""
        shown = [pane for pane in self.panes.values() if pane.display]
        return not self._shrink_due and all(pane.keeps_until(now) for pane in shown)

    def _rows(self, scene: Scene, size: Size) -> Sequence[Row]:
        if self.zoomed:
            return [Row({self.zoomed.title: 1})]
        if chosen := [title for title in self.panes if title.lower() in _lessons_panes(scene)]:
            return rows_of(chosen, wide=scene.projector or size.width >= WIDE)
        if scene.projector:
            from cockpit.present.projector import ROWS

            return ROWS
        return rows_for(size.width >= WIDE, probing=scene.snapshot.traffic.tally is not None)

    def _edge(self, pane: Pane, scene: Scene, shares_row: bool) -> Edge:
        if self.zoomed or self.app.size.height >= TALL:
            return Edge.BOX
        if pane.title == "Timeline" and not shares_row and not _lessons_panes(scene):
            return Edge.NONE
        return Edge.RULE

    def _need(self, pane: Pane, scene: Scene) -> Need:
        need = pane.need
        if scene.projector:
            return Need(need.least, need.least, ENDLESS)
        if _lessons_panes(scene):
            need = replace(need, more=ENDLESS)
        most, when = self._most_wanted.get(pane.title, (0, 0))
        if need.wants >= most or not 0 <= scene.now - when < _SHRINK_AFTER:
            self._most_wanted[pane.title] = need.wants, scene.now
            return need
        self._shrink_due = True
        return replace(need, wants=most)
