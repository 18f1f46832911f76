"""The bar in which a scenario narrates."""

from cockpit.model.snapshot import Snapshot
from cockpit.present.panes.guide import guide_lines
from widgets.canvas import Canvas


class GuideBar(Canvas):
    DEFAULT_CSS = "GuideBar { display: none; height: 2; padding: 0 1; background: $surface; }"

    def draw(self, snapshot: Snapshot) -> None:
        guide = snapshot.scenario.guide
        self.display = guide is not None
        if guide:
            lines = guide_lines(guide, self.app.size.width - 2)
            self.styles.height = min(4, max(2, len(lines)))
            self.show(lines)
