"""Draws the panes as pictures that can be read from the back of a classroom."""

from collections.abc import Callable
from dataclasses import replace

from rich.text import Text

from cockpit.model.snapshot import Snapshot
from cockpit.present.arrangement import Row
from cockpit.present.panes.view import Frame, View
from cockpit.present.projector.budgets import budget_picture
from cockpit.present.projector.hpa import hpa_picture
from cockpit.present.projector.nodes import nodes_picture
from cockpit.present.projector.revisions import revisions_picture
from cockpit.present.projector.stream import stream_picture

# With no lines, the pane keeps its usual ones.
PICTURES: dict[str, Callable[[Snapshot, Frame], list[Text]]] = {
    "HPA": hpa_picture,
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


def pictured(title: str, view: View, snapshot: Snapshot, frame: Frame) -> View:
    """Puts the pane's picture in place of its lines. Data that could not be read has no picture."""
    if title not in PICTURES or view.unread or not frame.height:
        return view
    lines = PICTURES[title](snapshot, frame)[: frame.height]
    return replace(view, lines=lines, footnote="", rows={}, abridged=False) if lines else view
