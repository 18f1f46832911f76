"""The banner says on every screen that the cluster has a maintenance window, whoever runs it."""

from cockpit.model.window import WindowStatus
from cockpit.present.panes.bars import window_banner
from widgets.canvas import Canvas


class WindowBanner(Canvas):
    def __init__(self) -> None:
        super().__init__("handover")
        self.display = False
        self._status: WindowStatus | None = None

    def draw(self, status: WindowStatus | None) -> int:
        """Draws the banner if there is a window, and returns the number of rows that it takes."""
        self._status, self.display = status, status is not None
        if status is None:
            return 0
        lines = window_banner(status, self.app.size.width)
        self.styles.height = len(lines)
        self.show(lines)
        return len(lines)

    def on_resize(self) -> None:
        self.draw(self._status)
