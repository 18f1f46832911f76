"""Lists the five panes in order."""

from collections.abc import Callable

from cockpit.model.snapshot import Snapshot
from cockpit.present.panes.budget import budget_view
from cockpit.present.panes.hpa import hpa_view
from cockpit.present.panes.probe import probe_view
from cockpit.present.panes.rollout import rollout_view
from cockpit.present.panes.spread import spread_view
from cockpit.present.panes.view import Frame, View

Viewer = Callable[[Snapshot, Frame], View]

PANES: dict[str, Viewer] = {
    "HPA": hpa_view,
    "Spread": spread_view,
    "Rollout": rollout_view,
    "PDB": budget_view,
    "Probe": probe_view,
}
