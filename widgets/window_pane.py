"""This pane shows a maintenance window. It has no place among the five, so it fills the screen."""

from collections import deque

from cockpit.model.snapshot import Snapshot
from cockpit.present.panes.view import FOR_EVER, Frame, View
from widgets.pane import Pane

_KEPT_LINES = 50


class WindowPane(Pane):
    def __init__(self) -> None:
        super().__init__("Window", "m", self._view_of)
        self.printed: deque[str] = deque(maxlen=_KEPT_LINES)  # by the commands; it is in no recording

    def _view_of(self, snapshot: Snapshot, frame: Frame) -> View:
        from cockpit.present.window_progress import window_lines
        from cockpit.present.window_report import report_lines

        if (window := snapshot.window) is None:
            return View("No maintenance window has begun.", keeps=FOR_EVER)
        if window.ending:
            return View("", report_lines(window, frame.now, frame.width)[1:], keeps=FOR_EVER)
        return View("", window_lines(window, frame.now, frame.width, frame.height, list(self.printed)))
