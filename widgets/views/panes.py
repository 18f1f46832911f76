"""The five panes, in order."""

from collections.abc import Callable

from cockpit.model.snapshot import Snapshot
from widgets.views.budget import budget_view
from widgets.views.common import Frame, View
from widgets.views.hpa import hpa_view
from widgets.views.probe import probe_view
from widgets.views.rollout import rollout_view
from widgets.views.spread import spread_view

Viewer = Callable[[Snapshot, Frame], View]

PANES: dict[str, Viewer] = {
    "HPA": hpa_view,
    "Spread": spread_view,
    "Rollout": rollout_view,
    "PDB": budget_view,
    "Probe": probe_view,
}
