"""Draws the panes as pictures that can be read from the back of a classroom."""

from collections.abc import Callable

from rich.text import Text

from cockpit.model.snapshot import Snapshot
from cockpit.present.arrangement import Row
from cockpit.present.panes.view import Frame
from cockpit.present.projector.gauges import budget_picture, load_picture, revisions_picture
from cockpit.present.projector.nodes import nodes_picture
from cockpit.present.projector.stream import stream_picture

# With no lines, the pane keeps its usual ones.
PICTURES: dict[str, Callable[[Snapshot, Frame], list[Text]]] = {
    "HPA": load_picture,
    "Spread": nodes_picture,
    "Rollout": revisions_picture,
    "PDB": budget_picture,
    "Probe": stream_picture,
}
# Every row stretches, so the weights alone share the height. A pane that is left out is hidden.
ROWS = (
    Row({"HPA": 3, "PDB": 2}, 8),
    Row({"Spread": 1}, 8),
    Row({"Rollout": 1, "Probe": 1}, 7),
)
