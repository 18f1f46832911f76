"""This pane shows a watch. It has no place among the five, so it fills the screen."""

from collections.abc import Callable, Mapping, Sequence

from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Ref
from cockpit.present.panes.view import Frame, View
from widgets.pane import Pane


class WatchPane(Pane):
    def __init__(self) -> None:
        super().__init__("Watch", "W", self._view_of)
        self.read_logs: Callable[[], Mapping[Ref, Sequence[str]]] = dict  # They are in no recording.
        self.leads_back_to_overview = False

    def _same_facts(self, snapshot: Snapshot, before: Snapshot) -> bool:
        return snapshot.watch is before.watch

    def _view_of(self, snapshot: Snapshot, frame: Frame) -> View:
        from cockpit.present.panes.watch import watch_view

        return watch_view(snapshot.watch, frame, self.read_logs())
