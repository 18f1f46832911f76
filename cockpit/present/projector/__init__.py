"""The panes as pictures for the back row."""

from collections.abc import Callable

from rich.text import Text

from cockpit.model.snapshot import Snapshot
from cockpit.present.arrangement import Row
from cockpit.present.panes.view import Frame

PICTURES: dict[str, Callable[[Snapshot, Frame], list[Text]]] = {}
# Every row stretches, so the weights alone share the height. A pane that is left out is hidden.
ROWS = (
    Row({"HPA": 1, "Spread": 1}, 8),
    Row({"Rollout": 1}, 6),
    Row({"PDB": 1, "Probe": 1}, 7),
)
