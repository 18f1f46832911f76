"""A scenario narrates in this bar."""

from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip

from cockpit.model.snapshot import Snapshot
from cockpit.present.panes.guide import Asides, Moment, guide_lines
from widgets.canvas import Canvas

_LEAST_LINES = 3  # so that the panes do not jump between short and long narrations


class GuideBar(Canvas):
    DEFAULT_CSS = "GuideBar { display: none; height: 3; padding: 0 1; background: $surface; }"

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self.moment, self.asides = Moment.WAITING, Asides()
        self._said: list[Text] = []

    def draw(self, snapshot: Snapshot) -> None:
        guide, (width, height) = snapshot.scenario.guide, self.app.size
        self.display = guide is not None
        if guide:
            self._said = guide_lines(guide, width - 2, self.moment, snapshot.at, self.asides)
            self.styles.height = max(_LEAST_LINES, min(len(self._said), height // 2))
            self.show(self._said)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.is_resized:  # it has grown since the lines were given
            self.show(self._said)
        return super().render_lines(crop)
