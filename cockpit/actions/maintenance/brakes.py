"""The gate that holds a window while something around it is wrong."""

from collections.abc import Sequence

from cockpit.actions.maintenance.gate import Gate
from cockpit.analysis.window.brakes import brakes
from cockpit.analysis.window.obstacles import Obstacle
from cockpit.model.window import Awaited


class BrakesAreOff(Gate):
    awaited = Awaited.BRAKES

    async def obstacles(self) -> Sequence[Obstacle]:
        return brakes(self.turn.live.cluster, self.turn.progress.window, self.turn.cluster_time)
